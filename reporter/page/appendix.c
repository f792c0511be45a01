#include "reporter/page/appendix.h"

#include "reporter/c2c/c2c.h"
#include "reporter/hists/hists.h"
#include "reporter/model/suggestion.h"
#include "reporter/page/legend.h"

#define MEMORY_FIELDS "overhead,sym,dso,cache,snoop,memory"

enum {
    ROWS_PER_TREE = 50,
    ROWS_PER_EVENT = 20,
};

static struct c2c_options c2c_options_for(enum c2c_part part, bool double_lines)
{
    return (struct c2c_options){
        .part = part,
        .depth = 1,
        .top = ROWS_PER_TREE,
        .formats = FORMAT_HTML,
        .double_lines = double_lines,
        .no_summary = true,
    };
}

struct profile_needs appendix_needs(bool double_lines)
{
    struct c2c_options options = c2c_options_for(C2C_FUNCTIONS, double_lines);

    return (struct profile_needs){.tables = c2c_tables(&options) | TABLE_BIT(TABLE_HISTS)};
}

uint64_t appendix_tables_if_single(bool double_lines)
{
    struct c2c_options options = c2c_options_for(C2C_FUNCTIONS, double_lines);

    return c2c_tables_if_single(&options);
}

static struct section *add_part(struct document *document, struct section *parent,
                                const char *title, const char *anchor, const char *explanation,
                                const char *command, const char *options)
{
    struct section *part = document_add_group(
        document, parent, STYLE(.title = title, .only = FORMAT_HTML, .anchor = anchor));

    suggestion_add(document, part, 0,
                   document_printf(document, "%s These are the leading rows.", explanation),
                   command, options);
    return part;
}

static bool has_contended_lines(const struct profile *profile, bool double_lines)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);
    struct c2c_options options = c2c_options_for(C2C_FUNCTIONS, double_lines);
    uint64_t tables = count == 1 ? c2c_tables_if_single(&options) : c2c_tables(&options);

    for (size_t i = 0; (profile->has.tables & tables) == tables && i < count; i++) {
        if (recordings[i].counts.contended > 0) {
            return true;
        }
    }
    return false;
}

static bool add_sharing_parts(struct document *document, struct section *parent,
                              const struct coverage *coverage, bool double_lines,
                              struct error *error)
{
    struct c2c_options functions = c2c_options_for(C2C_FUNCTIONS, double_lines);
    struct c2c_options lines = c2c_options_for(C2C_LINES, double_lines);
    struct section *function_part =
        add_part(document, parent, "Functions", "functions",
                 "Each function that reads contended lines, the functions that write to them, and "
                 "the lines.",
                 "c2c", double_lines ? "--functions --double-cl" : "--functions");
    struct section *line_part =
        add_part(document, parent, "Cache lines", "cache-lines",
                 "perf c2c's counters for each line, and under it the accesses.", "c2c",
                 double_lines ? "--show-all --double-cl" : "--show-all");

    legend_add_c2c(document, function_part, C2C_FUNCTIONS);
    legend_add_c2c(document, line_part, C2C_LINES);
    return c2c_add_report(document, function_part, coverage, &functions, error) &&
           c2c_add_report(document, line_part, coverage, &lines, error);
}

static bool add_memory_part(struct document *document, struct section *parent,
                            const struct profile *profile, struct error *error)
{
    const struct hists_options options = {
        .format = FORMAT_HTML,
        .memory = true,
        .fields = MEMORY_FIELDS,
        .call_graph = "none",
        .top = ROWS_PER_EVENT,
    };
    struct section *part =
        add_part(document, parent, "Memory", "memory",
                 "Each function's share of an event's latency, by where its accesses were served.",
                 "mem", "-F " MEMORY_FIELDS);

    legend_add_hists(document, part, true);
    return hists_add_report(document, part, profile, &options, error);
}

static bool add_events_part(struct document *document, struct section *parent,
                            const struct profile *profile, struct error *error)
{
    const struct hists_options options = {
        .format = FORMAT_HTML,
        .force_group = true,
        .no_children = true,
        .call_graph = "none",
        .top = ROWS_PER_EVENT,
    };
    struct section *part = add_part(document, parent, "Events", "events",
                                    "Each function's share of each event.", "report", "--group");

    return hists_add_report(document, part, profile, &options, error);
}

bool appendix_add(struct document *document, struct section *parent,
                  const struct findings *findings, struct error *error)
{
    const struct profile *profile = findings->profile;
    bool double_lines = findings->span == SPAN_DOUBLE;

    if (profile->has_only_leading) {
        suggestion_add(
            document, parent, FORMAT_HTML,
            "The functions, cache lines and memory accesses of so many services are not on "
            "this page. A page of one service has them:",
            "hunt", "--service NAME --format html -o service.html");
        return true;
    }
    if (has_contended_lines(profile, double_lines) &&
        !add_sharing_parts(document, parent, &findings->coverage, double_lines, error)) {
        return false;
    }
    if (profile_count(profile, TABLE_HISTS) == 0) {
        return true;
    }
    if (hists_have_memory_data(profile) && !add_memory_part(document, parent, profile, error)) {
        return false;
    }
    return add_events_part(document, parent, profile, error);
}
