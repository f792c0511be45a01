#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "common/util/file.h"
#include "reporter/render/render.h"

enum {
    WIDEST_PROSE = 100,
    SHELL_COMMAND_NOT_FOUND = 127,
};

static const struct {
    const char *name;
    enum format format;
} formats[] = {
    {"text", FORMAT_TEXT},
    {"json", FORMAT_JSON},
    {"csv", FORMAT_CSV},
    {"html", FORMAT_HTML},
};

#define FIELD(name) offsetof(struct output_options, name)

static const struct option_spec output_specs[] = {
    {0, "format", "FORMAT", OPTION_TEXT, FIELD(format_name),
     "text, json, csv or html (default: by the extension of -o, else text)"},
    {'o', "output", "FILE", OPTION_OUTPUT, FIELD(path), "write to FILE instead of standard output"},
    {0, "color", "WHEN", OPTION_TEXT, FIELD(colour),
     "always, never or auto (the default: on a terminal, unless NO_COLOR is set)"},
    {0, "stdio-color", "WHEN", OPTION_TEXT, FIELD(colour), "the same as --color"},
    {0, "pager", NULL, OPTION_CHOICE, FIELD(pager),
     "on a terminal, page long text through $HITMAP_PAGER, $PAGER or less (the default)"},
    {0, "stdio", NULL, OPTION_IGNORED, 0, "accepted, as in perf"},
    {0},
};

struct option_group output_option_group(struct output_options *options)
{
    return (struct option_group){"Output", output_specs, options};
}

static bool goes_to_file(const struct output_options *options)
{
    return options->path && strcmp(options->path, "-") != 0;
}

static bool is_choice(const char *given, const char *choice)
{
    return given && strcmp(given, choice) == 0;
}

bool output_validate(const struct output_options *options, enum format *format, struct error *error)
{
    const char *extension = goes_to_file(options) ? strrchr(options->path, '.') : NULL;
    const char *name = options->format_name ? options->format_name : extension ? extension + 1 : "";
    enum format chosen = options->format_name ? 0 : FORMAT_TEXT;

    for (size_t i = 0; i < LENGTH_OF(formats); i++) {
        if (is_choice(name, formats[i].name)) {
            chosen = formats[i].format;
        }
    }
    if (!chosen) {
        return failure_usage(error, "unknown format '%s'; choose from text, json, csv, html%s%s",
                             name, options->other_formats ? ", " : "",
                             options->other_formats ? options->other_formats : "");
    }
    if (options->colour && !is_choice(options->colour, "always") &&
        !is_choice(options->colour, "never") && !is_choice(options->colour, "auto")) {
        return failure_usage(error, "unknown --color '%s'; choose from always, never, auto",
                             options->colour);
    }
    if (format) {
        *format = chosen;
    }
    return true;
}

bool output_is_terminal(const struct output_options *options)
{
    return !goes_to_file(options) && isatty(STDOUT_FILENO);
}

static bool wants_colour(const struct output_options *options)
{
    const char *no_colour = getenv("NO_COLOR");

    if (options->colour && !is_choice(options->colour, "auto")) {
        return is_choice(options->colour, "always");
    }
    return output_is_terminal(options) && !(no_colour && *no_colour) &&
           !is_choice(getenv("TERM"), "dumb");
}

/* All zero if unknown. */
static struct winsize terminal_size(const struct output_options *options)
{
    struct winsize size = {0};

    if (!output_is_terminal(options) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) {
        return (struct winsize){0};
    }
    return size;
}

static bool is_taller_than(const struct buffer *text, size_t rows)
{
    size_t lines = 0;

    for (size_t i = 0; i < text->size && lines < rows; i++) {
        lines += text->bytes[i] == '\n';
    }
    return lines >= rows;
}

/* NULL if the user wants none. */
static const char *pager_command(void)
{
    const char *command = getenv("HITMAP_PAGER");

    command = command ? command : getenv("PAGER");
    if (!command) {
        return "exec less 2>/dev/null";
    }
    return *command && !is_choice(command, "cat") ? command : NULL;
}

/* False if no pager could be run, so that the text is still to be shown. */
static bool page(const struct buffer *text)
{
    const char *command = pager_command();
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction on_pipe;
    struct sigaction on_interrupt;

    /* Keep colours, cut wide tables rather than wrap them, and leave the text on the screen. */
    if (!command || setenv("LESS", "FRSX", 0) != 0) {
        return false;
    }
    FILE *pager = popen(command, "we");
    if (!pager) {
        return false;
    }
    /* The user may quit it early, and Ctrl-C is the pager's to handle. */
    (void)sigaction(SIGPIPE, &ignore, &on_pipe);
    (void)sigaction(SIGINT, &ignore, &on_interrupt);
    (void)fwrite(text->bytes, 1, text->size, pager);
    int status = pclose(pager);
    (void)sigaction(SIGPIPE, &on_pipe, NULL);
    (void)sigaction(SIGINT, &on_interrupt, NULL);

    return status != -1 && !(WIFEXITED(status) && WEXITSTATUS(status) == SHELL_COMMAND_NOT_FOUND);
}

bool output_bytes(const struct output_options *options, const struct buffer *bytes,
                  struct error *error)
{
    if (!buffer_check(bytes, error)) {
        return false;
    }
    if (goes_to_file(options)) {
        return file_replace(options->path, buffer_text(bytes), bytes->size, 0666, error);
    }
    if (fflush(stdout) != 0 || !file_write_all(STDOUT_FILENO, buffer_text(bytes), bytes->size)) {
        /* A reader such as head that has seen enough is no failure. */
        return errno == EPIPE || failure_errno(error, "cannot write to standard output");
    }
    return true;
}

bool output_document(const struct output_options *options, const struct document *document,
                     struct error *error)
{
    struct buffer out CLEANUP(buffer_release) = {0};
    struct winsize terminal = terminal_size(options);
    struct text_options text = {wants_colour(options), min_u64(terminal.ws_col, WIDEST_PROSE)};
    enum format format;

    if (!output_validate(options, &format, error) ||
        !render_document(document, format, text, &out, error)) {
        return false;
    }
    bool paged = format == FORMAT_TEXT && options->pager != CHOICE_NO && terminal.ws_row > 0 &&
                 is_taller_than(&out, terminal.ws_row) && page(&out);

    return paged || output_bytes(options, &out, error);
}
