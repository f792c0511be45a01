#include "collector/agent/round.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "collector/record/child.h"
#include "collector/record/kept_files.h"
#include "common/profile/codec.h"
#include "common/util/file.h"
#include "common/util/timestamp.h"

static struct profile_needs stored_needs(const struct round_options *options)
{
    return (struct profile_needs){ALL_TABLES, options->dimensions | DIMENSION_SERVICE};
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

void round_warn(struct round_notes *notes, const char *format, ...)
{
    char line[sizeof(((struct error *)0)->message)];
    size_t used = strlen(notes->warnings);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    (void)snprintf(notes->warnings + used, sizeof(notes->warnings) - used, "%s\n", line);
}

/* A round takes at most half of what is free. */
static bool fit_to_disk(const char *folder, uint64_t *byte_limit, struct round_notes *notes,
                        struct error *error)
{
    struct statvfs disk;

    if (statvfs(folder, &disk) != 0) {
        return failure_errno(error, "%s: cannot find the free space", folder);
    }
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    /* Some file systems give no size at all. */
    if (disk.f_blocks == 0 || free_bytes / 2 >= *byte_limit) {
        return true;
    }
    if (free_bytes / 2 < ROUND_LEAST_SCRATCH_BYTES) {
        return failure(error,
                       "%s: only %" PRIu64 " MiB of disk space are free, and a round needs %d",
                       folder, free_bytes >> 20, 2 * ROUND_LEAST_SCRATCH_BYTES >> 20);
    }
    *byte_limit = free_bytes / 2;
    round_warn(notes, "%s: only %" PRIu64 " MiB of disk space are free; this round keeps to half",
               folder, free_bytes >> 20);
    return true;
}

static const struct recording_row *recording_of(const struct profile *profile)
{
    return profile_row(profile, TABLE_RECORDINGS, 1);
}

static bool record_and_collect(const struct round_options *options, const struct record_plan *plan,
                               struct round_notes *notes, struct profile **profile,
                               struct error *error)
{
    CLEANUP(record_outcome_release) struct record_outcome outcome = {0};
    const char *path = plan->request->output;

    if (!record_run(plan, options->stop_descriptor, &outcome, error) ||
        !kept_files_link(path, &outcome.binaries, error) ||
        !collect(options, path, outcome.started_at_ns, profile, error)) {
        return false;
    }
    if (outcome.keeping_problem.message[0]) {
        round_warn(notes, "names may be missing: %s", outcome.keeping_problem.message);
    }
    if (outcome.jvm_problem.message[0]) {
        round_warn(notes, "%s", outcome.jvm_problem.message);
    }
    const struct recording_row *recording = recording_of(*profile);
    (void)snprintf(notes->summary, sizeof(notes->summary),
                   "recorded %" PRIu64 " samples with %s%s%s%s", recording->samples,
                   record_plan_name(plan),
                   outcome.reached_limit ? ", ending early at the scratch limit" : "",
                   plan->caveat[0] ? ": " : "", plan->caveat);
    return true;
}

static bool empty_folder(const char *path, struct error *error)
{
    return file_remove_tree(path, error) && file_make_folders(path, 0700, error);
}

static bool encode(struct profile *profile, struct round_result *result, struct error *error)
{
    return profile_seal(profile, error) &&
           profile_encode(profile, COMPRESS_WELL, &result->profile, error);
}

bool round_run(const struct round_options *options, struct round_result *result,
               struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    AUTO_PROFILE struct profile *profile = NULL;
    struct record_request request = options->record;
    struct round_notes *notes = &result->notes;
    struct record_plan plan;

    buffer_printf(&path, "%s/perf.data", options->scratch_folder);
    request.output = buffer_text(&path);
    request.is_transient = true;
    request.is_silent = true;
    if (!buffer_check(&path, error) || !empty_folder(options->scratch_folder, error) ||
        !fit_to_disk(options->scratch_folder, &request.byte_limit, notes, error) ||
        !record_plan_find(&request, &plan, error) ||
        !record_and_collect(options, &plan, notes, &profile, error)) {
        return false;
    }
    /* A sampler can pass its trial and still give nothing, as when another user takes it over. */
    if (plan.sampler != MEMORY_SAMPLER_NONE && request.method == RECORD_AUTO &&
        recording_of(profile)->usable_samples == 0 &&
        !child_wait_readable(options->stop_descriptor, 0)) {
        profile_free(TAKE(profile));
        if (!record_plan_pass_over(&plan, "a whole round gave no usable sample", error) ||
            !empty_folder(options->scratch_folder, error) ||
            !record_and_collect(options, &plan, notes, &profile, error)) {
            return false;
        }
    }
    return encode(profile, result, error);
}

/* There is no content to hash, so the id is made from who and when. */
bool round_report_inability(const struct round_options *options, const struct error *problem,
                            struct round_result *result, struct error *error)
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
        !profile_add_text(report, problem->message, &row.problem, error) ||
        !collect_add_recording(report, &row, &options->stamp, &added, error)) {
        return false;
    }
    result->problem = *problem;
    buffer_release(&result->profile);
    return encode(report, result, error);
}

void round_result_release(struct round_result *result)
{
    buffer_release(&result->profile);
}
