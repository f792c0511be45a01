#include "cli/serve/backend.h"

#include <string.h>

#include "cli/origin.h"

extern const struct command hunt_command, diff_command, fix_command, c2c_command, mem_command,
    report_command;

static bool push_each(string_list *words, const char *option, const string_list *values)
{
    bool pushed = true;

    for (size_t i = 0; pushed && i < values->count; i++) {
        pushed = (!option || ARRAY_PUSH(words, option)) && ARRAY_PUSH(words, values->items[i]);
    }
    return pushed;
}

static int run_command(void *context, const char *name, const string_list *more)
{
    const struct command *const commands[] = {&hunt_command, &diff_command, &fix_command,
                                              &c2c_command,  &mem_command,  &report_command,
                                              NULL};
    const struct command served = {.name = "", .subcommands = commands};
    const struct serve_backend *backend = context;
    struct source_options sources = backend->sources;
    CLEANUP(arena_release) struct arena arena = {0};
    AUTO_ARRAY string_list words = {0};
    bool fixes = strcmp(name, "fix") == 0;
    bool judges = fixes || strcmp(name, "hunt") == 0 || strcmp(name, "diff") == 0;

    sources.reading.quiet = true;
    if (!ARRAY_PUSH(&words, name) ||
        !options_append_words(source_option_group(&sources), &arena, &words) ||
        !options_append_words(source_reading_option_group(&sources.reading), &arena, &words) ||
        (judges && !push_each(&words, "--suppressions", &backend->judging.suppression_paths)) ||
        (fixes && !push_each(&words, "--source-dir", &backend->source_folders)) ||
        !push_each(&words, NULL, more)) {
        command_warn("out of memory");
        return EXIT_FAILED;
    }
    return command_dispatch(&served, (int)words.count, (char **)words.items);
}

static struct source_options select_from(const struct serve_backend *backend,
                                         const struct selection *selection)
{
    struct source_options sources = backend->sources;

    sources.selection = *selection;
    return sources;
}

static bool load(void *context, const struct selection *selection, struct serve_needs needs,
                 struct profile **profile, struct gaps *gaps, struct error *error)
{
    CLEANUP(loaded_sources_release) struct loaded_sources loaded = {0};
    const struct source_options sources = select_from(context, selection);
    const struct leading_request leading = {
        needs.needs, needs.leading ? *needs.leading : (struct finding_choice){0}, needs.keys};
    const struct source_request request = {
        .leading = needs.leading ? &leading : NULL,
        .needs = needs.needs,
        .tables_if_single = needs.tables_if_single,
        .may_be_empty = true,
    };
    bool is_read = sources_read(&sources, &request, (struct source_progress){0}, &loaded, error);

    *profile = TAKE(loaded.profile);
    *gaps = loaded.gaps;
    loaded.gaps = (struct gaps){0};
    return is_read;
}

static const char *name_sources(void *context, struct document *document,
                                const struct selection *selection)
{
    const struct source_options sources = select_from(context, selection);

    return origin_of_sources(document, &sources);
}

struct serve_site serve_backend_site(struct serve_backend *backend)
{
    return (struct serve_site){
        .context = backend,
        .run_command = run_command,
        .load = load,
        .name_sources = name_sources,
        .is_cluster = backend->sources.cluster != NULL,
        .suppressions = &backend->judging.gate.suppressions,
        .suppression_paths = backend->judging.suppression_paths,
        .source_folders = backend->source_folders,
    };
}
