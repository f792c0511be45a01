#include "collector/agent/round.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "collector/record/kept_files.h"
#include "common/profile/codec.h"
#include "common/util/file.h"
#include "common/util/timestamp.h"

static struct profile_needs stored_needs(const struct round_options *options)
{
    return (struct profile_needs){ALL_TABLES, options->dimensions};
}

/* A collector of its own each time: binaries change, and an idle agent should hold no memory. */
static bool collect(const struct round_options *options, const char *path, uint64_t started_at_ns,
                    struct profile **profile, struct error *error)
{
    struct collect_options collecting = {
        .needs = stored_needs(options),
        .stamp = options->stamp,
        .thread_count = options->thread_count,
    };
    struct recording *recording = NULL;
    struct collector *collector = NULL;
    bool collected = recording_open(path, &recording, error) &&
                     collector_new(options->symbols, &collector, error);

    if (collected && !recording_info(recording)->has_wall_clock) {
        collecting.stamp.recorded_at_ns = started_at_ns;
    }
    collected = collected && collect_recording(collector, recording, &collecting, profile, error);
    collector_free(collector);
    recording_close(recording);
    return collected;
}

static bool record_and_collect(const struct round_options *options, struct round_result *result,
                               struct profile **profile, struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    struct record_request request = options->record;
    CLEANUP(record_outcome_release) struct record_outcome outcome = {0};
    struct record_plan plan;

    buffer_printf(&path, "%s/perf.data", options->scratch_folder);
    request.output = buffer_text(&path);
    request.is_transient = true;
    request.is_silent = true;
    if (!buffer_check(&path, error) || !file_remove_tree(options->scratch_folder, error) ||
        !file_make_folders(options->scratch_folder, 0700, error) ||
        !record_plan_find(&request, &plan, error)) {
        return false;
    }
    result->method = record_plan_name(&plan);
    memcpy(result->passed_over, plan.passed_over, sizeof(result->passed_over));
    if (!record_run(&plan, options->stop_descriptor, &outcome, error)) {
        return false;
    }
    result->keeping_problem = outcome.keeping_problem;
    result->jvm_problem = outcome.jvm_problem;
    return kept_files_link(request.output, &outcome.binaries, error) &&
           collect(options, request.output, outcome.started_at_ns, profile, error);
}

/* There is no content to hash, so the id is made from who and when. */
static bool describe_inability(const struct round_options *options, const char *problem,
                               struct profile **profile, struct error *error)
{
    AUTO_PROFILE struct profile *report = profile_new(stored_needs(options));
    struct recording_row row = {.start_ns = timestamp_now(), .flags = RECORDING_CANNOT_SAMPLE};
    struct utsname system;
    row_id added;

    if (!report) {
        return failure_memory(error);
    }
    if (uname(&system) != 0) {
        return failure_errno(error, "cannot find this host's name");
    }
    const char *host = options->stamp.host ? options->stamp.host : system.nodename;
    XXH128_hash_t id = XXH3_128bits_withSeed(host, strlen(host), row.start_ns);
    row.id_high = id.high64;
    row.id_low = id.low64;
    if (!profile_add_text(report, host, &row.host, error) ||
        !profile_add_text(report, system.machine, &row.arch, error) ||
        !profile_add_text(report, system.release, &row.os_release, error) ||
        !profile_add_text(report, problem, &row.problem, error) ||
        !collect_add_recording(report, &row, &options->stamp, &added, error)) {
        return false;
    }
    *profile = TAKE(report);
    return true;
}

bool round_run(const struct round_options *options, struct round_result *result,
               struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;
    struct error problem;
    bool sampled = record_and_collect(options, result, &profile, &problem);

    if (!file_remove_tree(options->scratch_folder, error)) {
        result->leftover = *error;
    }
    if (!sampled) {
        result->problem = problem;
        if (!describe_inability(options, problem.message, &profile, error)) {
            return false;
        }
    }
    result->samples =
        ((const struct recording_row *)profile_row(profile, TABLE_RECORDINGS, 1))->samples;
    return profile_seal(profile, error) &&
           profile_encode(profile, COMPRESS_WELL, &result->profile, error);
}

void round_result_release(struct round_result *result)
{
    buffer_release(&result->profile);
}
