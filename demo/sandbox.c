#include "demo/sandbox.h"

#include <netinet/in.h>
#include <signal.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "common/util/stop_signals.h"
#include "common/util/text.h"

enum {
    START_ATTEMPTS = 30, /* each waits up to a second for the shards */
    RETRY_MS = 100,
};

struct word {
    char text[32];
};

void sandbox_say(const struct sandbox *sandbox, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vfprintf(sandbox->out, format, arguments);
    va_end(arguments);
    (void)fflush(sandbox->out);
}

bool sandbox_open(struct sandbox *sandbox, bool keeps_folder, FILE *out, struct error *error)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};

    *sandbox = (struct sandbox){.out = out, .keeps_folder = keeps_folder, .stop_descriptor = -1};
    /* A reader that goes away, such as head, must not keep us from cleaning up. */
    (void)signal(SIGPIPE, SIG_IGN);
    /* In the self-contained tarball, the process's own file is the loader. */
    const char *launcher = getenv("HITMAP_LAUNCHER");
    sandbox->hitmap = realpath(launcher ? launcher : "/proc/self/exe", NULL);
    if (!sandbox->hitmap) {
        return failure_errno(error, "cannot find hitmap's own file");
    }
    buffer_printf(&pattern, "%s/hitmap-demo-XXXXXX", file_temporary_folder());
    if (!buffer_check(&pattern, error) || !stop_signals_catch(&sandbox->stop_descriptor, error)) {
        return false;
    }
    const char *made = mkdtemp((char *)pattern.bytes);
    sandbox->folder = made ? realpath(made, NULL) : NULL;
    if (!sandbox->folder || chdir(sandbox->folder) != 0 ||
        setenv("TMPDIR", sandbox->folder, 1) != 0 || setenv("HITMAP_PAGER", "cat", 1) != 0) {
        return failure_errno(error, "%s: cannot make a folder to work in", file_temporary_folder());
    }
    return true;
}

bool sandbox_close(struct sandbox *sandbox, struct error *error)
{
    bool removed = true;

    for (size_t i = 0; i < SANDBOX_SHARD_COUNT; i++) {
        child_release(&sandbox->shards[i]);
    }
    if (sandbox->folder && sandbox->keeps_folder) {
        sandbox_say(sandbox, "\nThe programs, recordings and profiles are kept in %s\n",
                    sandbox->folder);
    } else if (sandbox->folder) {
        removed = file_remove_tree(sandbox->folder, error);
    }
    close_descriptor_at(&sandbox->stop_descriptor);
    free(sandbox->folder);
    free(sandbox->hitmap);
    return removed;
}

static bool start(const struct sandbox *sandbox, const char *const *argv, enum child_output output,
                  struct child *child, struct error *error)
{
    AUTO_ARRAY string_list words = {0};

    for (size_t i = 0; i == 0 || argv[i - 1]; i++) {
        bool is_us = i == 0 && strcmp(argv[0], "hitmap") == 0;

        if (!ARRAY_PUSH(&words, is_us ? sandbox->hitmap : argv[i])) {
            return failure_memory(error);
        }
    }
    return child_start(child, words.items, output, error);
}

static bool report_failure(const struct child *child, const char *what, struct error *error)
{
    CLEANUP(buffer_release) struct buffer output = {0};

    child_read_output(child, &output);
    const char *text = buffer_text(&output);
    return failure(error, "%s ended with status %d%s%.*s", what, child->status, text[0] ? ": " : "",
                   (int)strcspn(text, "\n"), text);
}

bool sandbox_run(struct sandbox *sandbox, enum sandbox_echo echo, const char *const *argv,
                 struct error *error)
{
    CLEANUP(child_release) struct child child = {0};
    CLEANUP(buffer_release) struct buffer line = {0};

    text_append_command_line(&line, argv);
    if (!buffer_check(&line, error)) {
        return false;
    }
    if (echo != SANDBOX_ECHO_NOTHING) {
        sandbox_say(sandbox, "%s$ %s\n", echo == SANDBOX_ECHO_ALL ? "\n" : "", buffer_text(&line));
    }
    if (ferror(sandbox->out)) {
        return failure(error, "cannot write to standard output");
    }
    if (!start(sandbox, argv, echo == SANDBOX_ECHO_ALL ? CHILD_INHERITS : CHILD_CAPTURED, &child,
               error)) {
        return false;
    }
    if (child_wait(&child, sandbox->stop_descriptor)) {
        return failure(error, "interrupted");
    }
    return child.status == 0 || report_failure(&child, buffer_text(&line), error);
}

/* Holds every port until all are chosen, so that they differ. */
static bool choose_endpoints(struct word *endpoints, struct error *error)
{
    int sockets[SANDBOX_SHARD_COUNT];
    bool chosen = true;
    size_t count = 0;

    for (; chosen && count < SANDBOX_SHARD_COUNT; count++) {
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t size = sizeof(address);

        sockets[count] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        chosen = (sockets[count] >= 0 && bind(sockets[count], (void *)&address, size) == 0 &&
                  getsockname(sockets[count], (void *)&address, &size) == 0) ||
                 failure_errno(error, "cannot open a port on 127.0.0.1");
        (void)snprintf(endpoints[count].text, sizeof(endpoints[count].text), "tcp://127.0.0.1:%d",
                       ntohs(address.sin_port));
    }
    while (count > 0) {
        close_descriptor_at(&sockets[--count]);
    }
    return chosen;
}

static bool start_shard(struct sandbox *sandbox, size_t number, struct error *error)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    struct word config;
    struct word data;

    (void)snprintf(config.text, sizeof(config.text), "shard-%zu.conf", number);
    (void)snprintf(data.text, sizeof(data.text), "data-%zu", number);
    const char *const *argv =
        COMMAND_LINE("hitmap", "aggregate", "--cluster", config.text, "--data", data.text);
    text_append_command_line(&line, argv);
    sandbox_say(sandbox, "$ %s &\n", buffer_text(&line));
    return buffer_check(&line, error) &&
           start(sandbox, argv, CHILD_CAPTURED, &sandbox->shards[number], error);
}

static bool await_shards(struct sandbox *sandbox, struct error *error)
{
    const char *const *status =
        COMMAND_LINE("hitmap", "cluster", "status", "--cluster", "reporter.conf", "--timeout", "1");

    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        if (sandbox_run(sandbox, SANDBOX_ECHO_NOTHING, status, error)) {
            return true;
        }
        if (child_wait_readable(sandbox->stop_descriptor, RETRY_MS)) {
            return failure(error, "interrupted");
        }
        for (size_t i = 0; i < SANDBOX_SHARD_COUNT; i++) {
            if (child_has_ended(&sandbox->shards[i])) {
                return report_failure(&sandbox->shards[i], "a shard", error);
            }
        }
    }
    return false;
}

bool sandbox_start_shards(struct sandbox *sandbox, struct error *error)
{
    struct word endpoints[SANDBOX_SHARD_COUNT];

    _Static_assert(SANDBOX_SHARD_COUNT == 3, "the command below names each endpoint");
    if (!choose_endpoints(endpoints, error) ||
        !sandbox_run(sandbox, SANDBOX_ECHO_COMMAND,
                     COMMAND_LINE("hitmap", "cluster", "init", ".", endpoints[0].text,
                                  endpoints[1].text, endpoints[2].text),
                     error)) {
        return false;
    }
    for (size_t i = 0; i < SANDBOX_SHARD_COUNT; i++) {
        if (!start_shard(sandbox, i, error)) {
            return false;
        }
    }
    return await_shards(sandbox, error);
}
