#include "cli/origin.h"

#include "common/util/text.h"

enum {
    /* A page repeats the sources under each finding, so a longer list is named by a placeholder. */
    MOST_PATHS = 24
};

static const char *quote_words(struct document *document, string_list *words)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    if (ARRAY_PUSH(words, NULL)) {
        text_append_command_line(&text, words->items);
    } else {
        document->failed = true;
    }
    return document_copy(document, &text);
}

const char *origin_of_sources(struct document *document, const struct source_options *sources)
{
    AUTO_ARRAY string_list words = {0};
    struct source_options rest = *sources;
    bool listed = sources->paths.count <= MOST_PATHS || ARRAY_PUSH(&words, "SOURCE...");

    for (size_t i = 0; sources->paths.count <= MOST_PATHS && i < sources->paths.count; i++) {
        const char *path = sources->paths.items[i];

        listed &= ARRAY_PUSH(
            &words, path[0] == '-' && path[1] ? document_printf(document, "./%s", path) : path);
    }
    /* These change nothing in a report, and so must not in its page. */
    rest.paths = (string_list){0};
    rest.timeout_ns = 0;
    rest.reading.thread_count = 0;
    rest.reading.quiet = false;
    document->failed |=
        !listed || !options_append_words(source_option_group(&rest), &document->memory, &words) ||
        !options_append_words(source_reading_option_group(&rest.reading), &document->memory,
                              &words);
    return quote_words(document, &words);
}

void origin_describe(struct document *document, enum format format,
                     const struct source_options *sources, const struct gate_options *judging)
{
    AUTO_ARRAY string_list words = {0};

    if (format != FORMAT_HTML) {
        return;
    }
    document->origin.sources = origin_of_sources(document, sources);
    if (judging) {
        struct gate_options shared = {.suppression_paths = judging->suppression_paths,
                                      .double_lines = judging->double_lines,
                                      .gate.binaries = judging->gate.binaries};

        document->failed |=
            !options_append_words(gate_options_for_verdicts(&shared), &document->memory, &words);
        document->origin.finding_options = quote_words(document, &words);
    }
}
