#include "reporter/c2c/names.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "reporter/c2c/range_list.h"

/* A line's identity has every symbol in it; those that nothing touched are not its name. */
static const char *accessed_symbols(struct document *document, const struct ranking *ranking,
                                    row_id line, const char *all_symbols)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    size_t count;
    const struct access_row *accesses =
        profile_rows_of(ranking->profile, ranking_table(ranking, TABLE_ACCESSES), line, &count);
    string_id previous = 0;

    for (size_t i = 0; i < count; i++) {
        if (accesses[i].holder != previous) {
            buffer_append_text(&names, previous != 0 ? " + " : "");
            previous = accesses[i].holder;
            buffer_append_text(&names, profile_text(ranking->profile, previous));
        }
    }
    return previous != 0 ? document_copy(document, &names) : all_symbols;
}

static struct value with_line_number(struct document *document, const char *name, uint64_t index)
{
    if (index == 0) {
        return value_text(name);
    }
    return document_shown(document, value_text(name),
                          document_printf(document, "%s (line %" PRIu64 ")", name, index));
}

struct value c2c_line_object(struct document *document, const struct ranking *ranking, row_id line)
{
    const struct profile *profile = ranking->profile;
    const struct line_row *row = profile_row(profile, ranking_table(ranking, TABLE_LINES), line);
    const char *name = profile_text(profile, row->name);
    const char *object = row->object != 0 ? profile_text(profile, row->object) : "[unknown]";

    if (line == 0) {
        return value_unknown();
    }
    switch (row->kind) {
    case LINE_SYMBOLS:
        return with_line_number(document, accessed_symbols(document, ranking, line, name),
                                row->index);
    case LINE_STATIC:
        return DOCUMENT_TEXT(document, "static data at %s+0x%" PRIx64, object, row->index);
    case LINE_SHARED_FILE:
        return document_shown(document, value_text(name),
                              document_printf(document, "%s+0x%" PRIx64, name, row->index));
    case LINE_TYPE:
        return with_line_number(document, name, row->index);
    case LINE_FUNCTION:
        return DOCUMENT_TEXT(document, "memory used by %s", name);
    case LINE_CODE:
        return DOCUMENT_TEXT(document, "memory used at %s+0x%" PRIx64, object, row->index);
    default:
        return value_unknown();
    }
}

uint64_t c2c_line_host_count(const struct ranking *ranking, const struct ranked_line *line)
{
    if (line->instance) {
        return 1;
    }
    size_t count;
    const struct line_host_row *rows = profile_rows_of(
        ranking->profile, ranking_table(ranking, TABLE_LINE_HOSTS), line->line, &count);
    uint64_t hosts = 0;

    for (size_t i = 0; i < count; i++) {
        hosts += i == 0 || rows[i].host != rows[i - 1].host;
    }
    return hosts;
}

static const char *name_or_address(struct document *document, const struct profile *profile,
                                   const struct function_row *function)
{
    if (function->name != 0) {
        return profile_text(profile, function->name);
    }
    return document_printf(document, "%#.16" PRIx64, function->address);
}

struct value c2c_function_symbol(struct document *document, const struct profile *profile,
                                 row_id function)
{
    const struct function_row *row = profile_row(profile, TABLE_FUNCTIONS, function);

    if (function == 0) {
        return document_shown(document, value_unknown(), "(other code)");
    }
    const char *name = name_or_address(document, profile, row);
    if (row->mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN && row->object == 0 && row->name != 0) {
        return value_text(name); /* OTHER_FUNCTIONS */
    }
    return document_shown(document, value_text(name),
                          document_printf(document, "[%c] %s", function_row_mode_tag(row), name));
}

struct value c2c_function_object(const struct profile *profile, row_id function)
{
    const struct function_row *row = profile_row(profile, TABLE_FUNCTIONS, function);

    return value_text(row->object != 0 ? profile_text(profile, row->object) : "[unknown]");
}

struct value c2c_site_source(struct document *document, const struct profile *profile, row_id site)
{
    const struct site_row *row = profile_row(profile, TABLE_SITES, site);
    const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, row->function);
    const char *substitute = "??:0";

    if (row->source != 0) {
        return value_text(profile_text(profile, row->source));
    }
    if (function->name != 0) {
        substitute = document_printf(document, "%s+%" PRIu64, profile_text(profile, function->name),
                                     row->symbol_offset);
    } else if (function->object != 0) {
        substitute = document_printf(document, "%s[%" PRIx64 "]",
                                     profile_text(profile, function->object), row->address);
    }
    return document_shown(document, value_unknown(), substitute);
}

struct value c2c_caller_chain(struct document *document, const struct profile *profile,
                              row_id frame)
{
    enum {
        MOST_CALLERS = 32
    };
    CLEANUP(buffer_release) struct buffer chain = {0};
    const char *names[MOST_CALLERS];
    size_t count = 0;

    for (; frame != 0 && count < MOST_CALLERS; count++) {
        const struct frame_row *row = profile_row(profile, TABLE_FRAMES, frame);
        const struct function_row *caller = profile_row(profile, TABLE_FUNCTIONS, row->function);

        names[count] = !caller->name && caller->object && function_row_mode_tag(caller) == 'k'
                           ? document_printf(document, "%s+%#" PRIx64,
                                             profile_text(profile, caller->object), caller->address)
                           : name_or_address(document, profile, caller);
        buffer_printf(&chain, "%s<- %s", count > 0 ? " " : "", names[count]);
        frame = row->caller;
    }
    return document_shown(document, document_text_list(document, names, count),
                          document_copy(document, &chain));
}

struct value c2c_node_ranges(struct document *document, uint64_t nodes)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct range_list list = {.out = &text};

    if (nodes == 0) {
        return document_shown(document, value_unknown(), "N/A");
    }
    range_list_add_bits(&list, 0, nodes);
    range_list_finish(&list);
    return value_text(document_copy(document, &text));
}

const char *c2c_line_anchor(struct document *document, size_t index)
{
    return document_printf(document, "line-%zu", index);
}
