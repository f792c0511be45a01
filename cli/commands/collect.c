#include <stdatomic.h>
#include <string.h>

#include "cli/cluster/delivery.h"
#include "cli/sources/progress.h"
#include "cli/sources/save.h"
#include "cli/sources/warnings.h"
#include "collector/sources/source_job.h"
#include "common/cluster/limits.h"
#include "common/profile/label.h"
#include "common/util/timestamp.h"

struct collect_arguments {
    const char *output;
    string_list keep;
    struct recording_stamp stamp;
    struct delivery_options delivery;
    struct source_options sources;
};

#define FIELD(name) offsetof(struct collect_arguments, name)

static const struct option_spec specs[] = {
    {'i', "input", "RECORDING", OPTION_LIST, FIELD(sources.paths),
     "as an argument (default: perf.data)"},
    {'o', "output", "FILE", OPTION_OUTPUT, FIELD(output), "the profile to write"},
    {0, "set-label", "K=V", OPTION_LIST, FIELD(stamp.labels), "label the recordings (repeatable)"},
    {0, "set-host", "NAME", OPTION_TEXT, FIELD(stamp.host),
     "use this instead of the recorded host name"},
    {0, "recorded-at", "TIME", OPTION_TIME, FIELD(stamp.recorded_at_ns),
     "when they started; perf notes that only with -k"},
    {0, "keep", "DIMENSIONS", OPTION_LIST, FIELD(keep), KEEP_HELP},
    {0},
};

static void collect_arguments_release(struct collect_arguments *arguments)
{
    free(arguments->keep.items);
    free(arguments->stamp.labels.items);
    source_options_release(&arguments->sources);
}

static bool validate(const struct collect_arguments *arguments, struct error *error)
{
    const struct recording_stamp *stamp = &arguments->stamp;

    if (!arguments->output == !arguments->delivery.cluster) {
        return failure_usage(error, "collect needs either -o FILE.hitmap or --cluster FILE");
    }
    if (arguments->delivery.spool && !arguments->delivery.cluster) {
        return failure_usage(error, "--spool goes with --cluster");
    }
    if (stamp->host && !stamp->host[0]) {
        return failure_usage(error, "--set-host needs a name");
    }
    return labels_validate(&stamp->labels, "--set-label", error);
}

struct sending {
    struct delivery *delivery;
    bool quiet;
    atomic_size_t count;
};

static bool warn_if_future(const struct profile *profile, struct error *error)
{
    struct future_recordings found = future_find(profile, timestamp_future());
    CLEANUP(gaps_release) struct gaps warnings = {0};

    return future_warn(&found, FUTURE_INCLUDED, &warnings, error) &&
           warnings_print(&warnings, error);
}

static bool send_collected(void *context, size_t worker, const struct source *source,
                           struct profile **profile, struct error *error)
{
    struct sending *sending = context;

    (void)worker;
    if (!warn_if_future(*profile, error)) {
        return false;
    }
    /* Recordings that are sent together mostly lack the same symbols. */
    if (atomic_fetch_add(&sending->count, 1) == 0 && !sending->quiet &&
        !warnings_print_missing_symbols(*profile, error)) {
        return false;
    }
    delivery_add(sending->delivery, *profile, source->path);
    return true;
}

static void send_stored(void *context, const struct source *source, const struct buffer *bytes)
{
    struct sending *sending = context;

    atomic_fetch_add(&sending->count, 1);
    delivery_add_encoded(sending->delivery, bytes->bytes, bytes->size, source->path);
}

static int send_sources(const struct source_options *options, const struct source_request *request,
                        struct sending *sending)
{
    CLEANUP(gaps_release) struct gaps gaps = {0};
    CLEANUP(source_job_release) struct source_job job;
    struct progress_bar bar;
    struct error error;
    bool read = source_job_start(&job, options, request, progress_bar_start(&bar, sending->quiet),
                                 &gaps, &error) &&
                source_job_run(&job, send_collected, send_stored, sending, &error);

    progress_bar_erase(&bar);
    gaps_sort(&gaps);
    if (!read || !warnings_print(&gaps, &error)) {
        return command_fail(&error);
    }
    if (sending->count) {
        return gaps.lines.count ? EXIT_PARTIAL : EXIT_DONE;
    }
    if (!gaps.lines.count) {
        command_warn("found no recording to send");
    }
    return EXIT_FAILED;
}

static int send_to_cluster(const struct collect_arguments *arguments,
                           const struct source_request *request)
{
    struct sending sending = {.quiet = arguments->sources.reading.quiet};
    bool only_spool = arguments->delivery.spool && arguments->sources.paths.count == 0;
    struct error error;

    if (!delivery_open(&arguments->delivery, sending.quiet, &sending.delivery, &error)) {
        return command_fail(&error);
    }
    int reading = only_spool ? EXIT_DONE : send_sources(&arguments->sources, request, &sending);
    int delivering = delivery_finish(sending.delivery);
    return reading == EXIT_DONE || (reading == EXIT_PARTIAL && delivering == EXIT_FAILED)
               ? delivering
               : reading;
}

extern const struct command collect_command;

static int run(int argc, char **argv)
{
    CLEANUP(collect_arguments_release) struct collect_arguments arguments = {0};
    const struct option_group groups[] = {
        {"Options", specs, &arguments},
        delivery_option_group(&arguments.delivery),
        source_reading_option_group(&arguments.sources.reading),
    };
    struct source_request request;
    struct error error;
    int status;

    if (!options_parse(&collect_command, groups, LENGTH_OF(groups), argc, argv,
                       &arguments.sources.paths, &status)) {
        return status;
    }
    if (!validate(&arguments, &error) ||
        !sources_storing_request(&arguments.keep, &request, &error)) {
        return command_fail(&error);
    }
    request.stamp = &arguments.stamp;
    request.profile_limit_bytes = arguments.delivery.cluster ? UPLOAD_LIMIT_BYTES : 0;
    arguments.sources.replace = arguments.delivery.replace;
    return arguments.output ? sources_save(&arguments.sources, request,
                                           (struct profile_output){.path = arguments.output})
                            : send_to_cluster(&arguments, &request);
}

const struct command collect_command = {
    .name = "collect",
    .summary = "turn recordings into a profile, for a file or a cluster",
    .usage = "RECORDING... (-o FILE.hitmap | --cluster FILE [--spool DIR])",
    .description =
        "Resolves symbols and types, judges each contended line, and keeps the result as a\n"
        "profile. Run it where the binaries are: nothing downstream needs them. It also takes\n"
        "perf stat output. With --spool and no recording, it sends what waits in the spool.",
    .examples = "hitmap collect perf.data -o web-1.hitmap --set-label service=shop\n"
                "hitmap collect perf.data --cluster collector.conf --spool /var/spool/hitmap\n"
                "hitmap collect --cluster collector.conf --spool /var/spool/hitmap",
    .run = run,
    .writes = FILE_KIND_PROFILE,
};
