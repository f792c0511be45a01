#include "aggregator/server/job.h"

void job_decline(struct job *job, enum outcome outcome, const char *format, ...)
{
    va_list arguments;

    job->outcome = outcome;
    buffer_release(&job->reply);
    va_start(arguments, format);
    buffer_vprintf(&job->reply, format, arguments);
    va_end(arguments);
}

static void fail_job(struct job *job, const struct error *error)
{
    job_decline(job, wire_outcome_of_error(error), "%s", error->message);
}

static void prepare_job(struct lane_worker *worker, struct job *job)
{
    const struct operation_spec *spec = job->spec;
    struct error error;

    job->outcome = OUTCOME_DONE;
    if (spec->request_type) {
        job->request =
            wire_unpack(spec->request_type, job->body.bytes, job->body.size, &job->arena, &error);
    }
    buffer_release(&job->body);
    if (spec->request_type && !job->request) {
        meter_add(worker->state, METER_MALFORMED, 1);
        fail_job(job, &error);
    } else if (spec->prepare && !spec->prepare(worker, job, &error)) {
        fail_job(job, &error);
    }
}

static bool run_in_transaction(struct lane_worker *worker, struct job *first, struct error *error)
{
    bool ran = true;

    if (!store_begin_writing(&worker->store, error)) {
        return false;
    }
    for (struct job *job = first; ran && job; job = job->next) {
        ran = job->outcome != OUTCOME_DONE || job->spec->run(worker, job, error);
    }
    return store_end(&worker->store, ran, error);
}

/*
 * An outcome reached inside a transaction may rest on another job's uncommitted row, so a failure
 * makes them all passing. Those that were reached before it stand.
 */
static void run_together(struct lane_worker *worker, struct job *first)
{
    struct error error;

    if (run_in_transaction(worker, first, &error)) {
        return;
    }
    state_set_failure(worker->state, FAILURE_OF_UPLOAD, &error);
    for (struct job *job = first; job; job = job->next) {
        if (job->is_prepared) {
            job_decline(job, OUTCOME_PASSING, "%s", error.message);
        }
    }
}

void jobs_run(struct lane_worker *worker, struct job *first)
{
    bool share_transaction = first->spec->lane == LANE_UPLOADS;
    struct error error;

    for (struct job *job = first; job; job = job->next) {
        prepare_job(worker, job);
        job->is_prepared = job->outcome == OUTCOME_DONE;
        if (job->is_prepared && !share_transaction && !job->spec->run(worker, job, &error)) {
            fail_job(job, &error);
        }
    }
    if (share_transaction) {
        run_together(worker, first);
    }
    for (struct job *job = first; job; job = job->next) {
        if (job->spec->report) {
            job->spec->report(worker, job);
        }
        if (job->outcome != OUTCOME_DONE) {
            bool is_routine = job->outcome == OUTCOME_DRAINING || job->outcome == OUTCOME_STALE;

            state_log(worker->state, is_routine ? LOG_DETAIL : LOG_WARNING, "%s from %s: %s",
                      job->spec->name, job->caller, buffer_text(&job->reply));
        }
        job->request = NULL;
        arena_release(&job->arena);
    }
}

void job_release(struct job *job)
{
    buffer_release(&job->body);
    buffer_release(&job->reply);
    arena_release(&job->arena);
    upload_info_release(&job->info);
}
