#include "collector/sources/sources.h"

#include <inttypes.h>

#include "collector/late_names/namer.h"
#include "collector/sources/cut_copies.h"
#include "collector/sources/distinct.h"
#include "collector/sources/large_fleet.h"
#include "collector/sources/no_match.h"
#include "common/cluster/config.h"
#include "common/cluster/query.h"
#include "common/profile/codec.h"
#include "common/profile/completeness.h"
#include "common/profile/schema.h"
#include "common/profile/service_selection.h"
#include "common/profile/services.h"
#include "common/profile/sum.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

struct worker_sums {
    struct profile_sums sums;
    _Atomic(const struct source *) last_source;
};

static void worker_sums_release(struct worker_sums *workers)
{
    profile_sums_release(&workers->sums);
}

static bool add_to_sum(void *context, size_t worker, const struct source *source,
                       struct profile **profile, struct error *error)
{
    struct worker_sums *workers = context;

    if (profile_count(*profile, TABLE_RECORDINGS) > 0 || !workers->last_source) {
        workers->last_source = source;
    }
    return profile_sum_add(&workers->sums.of_worker[worker], profile, error) ||
           failure_within(error, "%s", source->path);
}

/* `last_source` is one that gave something, or NULL if none did. */
static bool sum_sources(struct source_job *job, struct profile **profile,
                        const struct source **last_source, struct error *error)
{
    CLEANUP(worker_sums_release) struct worker_sums workers = {0};

    profile_sums_init(&workers.sums, scope_result_needs(&job->scope), job->thread_count);
    if (!source_job_run(job, add_to_sum, NULL, &workers, error)) {
        return false;
    }
    *last_source = workers.last_source;
    return profile_sums_take(&workers.sums, profile, error);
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
static bool drop_detail(const struct source_job *job, struct profile **profile, struct error *error)
{
    AUTO_PROFILE struct profile *detailed = TAKE(*profile);
    struct profile_needs kept = {scope_result_needs(&job->scope).tables | TABLE_BIT(TABLE_BINARIES),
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
    bool has_no_match; /* there may be recordings of that time, but none of that name */
};

static bool selects_by_name(const struct selection *selection)
{
    return selection->hosts.count + selection->labels.count + selection->services.count > 0;
}

static void reading_release(struct reading *reading)
{
    row_set_release(&reading->left_out);
}

/* `gave_something` is whether any source did. */
static bool read_into_memory(struct source_job *job, struct loaded_sources *loaded,
                             bool *gave_something, struct error *error)
{
    const struct source_request *request = job->request;
    const struct source *last_source;

    if (!sum_sources(job, &loaded->profile, &last_source, error)) {
        return false;
    }
    size_t recordings = profile_count(loaded->profile, TABLE_RECORDINGS);
    uint64_t detail = request->tables_if_single &
                      ~schema_with_prerequisites(request->needs.tables, PROFILE_FORMAT);

    *gave_something = last_source != NULL;
    if (recordings == 1 && !job->is_single && detail & ~loaded->profile->has.tables) {
        return read_again_alone(job, last_source, &loaded->profile, error);
    }
    return recordings <= 1 || !(detail & loaded->profile->has.tables) ||
           drop_detail(job, &loaded->profile, error);
}

static bool read_files(struct reading *reading, struct loaded_sources *loaded, struct error *error)
{
    const struct source_options *options = reading->options;
    const struct source_request *request = reading->request;
    CLEANUP(source_job_release) struct source_job job;
    bool gave_something = true;

    if (!source_job_start(&job, options, request, reading->progress, &loaded->gaps, error)) {
        return false;
    }
    loaded->has_read_output = request->output && source_list_has_file(&job.list, request->output);
    job.future_ns = future_to_leave_out(options, request);
    job.left_out = &reading->left_out;
    for (size_t i = 0; i < job.list.sources.count; i++) {
        reading->has_used_pipe |= job.list.sources.items[i].descriptor >= 0;
    }
    /* Whoever collects keys may read again, which a pipe does not allow. */
    bool must_be_whole = reading->has_used_pipe && request->leading && request->leading->keys;
    if (!distinct_choose_sources(&job, error) ||
        (!must_be_whole && !large_fleet_read_files(&job, loaded, error)) ||
        (!loaded->profile && !read_into_memory(&job, loaded, &gave_something, error)) ||
        !future_warn(&job.future, FUTURE_LEFT_OUT, &loaded->warnings, error)) {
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
    bool had_any = job.unselected > 0 || job.claims.count > 0;
    reading->has_no_match = had_any && !job.future.count && selects_by_name(&options->selection) &&
                            profile_count(loaded->profile, TABLE_RECORDINGS) == 0;
    return gave_something || reading->has_no_match || (job.unselected && request->may_be_empty) ||
           explain_nothing_read(&job, error);
}

static void drop_rows(struct loaded_sources *loaded)
{
    profile_free(TAKE(loaded->profile));
    parts_free(TAKE(loaded->parts));
    loaded->is_large = false;
}

struct cluster_reading {
    const struct reading *reading;
    struct loaded_sources *loaded;
};

static bool read_shards(void *context, struct cluster_fleet *cluster, struct error *error)
{
    const struct cluster_reading *run = context;
    const struct source_request *request = run->reading->request;
    const struct symbol_options *symbols = &run->reading->options->reading.symbols;
    const struct fleet fleet = cluster_fleet_as_fleet(cluster);
    struct profile_scope scope = source_job_scope(run->reading->options, request);
    AUTO_SERVICE_LIST struct service_list services = {0};
    bool is_single = cluster->owned.count == 1;

    drop_rows(run->loaded);
    scope.needs.dimensions |= request->for_storing ? DIMENSION_ALL & ~(uint64_t)DIMENSION_HOST : 0;
    if (cluster->owned.count > 1 && scope.needs.tables & ~schema_tables_of_recordings() &&
        cluster_fleet_takes_scopes(cluster) &&
        !cluster_fleet_list_services(cluster, &scope.services, &services, error)) {
        return false;
    }
    if (service_list_is_large(&services)) {
        return large_fleet_read(&fleet, request, symbols, &scope, run->loaded, error);
    }
    scope.needs.tables |= is_single ? request->tables_if_single : 0;
    scope.needs = namer_needs(symbols, scope.needs);
    if (!fleet_read(&fleet, &scope, &run->loaded->profile, error)) {
        return false;
    }
    /* The selected services were in just one of the recordings. */
    if (is_single || profile_count(run->loaded->profile, TABLE_RECORDINGS) != 1 ||
        !(request->tables_if_single & ~run->loaded->profile->has.tables)) {
        return true;
    }
    drop_rows(run->loaded);
    scope.needs.tables |= request->tables_if_single;
    scope.needs = namer_needs(symbols, scope.needs);
    return fleet_read(&fleet, &scope, &run->loaded->profile, error);
}

/* Recordings from the future are rare, so it costs least to ask again when some turn up. */
static bool query_without_future(const struct cluster_config *config, struct query query,
                                 const struct reading *reading, struct loaded_sources *loaded,
                                 struct error *error)
{
    struct cluster_reading run = {reading, loaded};
    uint64_t future_ns = future_to_leave_out(reading->options, reading->request);
    struct selection bounded = *query.selection;

    if (!query_run(config, &query, read_shards, &run, &loaded->gaps, error)) {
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
    gaps_release(&loaded->gaps);
    if (!query_run(config, &query, read_shards, &run, &loaded->gaps, error)) {
        return false;
    }
    /* A shard may have filed some under their time of arrival, and those stay. */
    found.count -= min_u64(found.count, future_find(loaded->profile, future_ns).count);
    return future_warn(&found, FUTURE_LEFT_OUT, &loaded->warnings, error);
}

static bool read_cluster(struct reading *reading, struct loaded_sources *loaded,
                         struct error *error)
{
    const struct source_options *options = reading->options;
    const struct source_request *request = reading->request;
    CLEANUP(config_release) struct cluster_config config = {0};
    struct query query = {
        .selection = &options->selection,
        .left_out = &reading->left_out,
        .timeout_ns = options->timeout_ns,
        .thread_count = reading_thread_count(&options->reading),
    };

    if (options->paths.count) {
        return failure_usage(error, "give sources or --cluster, not both");
    }
    if (request->filter.times || request->filter.cpus) {
        return failure_usage(error, "--time and --cpu need the samples, so a recording");
    }
    if (!config_load(options->cluster, &config, error) ||
        (config.exposed &&
         !gaps_add(&loaded->warnings, error, EXPOSED_CONFIG_WARNING, options->cluster)) ||
        !query_without_future(&config, query, reading, loaded, error)) {
        return false;
    }
    /* What is wanted may be on a shard that is down. */
    reading->has_no_match = selects_by_name(&options->selection) && loaded->gaps.lines.count == 0 &&
                            profile_count(loaded->profile, TABLE_RECORDINGS) == 0;
    return true;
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
    uint64_t wanted =
        (loaded->profile->has_only_leading ? request->leading->needs : request->needs).tables;

    profile_set_tables(profile,
                       profile->has.tables | schema_with_prerequisites(wanted, PROFILE_FORMAT));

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

/* A second look at that time, for its names. It sets the error. */
static void explain_no_match(const struct reading *first, struct error *error)
{
    const struct selection *selection = &first->options->selection;
    const struct source_request request = {
        .needs = {TABLE_BIT(TABLE_SERVICES), DIMENSION_SERVICE},
        .may_be_empty = true,
    };
    struct source_options options = *first->options;
    CLEANUP(reading_release)
    struct reading again = {&options, &request, .left_out = row_set_empty(2, 2)};
    CLEANUP(loaded_sources_release) struct loaded_sources listed = {0};

    options.selection = (struct selection){selection->since_ns, .until_ns = selection->until_ns};
    bool is_listed = !first->has_used_pipe && read_once(&again, &listed, error);
    if (is_listed && profile_count(listed.profile, TABLE_RECORDINGS) > 0) {
        (void)no_match_explain(selection, listed.profile, error);
    } else if (is_listed || first->has_used_pipe || error->kind != ERROR_NO_MEMORY) {
        error_set(error, ERROR_FAILED, "the selection takes none of the recordings%s",
                  is_listed ? ": none is of that time" : "");
    }
}

/* Scripts know an empty report and status 0 from a cluster that has no such host or label. */
static bool tell_of_no_match(const struct reading *reading, struct loaded_sources *loaded,
                             struct error *error)
{
    const struct source_options *options = reading->options;

    explain_no_match(reading, error);

    const struct error cause = *error;
    return options->cluster && options->selection.services.count == 0 &&
           cause.kind == ERROR_FAILED &&
           gaps_add(&loaded->warnings, error, "warning: %s", cause.message);
}

static bool finish_rows(const struct reading *reading, struct loaded_sources *loaded,
                        struct error *error)
{
    const struct source_request *request = reading->request;

    if (reading->has_no_match && !request->may_be_empty &&
        !tell_of_no_match(reading, loaded, error)) {
        return false;
    }
    return (loaded->is_large ||
            namer_name_profile(&reading->options->reading.symbols, loaded->profile,
                               request->needs.tables, &loaded->warnings, error)) &&
           (!request->for_storing || large_fleet_divide(loaded, error)) &&
           (loaded->profile->has_only_leading ||
            large_fleet_note_findings(request->leading, loaded->profile, error)) &&
           (reading->options->selection.services.count == 0 ||
            service_selection_restate(loaded->profile, error));
}

bool sources_read(const struct source_options *options, const struct source_request *request,
                  struct source_progress progress, struct loaded_sources *loaded,
                  struct error *error)
{
    CLEANUP(reading_release)
    struct reading reading = {options, request, progress, .left_out = row_set_empty(2, 2)};

    if (!selection_validate(&options->selection, error) ||
        !read_without_cut_copies(&reading, loaded, error) ||
        !finish_rows(&reading, loaded, error)) {
        return false;
    }
    struct future_recordings included = future_find(loaded->profile, timestamp_future());
    return future_warn(&included, FUTURE_INCLUDED, &loaded->warnings, error) &&
           warn_of_stored_damage(loaded, error) && check_completeness(request, loaded, error);
}

void loaded_sources_release(struct loaded_sources *loaded)
{
    drop_rows(loaded);
    gaps_release(&loaded->gaps);
    gaps_release(&loaded->warnings);
}
