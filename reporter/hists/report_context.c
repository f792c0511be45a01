#include "reporter/hists/report_context.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "reporter/hists/hists.h"

uint64_t report_context_recording_flags(const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    uint64_t flags = 0;

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        flags |= recordings[i].flags;
    }
    return flags;
}

uint128 hists_cost_of(const struct hists_options *options, const struct hist_row *hist)
{
    if (!options->memory) {
        return hist->period;
    }
    if (!options->period_weighted) {
        return (uint128)hist->weight[0] + hist->weightless;
    }
    /* An event with no data source has no weights either. */
    return wide_value(hist->period_weight) ? wide_value(hist->period_weight) : hist->period;
}

bool hists_have_memory_data(const struct profile *profile)
{
    const struct event_row *events = profile_rows(profile, TABLE_EVENTS);
    bool asked = false;
    bool timed = false;

    for (size_t i = 0; i < profile_count(profile, TABLE_EVENTS); i++) {
        /* A timer can be asked for data sources, but gives only empty ones. */
        bool has_sources =
            (events[i].sample_type & PERF_SAMPLE_DATA_SRC) && events[i].sampler != SAMPLER_TIMER;

        if (has_sources && events[i].samples > 0) {
            return true;
        }
        asked |= has_sources;
        timed |= events[i].sampler == SAMPLER_TIMER;
    }
    /* Beside a timer, an event with no samples is perf's dummy. */
    return asked && !timed;
}

static bool understand_options(struct report_context *context, const struct hists_options *options,
                               bool with_stacks, struct error *error)
{
    context->options = options;
    context->format = options->format ? options->format : FORMAT_TEXT;
    return report_layout_make(options, with_stacks, &context->layout, error) &&
           hist_filter_parse(&options->filters, &context->filter, error) &&
           call_graph_style_parse(options, &context->graph, error);
}

static unsigned ignored_hist_keys(const struct report_context *context)
{
    const struct report_layout *layout = &context->layout;
    unsigned ignored = HIST_KEY_COMM | HIST_KEY_DATA_SOURCE | HIST_KEY_DATA;

    for (size_t i = 0; i < layout->field_count; i++) {
        const struct sort_key *key = layout->fields[i].key;

        /* Its labels come from a row's first hist, which the other keys decide. */
        if (key && key->dimensions & DIMENSION_DATA_ADDRESS) {
            return 0;
        }
        ignored &= key ? ~key->hist_keys : ignored;
    }
    if (layout->bucket_count > 0 || context->filter.operations) {
        ignored &= ~(unsigned)HIST_KEY_DATA_SOURCE;
    }
    return context->options->filters.comms ? ignored & ~(unsigned)HIST_KEY_COMM : ignored;
}

bool hists_needs(const struct hists_options *options, struct profile_needs *needs,
                 struct hist_savings *savings, struct error *error)
{
    struct report_context context CLEANUP(report_context_release) = {0};
    const struct report_layout *layout = &context.layout;

    if (!understand_options(&context, options, true, error)) {
        return false;
    }
    needs->tables |= TABLE_BIT(TABLE_HISTS);
    needs->tables |= layout->percentiles ? TABLE_BIT(TABLE_HIST_LATENCIES) : 0;
    needs->dimensions |= hist_filter_dimensions(&context.filter);
    needs->dimensions |= layout->children || context.graph.kind != GRAPH_NONE ? DIMENSION_STACK : 0;
    for (size_t i = 0; i < layout->field_count; i++) {
        needs->dimensions |= layout->fields[i].key ? layout->fields[i].key->dimensions : 0;
    }
    if (savings) {
        *savings = (struct hist_savings){true, ignored_hist_keys(&context)};
    }
    return true;
}

/* Hists that do not name their recording have id 0, which serves if all recordings agree. */
static bool find_origins(struct report_context *context, size_t index, bool *all_agree,
                         struct error *error)
{
    const struct report_column *field = &context->layout.fields[index];
    size_t count = profile_count(context->profile, TABLE_RECORDINGS);
    string_id *origins = array_new(count + 1, sizeof(*origins));

    if (!origins) {
        return failure_memory(error);
    }
    context->origins[index] = origins;
    *all_agree = true;
    for (row_id recording = 1; recording <= count; recording++) {
        origins[recording] = field->key->origin_of(context->profile, recording, field->argument);
        origins[0] = origins[1];
        *all_agree &= origins[recording] == origins[0];
    }
    return true;
}

static bool check_keys(struct report_context *context, struct error *error)
{
    for (size_t i = 0; i < context->layout.field_count; i++) {
        const struct report_column *field = &context->layout.fields[i];
        bool all_agree = false;
        char what[128];

        if (!field->key) {
            continue;
        }
        if (field->key->origin_of && !find_origins(context, i, &all_agree, error)) {
            return false;
        }
        (void)snprintf(what, sizeof(what), "the key '%s'", field->name);
        if (!all_agree && !hist_filter_require_dimensions(context->profile, field->key->dimensions,
                                                          what, error)) {
            return false;
        }
    }
    return true;
}

static bool check_stacks(struct report_context *context, bool with_stacks, struct error *error)
{
    const struct hists_options *options = context->options;
    bool wants_graph =
        context->graph.kind != GRAPH_NONE && (options->call_graph || options->inverted);

    if (!with_stacks) {
        context->graph.kind = GRAPH_NONE;
    }
    if (context->stacks_dropped &&
        (options->force_children || context->layout.children || wants_graph)) {
        return hist_filter_require_dimensions(context->profile, DIMENSION_STACK,
                                              wants_graph ? "--call-graph" : "--children", error);
    }
    return true;
}

static bool check_memory_data(const struct profile *profile, struct error *error)
{
    const struct event_row *events = profile_rows(profile, TABLE_EVENTS);

    if (profile_count(profile, TABLE_EVENTS) == 0 || hists_have_memory_data(profile)) {
        return true;
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_EVENTS); i++) {
        if (events[i].sampler == SAMPLER_TIMER) {
            return failure(error,
                           "timer samples carry no memory data: 'hitmap report' shows where they "
                           "fell, and 'hitmap hunt' infers sharing from those of 'hitmap record'");
        }
    }
    return failure(error, "no event has memory data: record with 'hitmap record' or 'perf mem "
                          "record', or use 'hitmap report'");
}

bool report_context_open(struct report_context *context, const struct profile *profile,
                         const struct hists_options *options, struct error *error)
{
    bool recorded = (report_context_recording_flags(profile) & RECORDING_CALL_STACKS) != 0;
    bool with_stacks = recorded && (profile->has.dimensions & DIMENSION_STACK);

    context->profile = profile;
    context->stacks_dropped = recorded && !with_stacks;
    if (options->memory && !check_memory_data(profile, error)) {
        return false;
    }
    return understand_options(context, options, with_stacks, error) &&
           check_stacks(context, with_stacks, error) && check_keys(context, error) &&
           hist_filter_check(&context->filter, profile, error) &&
           event_groups_choose(profile, options, &context->filter, &context->events, error);
}

void report_context_release(struct report_context *context)
{
    for (size_t i = 0; i < LENGTH_OF(context->origins); i++) {
        free(context->origins[i]);
    }
    event_groups_release(&context->events);
    hist_filter_release(&context->filter);
    report_layout_release(&context->layout);
}
