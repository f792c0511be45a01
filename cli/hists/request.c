#include "cli/hists/request.h"

#include <string.h>

#include "cli/origin.h"
#include "reporter/coverage/view.h"
#include "reporter/hists/export.h"
#include "reporter/hists/hists.h"
#include "reporter/hists/stats.h"
#include "reporter/page/legend.h"

#define FILTER_FIELD(name) REQUEST_FIELD(view.filters.name)

static const struct option_spec column_specs[] = {
    {'s', "sort", "KEYS", OPTION_TEXT, REQUEST_FIELD(view.sort),
     "group and sort by these, such as comm,dso,sym,host,label:NAME; +KEYS adds to the default"},
    {'F', "fields", "FIELDS", OPTION_TEXT, REQUEST_FIELD(view.fields),
     "the columns: keys, and overhead, sample, period, weight, p99, op, cache, memory, snoop, ..."},
    {'H', "hierarchy", NULL, OPTION_FLAG, REQUEST_FIELD(view.hierarchy),
     "a level for each key; {a,b} puts two on one level"},
    {'n', "show-nr-samples", NULL, OPTION_FLAG, REQUEST_FIELD(view.show_samples),
     "add the number of samples"},
    {0, "show-total-period", NULL, OPTION_FLAG, REQUEST_FIELD(view.show_period),
     "add the summed period"},
    {0, "show-cpu-utilization", NULL, OPTION_FLAG, REQUEST_FIELD(view.show_cpu_modes),
     "add the shares in kernel and user mode"},
    {0, "percentiles", NULL, OPTION_FLAG, REQUEST_FIELD(view.show_percentiles),
     "add the p50, p90 and p99 of the samples' latency"},
    {'v', "verbose", NULL, OPTION_REPEATS, REQUEST_FIELD(verbosity),
     "show objects by their whole path"},
    {0, "group", NULL, OPTION_CHOICE, REQUEST_FIELD(group),
     "one table for each recorded group (the default); if there is none, one for all events"},
    {0, "group-sort-idx", "N", OPTION_NUMBER, REQUEST_FIELD(view.group_sort_index),
     "sort a group by its event N, counted from 0"},
    {0, "skip-empty", NULL, OPTION_CHOICE, REQUEST_FIELD(skip_empty),
     "leave out events with no samples (the default)"},
    {0, "percent-limit", "PERCENT", OPTION_REAL, REQUEST_FIELD(view.percent_limit),
     "leave out smaller rows"},
    {0, "top", "N", OPTION_NUMBER, REQUEST_FIELD(view.top),
     "show only the first N rows of a table"},
    {0, "stats", NULL, OPTION_FLAG, REQUEST_FIELD(stats),
     "count the records and each event's samples instead"},
    {0, "header", NULL, OPTION_FLAG, REQUEST_FIELD(header), "describe the recordings first"},
    {0, "header-only", NULL, OPTION_FLAG, REQUEST_FIELD(header_only),
     "describe the recordings instead"},
    {'f', "force", NULL, OPTION_IGNORED, 0, "accepted, as in perf"},
    {0, "no-source", NULL, OPTION_IGNORED, 0, "accepted, as in perf"},
    {0, "no-branch-stack", NULL, OPTION_IGNORED, 0, "accepted: rows are always samples"},
    {0},
};

static const struct option_spec filter_specs[] = {
    {'c', "comms", "LIST", OPTION_TEXT, FILTER_FIELD(comms), "show only these commands"},
    {'d', "dsos", "LIST", OPTION_TEXT, FILTER_FIELD(dsos),
     "show only these objects, by name or path"},
    {'S', "symbols", "LIST", OPTION_TEXT, FILTER_FIELD(symbols), "show only these functions"},
    {0, "symbol-filter", "TEXT", OPTION_TEXT, FILTER_FIELD(symbol_part),
     "show only functions whose name holds TEXT"},
    {0, "pid", "LIST", OPTION_TEXT, FILTER_FIELD(pids), "show only these processes"},
    {0, "tid", "LIST", OPTION_TEXT, FILTER_FIELD(tids), "show only these threads"},
    {0, "socket-filter", "LIST", OPTION_TEXT, FILTER_FIELD(sockets), "show only these sockets"},
    {0, "percentage", "HOW", OPTION_TEXT, REQUEST_FIELD(percentage),
     "absolute (the default) keeps what the filters above hide in the totals; relative does not"},
    {'e', "event", "LIST", OPTION_TEXT, FILTER_FIELD(events), "count only these events"},
    {'C', "cpu", "LIST", OPTION_TEXT, FILTER_FIELD(cpus), "count only these CPUs, such as 0-3,8"},
    {0, "time", "RANGES", OPTION_TEXT, REQUEST_FIELD(times),
     "count only START,END in seconds, or slices such as 10%/2 and 0%-10%; needs recordings"},
    {'U', "hide-unresolved", NULL, OPTION_FLAG, FILTER_FIELD(hide_unresolved),
     "count only samples that have a symbol"},
    {0},
};

static const struct option_spec stack_specs[] = {
    {0, "children", NULL, OPTION_CHOICE, REQUEST_FIELD(children),
     "add what each function's callees cost (report's default where there are stacks)"},
    {'g', "call-graph", "STYLE", OPTION_TEXT, REQUEST_FIELD(view.call_graph),
     "graph, fractal, flat, folded or none; a least percentage; caller or callee (graph,0.5)"},
    {'G', "inverted", NULL, OPTION_FLAG, REQUEST_FIELD(view.inverted), "the same as -g caller"},
    {0, "inline", NULL, OPTION_CHOICE, REQUEST_FIELD(inlined),
     "give inlined functions frames (the default in stacks that are unwound)"},
    {0, "max-stack", "N", OPTION_NUMBER, REQUEST_FIELD(view.max_stack),
     "use only the innermost N frames"},
    {0},
};

enum export_format {
    EXPORT_NONE,
    EXPORT_FOLDED,
    EXPORT_PPROF,
};

static bool is_named(const struct output_options *output, const char *format, const char *extension)
{
    size_t length = output->path ? strlen(output->path) : 0;

    if (output->format_name) {
        return strcmp(output->format_name, format) == 0;
    }
    return length > strlen(extension) &&
           strcmp(output->path + length - strlen(extension), extension) == 0;
}

static enum export_format export_format_of(const struct output_options *output)
{
    if (is_named(output, "pprof", ".pprof") || is_named(output, "pprof", ".pb.gz")) {
        return EXPORT_PPROF;
    }
    return is_named(output, "folded", ".folded") ? EXPORT_FOLDED : EXPORT_NONE;
}

static bool check_output(struct hists_request *request, struct error *error)
{
    enum export_format export = export_format_of(&request->output);

    if (export == EXPORT_NONE) {
        return output_validate(&request->output, &request->view.format, error);
    }
    if (request->stats || request->header || request->header_only) {
        return failure_usage(error, "--stats and --header have no stacks to export");
    }
    if (export == EXPORT_PPROF && output_is_terminal(&request->output)) {
        return failure_usage(error, "pprof is a binary format: give -o FILE");
    }
    return true;
}

static bool complete_view(struct hists_request *request, struct error *error)
{
    struct hists_options *view = &request->view;

    view->force_group = request->group == CHOICE_YES;
    view->no_group = request->group == CHOICE_NO;
    view->keep_empty = request->skip_empty == CHOICE_NO;
    view->force_children = request->children == CHOICE_YES;
    view->no_children = request->children == CHOICE_NO;
    view->no_inlined = request->inlined == CHOICE_NO;
    view->full_paths = request->verbosity > 0;
    view->relative = request->percentage && strcmp(request->percentage, "relative") == 0;
    if (request->percentage && !view->relative && strcmp(request->percentage, "absolute") != 0) {
        return failure_usage(error, "unknown --percentage '%s'; choose from absolute, relative",
                             request->percentage);
    }
    return check_output(request, error);
}

static bool load_sources(const struct hists_request *request, struct loaded_sources *loaded,
                         struct error *error)
{
    static const enum inlined_frames inlined_frames[] = {
        [CHOICE_DEFAULT] = INLINED_IN_UNWOUND_STACKS,
        [CHOICE_YES] = INLINED_IN_ALL_STACKS,
        [CHOICE_NO] = INLINED_IN_NO_STACKS,
    };
    struct source_request wanted = {.filter.times = request->times,
                                    .inlined_frames = inlined_frames[request->inlined]};

    if (!hists_needs(&request->view, &wanted.needs, &wanted.hists, error)) {
        return false;
    }
    if (request->stats || request->header_only) {
        wanted.needs = (struct profile_needs){.tables = TABLE_BIT(TABLE_TALLIES)};
    } else if (export_format_of(&request->output) != EXPORT_NONE) {
        wanted.needs.dimensions |= DIMENSION_STACK;
        wanted.hists = (struct hist_savings){0};
    }
    return sources_load(&request->sources, &wanted, loaded, error);
}

static bool write_export(const struct hists_request *request, const struct coverage *coverage,
                         struct error *error)
{
    const struct profile *profile = coverage->profile;
    struct report_context context CLEANUP(report_context_release) = {0};
    struct buffer bytes CLEANUP(buffer_release) = {0};
    bool folded = export_format_of(&request->output) == EXPORT_FOLDED;

    if (!export_open(&context, profile, &request->view, error)) {
        return false;
    }
    if (!request->sources.reading.quiet && folded && context.events.members.count > 1) {
        command_warn("folded stacks hold one event: this is '%s'; choose another with --event",
                     event_groups_event_name(profile, context.events.members.items[0]));
    }
    if (!request->sources.reading.quiet && coverage->simulated_recordings > 0) {
        command_warn("this export holds simulated data");
    }
    return (folded ? export_folded : export_pprof)(&context, &bytes, error) &&
           output_bytes(&request->output, &bytes, error);
}

static bool write_report(const struct hists_request *request, const struct coverage *coverage,
                         const struct gaps *gaps, struct error *error)
{
    struct document document AUTO_DOCUMENT = {.title = request->view.memory ? "hitmap mem"
                                                                            : "hitmap report"};
    struct section *root = &document.root;

    origin_describe(&document, request->view.format, &request->sources, NULL);
    coverage_add_opening(&document, coverage, gaps);
    if (!request->stats && !request->header_only) {
        legend_add_hists(&document, root, request->view.memory);
    }
    if (request->header || request->header_only) {
        stats_add_headers(&document, root, coverage->profile);
    }
    if (request->stats) {
        stats_add_records(&document, root, coverage->profile, request->view.keep_empty);
    } else if (!request->header_only &&
               !hists_add_report(&document, root, coverage->profile, &request->view, error)) {
        return false;
    }
    return output_document(&request->output, &document, error);
}

static int run_request(struct hists_request *request)
{
    struct loaded_sources loaded CLEANUP(loaded_sources_release) = {0};
    CLEANUP(coverage_release) struct coverage coverage = {0};
    struct error error;

    if (!complete_view(request, &error) || !load_sources(request, &loaded, &error) ||
        !coverage_measure(loaded.profile, &coverage, &error)) {
        return command_fail(&error);
    }
    bool written = export_format_of(&request->output) == EXPORT_NONE
                       ? write_report(request, &coverage, &loaded.gaps, &error)
                       : write_export(request, &coverage, &error);

    return written ? sources_exit_status(&loaded) : command_fail(&error);
}

int hists_run(const struct command *command, const struct option_spec *own_options, bool memory,
              int argc, char **argv)
{
    struct hists_request request = {.view.memory = memory, .output.other_formats = "folded, pprof"};
    const struct option_group groups[] = {
        {"Memory", own_options, &request},
        {"Rows and columns", column_specs, &request},
        {"Filters", filter_specs, &request},
        {"Call stacks (--format folded and --format pprof export them)", stack_specs, &request},
        output_option_group(&request.output),
        source_option_group(&request.sources),
        source_reading_option_group(&request.sources.reading),
    };
    int status;

    if (options_parse(command, groups, LENGTH_OF(groups), argc, argv, &request.sources.paths,
                      &status)) {
        status = run_request(&request);
    }
    source_options_release(&request.sources);
    return status;
}
