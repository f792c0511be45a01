/* Merges the sources into one profile: each worker into a sum of its own, and then those. */
#include "cli/cluster/source.h"
#include "cli/sources/plan.h"
#include "cli/sources/warnings.h"
#include "common/profile/instances.h"
#include "common/util/parallel.h"

/* Surplus instances are dropped whenever they have grown by this many rows. */
enum {
    PRUNE_STEP_ROWS = 100000
};

struct partial_sum {
    struct profile *profile;
    size_t rows_when_pruned;
    const struct source *last_source;
};

struct summing {
    struct partial_sum sums[PARALLEL_WORKER_LIMIT];
};

static void summing_release(struct summing *summing)
{
    for (size_t i = 0; i < LENGTH_OF(summing->sums); i++) {
        profile_free(summing->sums[i].profile);
    }
}

static size_t instance_rows(const struct profile *profile)
{
    return profile_count(profile, TABLE_INSTANCES) +
           profile_count(profile, TABLE_DOUBLE_INSTANCES) +
           profile_count(profile, TABLE_INSTANCE_ACCESSES);
}

static bool add_to_sum(void *context, size_t worker, const struct source *source,
                       struct profile **profile, struct error *error)
{
    struct partial_sum *sum = &((struct summing *)context)->sums[worker];

    sum->last_source = source;
    if (!sum->profile) {
        sum->profile = TAKE(*profile);
        return true;
    }
    if (!profile_merge(sum->profile, *profile, error)) {
        return failure_within(error, "%s", source->path);
    }
    if (instance_rows(sum->profile) < 2 * sum->rows_when_pruned + PRUNE_STEP_ROWS) {
        return true;
    }
    bool pruned = profile_prune_instances(sum->profile, error);
    sum->rows_when_pruned = instance_rows(sum->profile);
    return pruned;
}

/* Leaves `total->profile` NULL if no source gave anything. */
static bool sum_sources(struct source_job *job, struct partial_sum *total, struct error *error)
{
    CLEANUP(summing_release) struct summing summing = {0};

    if (!source_job_run(job, add_to_sum, NULL, &summing, error)) {
        return false;
    }
    for (size_t i = 1; i < job->thread_count; i++) {
        struct partial_sum *sum = &summing.sums[i];

        if (sum->profile && !add_to_sum(&summing, 0, sum->last_source, &sum->profile, error)) {
            return false;
        }
        profile_free(TAKE(sum->profile));
    }
    struct partial_sum *first = &summing.sums[0];
    if (first->profile && !first->profile->finished && !profile_finish(first->profile, error)) {
        return false;
    }
    total->last_source = first->last_source;
    total->profile = TAKE(first->profile);
    return true;
}

/* Several sources came to one recording, which is shown in more detail. */
static bool read_again_alone(struct source_job *job, struct partial_sum *total, struct error *error)
{
    for (size_t i = 0; i < job->list.sources.count; i++) {
        job->list.sources.items[i].skipped = &job->list.sources.items[i] != total->last_source;
    }
    job->is_single = true;
    row_set_clear(&job->claims);
    profile_free(TAKE(total->profile));
    return sum_sources(job, total, error);
}

static bool explain_nothing_read(const struct source_job *job, struct error *error)
{
    const string_list *paths = &job->options->paths;
    const string_list *gaps = &job->gaps->lines;

    if (job->unselected) {
        warn_about_gaps(job->gaps);
        return failure(error, "the selection takes none of the %zu recordings", job->unselected);
    }
    if (gaps->count == 1) {
        return failure(error, "%s", gaps->items[0]);
    }
    if (gaps->count) {
        warn_about_gaps(job->gaps);
        return failure(error, "none of the sources could be read");
    }
    return failure(error, "%s: no recording or profile is there",
                   paths->count ? paths->items[0] : "perf.data");
}

static bool load_files(const struct source_options *options, const struct source_request *request,
                       struct loaded_sources *loaded, struct error *error)
{
    CLEANUP(source_job_release) struct source_job job;
    struct partial_sum total = {0};

    if (!source_job_start(&job, options, request, &loaded->gaps, error) ||
        !source_job_plan(&job, error) || !sum_sources(&job, &total, error)) {
        return false;
    }
    if (total.profile && !job.is_single && profile_count(total.profile, TABLE_RECORDINGS) == 1 &&
        request->tables_if_single & ~total.profile->has.tables &&
        !read_again_alone(&job, &total, error)) {
        return false;
    }
    gaps_sort(&loaded->gaps);
    if (job.undated) {
        command_warn("warning: %zu undated recordings are left out by --since or --until; record "
                     "with -k, or collect with --recorded-at",
                     job.undated);
    }
    loaded->profile = total.profile;
    if (loaded->profile) {
        return true;
    }
    if (!job.unselected || !request->may_be_empty) {
        return explain_nothing_read(&job, error);
    }
    loaded->profile = profile_new(request->needs);
    return loaded->profile ? profile_finish(loaded->profile, error) : failure_memory(error);
}

static bool load_cluster(const struct source_options *options, const struct source_request *request,
                         struct loaded_sources *loaded, struct error *error)
{
    struct query query = {
        .selection = &options->selection,
        .needs = request->needs,
        .tables_if_single = request->tables_if_single,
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
    if (!cluster_source_load(options->cluster, &query, &loaded->profile, &loaded->gaps, error)) {
        return false;
    }
    gaps_sort(&loaded->gaps);
    return true;
}

bool sources_load(const struct source_options *options, const struct source_request *request,
                  struct loaded_sources *loaded, struct error *error)
{
    if (!selection_validate(&options->selection, error) ||
        !(options->cluster ? load_cluster : load_files)(options, request, loaded, error)) {
        return false;
    }
    warn_about_gaps(&loaded->gaps);
    if (!options->reading.quiet) {
        warn_about_symbols(loaded->profile);
    }
    return true;
}

int loaded_sources_status(const struct loaded_sources *loaded)
{
    return loaded->gaps.lines.count ? EXIT_PARTIAL : EXIT_DONE;
}

void loaded_sources_release(struct loaded_sources *loaded)
{
    profile_free(TAKE(loaded->profile));
    gaps_release(&loaded->gaps);
}
