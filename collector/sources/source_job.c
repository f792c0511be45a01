#include "collector/sources/source_job.h"

#include "collector/late_names/namer.h"
#include "collector/metrics/stat_text.h"
#include "collector/symbols/recording_folder.h"
#include "common/profile/older_services.h"
#include "common/util/parallel.h"

struct source_reading {
    struct source_job *job;
    profile_consumer *take_profile;
    stored_consumer *take_stored;
    void *context;
    size_t threads_per_recording;
};

/* How far the reading of one source has come. */
struct progress_share {
    struct source_job *job;
    double done;
};

static void set_progress(void *context, double fraction)
{
    struct progress_share *share = context;
    struct source_job *job = share->job;

    if (!job->progress.report) {
        return;
    }
    pthread_mutex_lock(&job->lock);
    if (fraction > share->done) {
        job->sources_done += fraction - share->done;
        share->done = fraction;
    }
    job->progress.report(job->progress.context,
                         job->sources_done / (double)job->list.sources.count);
    pthread_mutex_unlock(&job->lock);
}

static bool check_kinds(const struct source_job *job, struct error *error)
{
    const struct source_request *request = job->request;
    const struct recording_stamp *stamp = request->stamp;
    bool stamps = stamp && (stamp->host || stamp->labels.count || stamp->recorded_at_ns);

    for (size_t i = 0; i < job->list.sources.count; i++) {
        const struct source *source = &job->list.sources.items[i];

        if (source->kind != SOURCE_RECORDING && (request->filter.times || request->filter.cpus)) {
            return failure_usage(error, "%s: --time and --cpu need the samples, so a recording",
                                 source->path);
        }
        if (source->kind == SOURCE_PROFILE && stamps) {
            return failure_usage(error,
                                 "%s: a profile's host, labels and time were set when it was "
                                 "collected; collect its recording again to change them",
                                 source->path);
        }
    }
    return true;
}

struct profile_scope source_job_scope(const struct source_options *options,
                                      const struct source_request *request)
{
    struct profile_scope scope = {request->needs, .services = options->selection.services};

    scope.needs.dimensions |= request->for_storing ? DIMENSION_SERVICE : 0;
    return scope;
}

bool source_job_start(struct source_job *job, const struct source_options *options,
                      const struct source_request *request, struct source_progress progress,
                      struct gaps *gaps, struct error *error)
{
    const char *default_path = "perf.data";
    string_list paths = options->paths.count ? options->paths : (string_list){&default_path, 1, 1};
    const struct source_search search = {
        .with_counts = request->needs.tables & TABLE_BIT(TABLE_COUNTS),
        .profile_limit_bytes =
            request->profile_limit_bytes ? request->profile_limit_bytes : PROFILE_FILE_LIMIT_BYTES,
    };

    *job = (struct source_job){
        .options = options,
        .request = request,
        .gaps = gaps,
        .scope = source_job_scope(options, request),
        .progress = progress,
        .thread_count = reading_thread_count(&options->reading),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .claims = ROW_SET_OF(struct recording_claim, digest_high),
    };
    return source_list_find(&paths, search, &job->list, gaps, error) && check_kinds(job, error) &&
           collector_new(&options->reading.symbols, &job->collector, error);
}

void source_job_release(struct source_job *job)
{
    source_list_release(&job->list);
    collector_free(job->collector);
    row_set_release(&job->claims);
}

bool source_job_skip(struct source_job *job, struct error *error)
{
    struct error cause = *error;

    if (cause.kind != ERROR_FAILED && cause.kind != ERROR_TOO_NEW) {
        return false;
    }
    pthread_mutex_lock(&job->lock);
    bool added = gaps_add(job->gaps, error, "%s", cause.message);
    pthread_mutex_unlock(&job->lock);
    return added;
}

bool source_job_selects(struct source_job *job, const struct profile *profile, row_id recording)
{
    const struct selection *selection = &job->options->selection;
    const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, recording);

    if (selection_takes(selection, profile, recording)) {
        return true;
    }
    pthread_mutex_lock(&job->lock);
    job->unselected++;
    job->undated += row->start_ns == 0 && !selection_takes_time(selection, 0);
    pthread_mutex_unlock(&job->lock);
    return false;
}

bool source_job_leaves_out_future(struct source_job *job, const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);

    if (!job->future_ns || future_find(profile, job->future_ns).count < count) {
        return false;
    }
    pthread_mutex_lock(&job->lock);
    job->unselected += count;
    for (size_t i = 0; i < count; i++) {
        future_add(&job->future, profile, &recordings[i]);
    }
    pthread_mutex_unlock(&job->lock);
    return true;
}

/* Copies of a recording give one profile, so whichever comes first may supply it. */
static bool claim(struct source_job *job, const struct source *source, uint64_t id_high,
                  uint64_t id_low, bool *granted, struct error *error)
{
    pthread_mutex_lock(&job->lock);
    struct recording_claim *held = row_set_upsert(&job->claims, (uint64_t[]){id_high, id_low});
    *granted = held && !held->source && !source_job_leaves_out(job, id_high, id_low);
    if (*granted) {
        held->source = source;
    }
    pthread_mutex_unlock(&job->lock);
    return held || failure_memory(error);
}

static struct profile_scope scope_for(const struct source_job *job, const struct source *source)
{
    const struct source_request *request = job->request;
    struct profile_scope scope = job->scope;

    /* If it turns out to be the only recording, a pipe cannot be read again. */
    if (job->is_single || source->descriptor >= 0) {
        scope.needs.tables |= request->tables_if_single;
    }
    if (request->for_storing && source->kind == SOURCE_PROFILE) {
        scope.needs.dimensions = DIMENSION_ALL;
    }
    scope.needs.tables |= TABLE_BIT(TABLE_BINARIES);
    if (source->kind == SOURCE_PROFILE) {
        scope.needs = namer_needs(&job->options->reading.symbols, scope.needs);
    }
    return scope;
}

static struct profile_needs needs_for(const struct source_job *job, const struct source *source)
{
    const struct profile_scope scope = scope_for(job, source);

    return scope_input_needs(&scope);
}

bool source_job_decode(const struct source *source, const struct profile_scope *scope,
                       struct profile **profile, struct error *error)
{
    struct profile_file file;

    return source_as_file(source, &file, error) &&
           (profile_file_read(&file, scope, profile, error) ||
            failure_within(error, "%s", source->path));
}

static bool read_profile(const struct source_reading *run, const struct source *source,
                         struct profile **profile, struct error *error)
{
    CLEANUP(buffer_release) struct buffer storage = {0};
    const struct buffer *bytes;

    if (!run->take_stored) {
        const struct profile_scope scope = scope_for(run->job, source);

        return source_job_decode(source, &scope, profile, error);
    }
    if (!source_contents(source, &storage, &bytes, error)) {
        return false;
    }
    run->take_stored(run->context, source, bytes);
    return true;
}

static bool read_counts(struct source_job *job, const struct source *source,
                        struct profile **profile, struct error *error)
{
    CLEANUP(buffer_release) struct buffer storage = {0};
    const struct buffer *text;
    bool granted;

    if (!source_contents(source, &storage, &text, error) ||
        !stat_text_collect(source->path, text->bytes, text->size, job->request->stamp,
                           needs_for(job, source), profile, error)) {
        return false;
    }
    const struct recording_row *row = profile_row(*profile, TABLE_RECORDINGS, 1);
    if (!claim(job, source, row->id_high, row->id_low, &granted, error)) {
        return false;
    }
    if (!granted) {
        profile_free(TAKE(*profile));
    }
    return true;
}

static void recording_close_at(struct recording **recording)
{
    recording_close(*recording);
}

/* It tells a recording from the others, and names some of the files that are kept beside it. */
static bool needs_id(const struct source_job *job, const struct source *source)
{
    return job->list.sources.count > 1 || job->request->for_storing ||
           access(recording_folder_of(source->path).text, F_OK) == 0;
}

static bool read_recording(const struct source_reading *run, const struct source *source,
                           struct progress_share *share, struct profile **profile,
                           struct error *error)
{
    struct source_job *job = run->job;
    const struct source_request *request = job->request;
    CLEANUP(recording_close_at) struct recording *recording = NULL;
    struct collect_options options = {
        .needs = needs_for(job, source),
        .stamp = request->stamp ? *request->stamp : (struct recording_stamp){0},
        .filter = request->filter,
        .thread_count = run->threads_per_recording,
        .inlined_frames = request->inlined_frames,
        .hists = request->hists,
        .skip_source_lines = request->skip_source_lines,
        .only_lines_above_cutoff = request->cutoff_if_single && job->is_single &&
                                   !(needs_for(job, source).dimensions & DIMENSION_SERVICE),
        .on_progress = set_progress,
        .progress_context = share,
    };
    const struct recording_origin origin = {
        .name = source->path,
        .descriptor = source->descriptor,
        .head = source->head.bytes,
        .head_size = source->head.size,
        .needs_no_id = !needs_id(job, source),
        .thread_count = run->threads_per_recording,
    };
    bool granted;

    if (!recording_open_from(&origin, &recording, error)) {
        return false;
    }
    const struct recording_info *info = recording_info(recording);
    if (!claim(job, source, info->id_high, info->id_low, &granted, error)) {
        return false;
    }
    if (granted && !collect_recording(job->collector, recording, &options, profile, error)) {
        return false;
    }
    if (granted && info->damage && selection_takes(&job->options->selection, *profile, 1)) {
        error_set(error, ERROR_FAILED, "%s: %s", source->path, info->damage);
        return source_job_skip(job, error);
    }
    return true;
}

static bool read_any(const struct source_reading *run, const struct source *source,
                     struct progress_share *share, struct profile **profile, struct error *error)
{
    if (source->kind == SOURCE_PROFILE) {
        return read_profile(run, source, profile, error);
    }
    if (source->kind == SOURCE_COUNTS ? !read_counts(run->job, source, profile, error)
                                      : !read_recording(run, source, share, profile, error)) {
        return false;
    }
    if (*profile && (!source_job_selects(run->job, *profile, 1) ||
                     source_job_leaves_out_future(run->job, *profile))) {
        profile_free(TAKE(*profile));
    }
    const struct profile_scope scope = scope_for(run->job, source);
    if (*profile && run->job->request->for_storing && !profile_seal(*profile, error)) {
        return false;
    }
    return !*profile || scope.services.count == 0 ||
           (older_services_add_unsampled(*profile, error) && scope_apply(&scope, profile, error));
}

static bool read_source(void *context, size_t worker, size_t index, struct error *error)
{
    const struct source_reading *run = context;
    const struct source *source = &run->job->list.sources.items[index];
    struct progress_share share = {.job = run->job};
    AUTO_PROFILE struct profile *profile = NULL;
    bool read = source->skipped || read_any(run, source, &share, &profile, error);

    set_progress(&share, 1);
    if (!read) {
        return source_job_skip(run->job, error);
    }
    return !profile || run->take_profile(run->context, worker, source, &profile, error);
}

bool source_job_run(struct source_job *job, profile_consumer *take_profile,
                    stored_consumer *take_stored, void *context, struct error *error)
{
    size_t count = job->list.sources.count;
    size_t wanted = 0;

    for (size_t i = 0; i < count; i++) {
        wanted += !job->list.sources.items[i].skipped;
    }
    size_t side_by_side = max_u64(min_u64(wanted, job->thread_count), 1);
    struct source_reading run = {job, take_profile, take_stored, context,
                                 job->thread_count / side_by_side};

    job->sources_done = 0;
    return parallel_run(side_by_side, count, read_source, &run, error);
}
