/* The report as a whole: its notes, and a heading and a table for each group of events. */
#include "reporter/hists/hists.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hists/hist_table.h"

static const char *join_event_names(struct document *document, const struct tally *tally)
{
    struct buffer names CLEANUP(buffer_release) = {0};

    for (size_t i = 0; i < tally->group->member_count; i++) {
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "",
                      event_groups_event_name(tally->context->profile, tally->group->members[i]));
    }
    return document_copy(document, &names);
}

/* perf's way: 3496 is "3K", and 513 is "513 ". */
static const char *rounded_count(struct document *document, uint64_t count)
{
    const char *unit = " KMG";

    for (; count > 1000 && unit[1]; unit++) {
        count /= 1000;
    }
    return document_printf(document, "%" PRIu64 "%c", count, *unit);
}

static void add_heading(struct document *document, struct section *parent,
                        const struct tally *tally)
{
    const struct report_context *context = tally->context;
    const struct hists_options *options = context->options;
    const struct event_group *group = tally->group;
    const char *names = join_event_names(document, tally);
    struct section *facts =
        document_add_facts(document, parent, STYLE(.flags = SECTION_COMMENT, .only = FOR_PEOPLE));
    struct member_totals all = {0};

    for (size_t i = 0; i < context->layout.field_count; i++) {
        const struct report_column *field = &context->layout.fields[i];
        const char *constant = hist_table_constant_value(context, field);

        if (constant) {
            document_add_fact(document, facts, field->key->name, NULL, value_text(constant));
        }
    }
    for (size_t i = 0; i < group->member_count; i++) {
        all.cost += tally->totals[i].cost;
        all.samples = add_saturating(all.samples, tally->totals[i].samples);
    }
    if (group->name) {
        names = document_printf(document, "%s { %s }", group->name, names);
    }
    document_add_fact(document, facts, "Samples", NULL,
                      DOCUMENT_TEXT(document, "%s of event%s '%s'",
                                    rounded_count(document, all.samples),
                                    text_plural(group->recorded_count), names));
    if (!options->memory) {
        document_add_fact(document, facts, "Event count (approx.)", NULL,
                          hist_table_value_of_sum(all.cost));
        return;
    }
    document_add_fact(document, facts,
                      options->period_weighted ? "Total period x weight " : "Total weight ", NULL,
                      hist_table_value_of_sum(all.cost));
    if (context->layout.sort_text) {
        document_add_fact(document, facts, "Sort order   ", NULL,
                          DOCUMENT_TEXT(document, "%s", context->layout.sort_text));
    }
}

static void add_totals_for_programs(struct document *document, struct section *parent,
                                    const struct tally *tally)
{
    struct section *facts = document_add_facts(document, parent, STYLE(.only = FORMAT_JSON));
    struct value names = value_empty_list();
    struct value samples = value_empty_list();
    struct value periods = value_empty_list();
    struct value costs = value_empty_list();

    for (size_t i = 0; i < tally->group->member_count; i++) {
        document_append(
            document, &names,
            value_text(event_groups_event_name(tally->context->profile, tally->group->members[i])));
        document_append(document, &samples, value_count(tally->totals[i].samples));
        document_append(document, &periods, hist_table_value_of_sum(tally->totals[i].period));
        document_append(document, &costs, hist_table_value_of_sum(tally->totals[i].cost));
    }
    document_add_key(document, facts, "events", names);
    document_add_key(document, facts, "samples", samples);
    document_add_key(document, facts, "period", periods);
    document_add_key(document, facts, "total_cost", costs);
    document_add_key(document, document_add_facts(document, parent, STYLE(.only = FORMAT_CSV)),
                     "events", names);
}

static bool add_group_table(struct document *document, struct section *list,
                            const struct report_context *context, const struct event_group *group,
                            struct error *error)
{
    struct tally tally CLEANUP(tally_release) = {0};

    if (!tally_build(&tally, context, group, error)) {
        return false;
    }
    const char *title = context->format == FORMAT_TEXT ? NULL : join_event_names(document, &tally);
    struct section *section = document_add_group(document, list, STYLE(.title = title));

    add_heading(document, section, &tally);
    add_totals_for_programs(document, section, &tally);
    hist_table_add(document, section, &tally);
    return true;
}

static bool has_user_stack_dumps(const struct profile *profile)
{
    const struct event_row *events = profile_rows(profile, TABLE_EVENTS);

    for (size_t i = 0; i < profile_count(profile, TABLE_EVENTS); i++) {
        if (events[i].samples > 0 && (events[i].sample_type & PERF_SAMPLE_STACK_USER)) {
            return true;
        }
    }
    return false;
}

static bool has_older_recordings(const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        if (recordings[i].older_format && recordings[i].flags & RECORDING_CALL_STACKS) {
            return true;
        }
    }
    return false;
}

/* Says where the report is not what a user of perf would expect from these recordings. */
static void add_notes(struct document *document, struct section *parent,
                      const struct report_context *context)
{
    const struct section_style style = {.flags = SECTION_COMMENT | SECTION_COMPACT};
    struct section *notes =
        document_add_list(document, parent, STYLE(.key = "remarks", .flags = SECTION_COMPACT));
    const struct hists_options *options = context->options;
    uint64_t flags = report_context_recording_flags(context->profile);

    if (context->stacks_dropped && !options->no_children && !options->memory && !options->fields) {
        document_add_paragraph(
            document, notes, style,
            "Note: no Children or callers, as call stacks were not kept (--keep %s)",
            dimension_name(DIMENSION_STACK));
    }
    if ((context->layout.children || context->graph.kind != GRAPH_NONE) &&
        has_user_stack_dumps(context->profile) && has_older_recordings(context->profile)) {
        document_add_paragraph(document, notes, style,
                               "Note: an older hitmap did not unwind DWARF stacks, so callers in "
                               "user space are missing");
    }
    if ((flags & RECORDING_BRANCH_STACKS) && !(flags & RECORDING_CALL_STACKS)) {
        document_add_paragraph(
            document, notes, style,
            "Note: rows are samples, not branches, as with perf's --no-branch-stack");
    }
    if (context->events.groups.count == 0) {
        document_add_paragraph(document, notes, style, "There are no samples to report.");
    }
}

static bool check_group_sort_index(const struct report_context *context, struct error *error)
{
    uint64_t index = context->options->group_sort_index;
    size_t largest = 1;

    for (size_t i = 0; i < context->events.groups.count; i++) {
        largest = max_u64(largest, context->events.groups.items[i].recorded_count);
    }
    return index < largest ||
           failure_usage(error,
                         "--group-sort-idx %" PRIu64 ": the largest group has %zu "
                         "event%s, counted from 0",
                         index, largest, text_plural(largest));
}

bool hists_add_report(struct document *document, struct section *parent,
                      const struct profile *profile, const struct hists_options *options,
                      struct error *error)
{
    struct report_context context CLEANUP(report_context_release) = {0};

    if (!report_context_open(&context, profile, options, error) ||
        !check_group_sort_index(&context, error)) {
        return false;
    }
    add_notes(document, parent, &context);

    struct section *list = document_add_list(document, parent, STYLE(.key = "tables"));
    for (size_t i = 0; i < context.events.groups.count; i++) {
        if (!add_group_table(document, list, &context, &context.events.groups.items[i], error)) {
            return false;
        }
    }
    return document_check(document, error);
}
