#include "collector/sources/sources.h"

#include <inttypes.h>

#include "collector/late_names/namer.h"
#include "collector/sources/cut_copies.h"
#include "collector/sources/distinct.h"
#include "common/cluster/config.h"
#include "common/cluster/query.h"
#include "common/profile/codec.h"
#include "common/profile/completeness.h"
#include "common/profile/schema.h"
#include "common/profile/sum.h"
#include "common/util/parallel.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

/* Each worker adds to a sum of its own, and those are added up at the end. */
struct worker_sums {
    struct profile_sum sums[PARALLEL_WORKER_LIMIT];
    _Atomic(const struct source *) last_source;
};

static void worker_sums_release(struct worker_sums *workers)
{
    for (size_t i = 0; i < LENGTH_OF(workers->sums); i++) {
        profile_sum_release(&workers->sums[i]);
    }
}

static bool add_to_sum(void *context, size_t worker, const struct source *source,
                       struct profile **profile, struct error *error)
{
    struct worker_sums *workers = context;

    workers->last_source = source;
    return profile_sum_add(&workers->sums[worker], profile, error) ||
           failure_within(error, "%s", source->path);
}

/* `last_source` is one that gave something, or NULL if none did. */
static bool sum_sources(struct source_job *job, struct profile **profile,
                        const struct source **last_source, struct error *error)
{
    CLEANUP(worker_sums_release) struct worker_sums workers = {0};

    for (size_t i = 0; i < job->thread_count; i++) {
        workers.sums[i].needs = job->request->needs;
        workers.sums[i].memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES;
    }
    if (!source_job_run(job, add_to_sum, NULL, &workers, error)) {
        return false;
    }
    for (size_t i = 1; i < job->thread_count; i++) {
        struct profile **part = &workers.sums[i].profile;

        if (*part && !profile_sum_add(&workers.sums[0], part, error)) {
            return false;
        }
    }
    *last_source = workers.last_source;
    return profile_sum_take(&workers.sums[0], profile, error);
}

/* Several sources came to one recording, which is shown in more detail. */
static bool read_again_alone(struct source_job *job, const struct source *source,
                             struct profile **profile, struct error *error)
{
    for (size_t i = 0; i < job->list.sources.count; i++) {
        job->list.sources.items[i].skipped = &job->list.sources.items[i] != source;
    }
    job->is_single = true;
    row_set_clear(&job->claims);
    profile_free(TAKE(*profile));
    return sum_sources(job, profile, &source, error);
}

/* A pipe was read in detail, in case it held the only recording. */
static bool drop_detail(const struct source_request *request, struct profile **profile,
                        struct error *error)
{
    AUTO_PROFILE struct profile *detailed = TAKE(*profile);
    struct profile_needs kept = {request->needs.tables | TABLE_BIT(TABLE_BINARIES),
                                 detailed->has.dimensions};

    kept.tables |= detailed->has.tables & NAMING_TABLES;
    return profile_reduce(detailed, kept, PROFILE_FORMAT, profile, error);
}

static bool explain_nothing_read(const struct source_job *job, struct error *error)
{
    const string_list *paths = &job->options->paths;
    const string_list *gaps = &job->gaps->lines;

    if (job->future.count) {
        return failure(
            error, "only recordings from the future are selected; to take them, name their time");
    }
    if (job->unselected) {
        return failure(error, "the selection takes none of the %zu recordings", job->unselected);
    }
    if (gaps->count == 1) {
        error_set(error, ERROR_FAILED, "%s", gaps->items[0]);
        gaps_release(job->gaps);
        return false;
    }
    if (gaps->count) {
        return failure(error, "none of the sources could be read");
    }
    return failure(error, "%s: no recording or profile is there",
                   paths->count ? paths->items[0] : "perf.data");
}

/* From when on recordings are left out, or 0. A window with no end would hold them for years. */
static uint64_t future_to_leave_out(const struct source_options *options,
                                    const struct source_request *request)
{
    const struct selection *selection = &options->selection;
    bool is_open_ended = selection->since_ns && !selection->until_ns;
    uint64_t future_ns = timestamp_future();

    return (is_open_ended || request->without_future) && selection->since_ns < future_ns ? future_ns
                                                                                         : 0;
}

/* One reading of all the sources. */
struct reading {
    const struct source_options *options;
    const struct source_request *request;
    struct source_progress progress;
    struct row_set left_out; /* the ids of recordings */
    bool has_used_pipe;
};

static void reading_release(struct reading *reading)
{
    row_set_release(&reading->left_out);
}

static bool read_files(struct reading *reading, struct loaded_sources *loaded, struct error *error)
{
    const struct source_options *options = reading->options;
    const struct source_request *request = reading->request;
    CLEANUP(source_job_release) struct source_job job;
    const struct source *last_source;

    if (!source_job_start(&job, options, request, reading->progress, &loaded->gaps, error)) {
        return false;
    }
    loaded->has_read_output = request->output && source_list_has_file(&job.list, request->output);
    job.future_ns = future_to_leave_out(options, request);
    job.left_out = &reading->left_out;
    for (size_t i = 0; i < job.list.sources.count; i++) {
        reading->has_used_pipe |= job.list.sources.items[i].descriptor >= 0;
    }
    if (!distinct_choose_sources(&job, error) ||
        !sum_sources(&job, &loaded->profile, &last_source, error) ||
        !future_warn(&job.future, FUTURE_LEFT_OUT, &loaded->warnings, error)) {
        return false;
    }
    size_t recordings = profile_count(loaded->profile, TABLE_RECORDINGS);
    uint64_t detail = request->tables_if_single &
                      ~schema_with_prerequisites(request->needs.tables, PROFILE_FORMAT);
    if (recordings == 1 && !job.is_single && detail & ~loaded->profile->has.tables &&
        !read_again_alone(&job, last_source, &loaded->profile, error)) {
        return false;
    }
    if (recordings > 1 && detail & loaded->profile->has.tables &&
        !drop_detail(request, &loaded->profile, error)) {
        return false;
    }
    gaps_sort(&loaded->gaps);
    if (job.undated &&
        !gaps_add(&loaded->warnings, error,
                  "warning: %zu undated recordings are left out by --since or --until; record "
                  "with -k, or collect with --recorded-at",
                  job.undated)) {
        return false;
    }
    return last_source || (job.unselected && request->may_be_empty) ||
           explain_nothing_read(&job, error);
}

/* Recordings from the future are rare, so it costs least to ask again when some turn up. */
static bool query_without_future(const struct cluster_config *config, struct query query,
                                 uint64_t future_ns, struct loaded_sources *loaded,
                                 struct error *error)
{
    struct selection bounded = *query.selection;

    if (!query_run(config, &query, &loaded->profile, &loaded->gaps, error)) {
        return false;
    }
    if (!future_ns || (bounded.until_ns && bounded.until_ns <= future_ns)) {
        return true;
    }
    struct future_recordings found = future_find(loaded->profile, future_ns);
    if (found.count == 0) {
        return true;
    }
    bounded.until_ns = future_ns;
    query.selection = &bounded;
    profile_free(TAKE(loaded->profile));
    gaps_release(&loaded->gaps);
    if (!query_run(config, &query, &loaded->profile, &loaded->gaps, error)) {
        return false;
    }
    /* A shard may have filed some under their time of arrival, and those stay. */
    found.count -= min_u64(found.count, future_find(loaded->profile, future_ns).count);
    return future_warn(&found, FUTURE_LEFT_OUT, &loaded->warnings, error);
}

static bool read_cluster(const struct reading *reading, struct loaded_sources *loaded,
                         struct error *error)
{
    const struct source_options *options = reading->options;
    const struct source_request *request = reading->request;
    CLEANUP(config_release) struct cluster_config config = {0};
    struct query query = {
        .selection = &options->selection,
        .needs = namer_needs(&options->reading.symbols, request->needs),
        .tables_if_single = request->tables_if_single,
        .left_out = &reading->left_out,
        .timeout_ns = options->timeout_ns,
    };

    if (options->paths.count) {
        return failure_usage(error, "give sources or --cluster, not both");
    }
    if (request->filter.times || request->filter.cpus) {
        return failure_usage(error, "--time and --cpu need the samples, so a recording");
    }
    if (request->for_storing) {
        query.needs.dimensions |= DIMENSION_ALL & ~(uint64_t)DIMENSION_HOST;
    }
    return config_load(options->cluster, &config, error) &&
           (!config.exposed ||
            gaps_add(&loaded->warnings, error, EXPOSED_CONFIG_WARNING, options->cluster)) &&
           query_without_future(&config, query, future_to_leave_out(options, request), loaded,
                                error);
}

static bool read_once(struct reading *reading, struct loaded_sources *loaded, struct error *error)
{
    return reading->options->cluster ? read_cluster(reading, loaded, error)
                                     : read_files(reading, loaded, error);
}

static bool leave_out_cut_copy(struct reading *reading, const struct recording_row *recording,
                               struct error *error)
{
    const uint64_t id[] = {recording->id_high, recording->id_low};

    if (reading->has_used_pipe || row_set_find(&reading->left_out, id)) {
        return failure(error,
                       "recording %016" PRIx64 "%016" PRIx64
                       " is a damaged copy of another that is given too, and would count twice; %s",
                       id[0], id[1],
                       reading->has_used_pipe ? "leave it out, or give files and no pipe"
                                              : "it cannot be taken out of its merged profile");
    }
    return row_set_upsert(&reading->left_out, id) || failure_memory(error);
}

/* Such copies are rare, so it costs least to read again when some turn up. */
static bool read_without_cut_copies(struct reading *reading, struct loaded_sources *loaded,
                                    struct error *error)
{
    size_t known;

    do {
        known = reading->left_out.count;
        if (known) {
            loaded_sources_release(loaded);
        }
        if (!read_once(reading, loaded, error)) {
            return false;
        }
        const struct recording_row *recordings = profile_rows(loaded->profile, TABLE_RECORDINGS);
        for (size_t i = 0; i < profile_count(loaded->profile, TABLE_RECORDINGS); i++) {
            if (cut_copies_has_fuller(loaded->profile, &recordings[i]) &&
                !leave_out_cut_copy(reading, &recordings[i], error)) {
                return false;
            }
        }
    } while (reading->left_out.count > known);
    return !known || gaps_add(&loaded->warnings, error,
                              "warning: left out %zu recording%s that had been cut short, since a "
                              "fuller copy is here too",
                              known, text_plural(known));
}

/* Not every output has room for a note. One that is read from its own file is among the gaps. */
static bool warn_of_stored_damage(struct loaded_sources *loaded, struct error *error)
{
    const struct recording_row *recordings = profile_rows(loaded->profile, TABLE_RECORDINGS);
    size_t count = 0;

    for (size_t i = 0; i < profile_count(loaded->profile, TABLE_RECORDINGS); i++) {
        count += recordings[i].flags & RECORDING_DAMAGED &&
                 (recordings[i].digest_high || recordings[i].digest_low);
    }
    return !count ||
           gaps_add(&loaded->warnings, error,
                    "warning: %zu of the recordings had been cut short or damaged", count);
}

static bool check_completeness(const struct source_request *request, struct loaded_sources *loaded,
                               struct error *error)
{
    struct profile *profile = loaded->profile;

    profile_set_tables(profile, profile->has.tables | schema_with_prerequisites(
                                                          request->needs.tables, PROFILE_FORMAT));

    enum table_id omitted = completeness_find_omitted(profile);
    if (omitted != TABLE_COUNT) {
        const struct recording_row *first = profile_row(profile, TABLE_RECORDINGS, 1);

        return failure(error,
                       "this needs the table of %s, and every profile was saved without it, such "
                       "as that of %s",
                       schema_of(omitted)->name, profile_text(profile, first->host));
    }
    if (request->for_storing && profile->newest_format > PROFILE_FORMAT &&
        !gaps_add(&loaded->warnings, error,
                  "warning: some sources are of format %u; what came after format %d is not copied",
                  profile->newest_format, PROFILE_FORMAT)) {
        return false;
    }
    return completeness_describe(profile, INCOMPLETE_BY_OMISSION, &loaded->gaps, error);
}

bool sources_read(const struct source_options *options, const struct source_request *request,
                  struct source_progress progress, struct loaded_sources *loaded,
                  struct error *error)
{
    CLEANUP(reading_release)
    struct reading reading = {options, request, progress, .left_out = row_set_empty(2, 2)};

    if (!selection_validate(&options->selection, error) ||
        !read_without_cut_copies(&reading, loaded, error) ||
        !namer_name_profile(&options->reading.symbols, loaded->profile, request->needs.tables,
                            &loaded->warnings, error)) {
        return false;
    }
    struct future_recordings included = future_find(loaded->profile, timestamp_future());
    return future_warn(&included, FUTURE_INCLUDED, &loaded->warnings, error) &&
           warn_of_stored_damage(loaded, error) && check_completeness(request, loaded, error);
}

void loaded_sources_release(struct loaded_sources *loaded)
{
    profile_free(TAKE(loaded->profile));
    gaps_release(&loaded->gaps);
    gaps_release(&loaded->warnings);
}
