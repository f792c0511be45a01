#include "aggregator/server/lanes.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "aggregator/server/recovery.h"
#include "common/util/parallel.h"

enum {
    LANE_THREAD_LIMIT = 4,
    JOBS_PER_TRANSACTION = 16
};

struct job_queue {
    struct job *first;
    struct job *last;
    size_t count;
};

struct lane {
    struct job_queue waiting;
    pthread_cond_t changed;
    size_t thread_count;
};

struct lane_thread {
    struct lanes *lanes;
    enum lane_id lane;
    struct lane_worker worker;
    pthread_t thread;
    bool is_running;
};

struct lanes {
    pthread_mutex_t lock;
    struct lane lanes[LANE_COUNT];
    struct job_queue finished;
    bool halted;
    int finished_signal;
    struct lane_thread threads[LANE_COUNT * LANE_THREAD_LIMIT];
    size_t thread_count;
};

_Static_assert((size_t)LANE_COUNT *LANE_THREAD_LIMIT < SHARD_WORKER_LIMIT,
               "a repair must know every worker, and the archiver");

static void enqueue(struct job_queue *queue, struct job *job)
{
    job->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->count++;
}

static struct job *dequeue(struct job_queue *queue)
{
    struct job *job = queue->first;

    queue->first = job->next;
    queue->last = queue->first ? queue->last : NULL;
    queue->count--;
    return job;
}

/* Waits for work. An uploader takes its share of the queue, so that one sync serves many. */
static struct job *take_jobs(struct lanes *lanes, enum lane_id id)
{
    struct lane *lane = &lanes->lanes[id];
    struct job_queue taken = {0};

    (void)pthread_mutex_lock(&lanes->lock);
    while (!lanes->halted && !lane->waiting.first) {
        (void)pthread_cond_wait(&lane->changed, &lanes->lock);
    }
    size_t share = lane->waiting.count / lane->thread_count + 1;
    size_t wanted = id == LANE_UPLOADS ? min_u64(share, JOBS_PER_TRANSACTION) : 1;
    while (!lanes->halted && lane->waiting.first && taken.count < wanted) {
        enqueue(&taken, dequeue(&lane->waiting));
    }
    (void)pthread_mutex_unlock(&lanes->lock);
    return taken.first;
}

static void hand_back(struct lanes *lanes, struct job *first)
{
    (void)pthread_mutex_lock(&lanes->lock);
    while (first) {
        struct job *job = first;

        first = job->next;
        enqueue(&lanes->finished, job);
    }
    (void)pthread_mutex_unlock(&lanes->lock);
    (void)eventfd_write(lanes->finished_signal, 1);
}

static void run_with_store(struct lane_worker *worker, struct job *first)
{
    AUTO_LOAN struct store_loan loan = {0};
    struct error error;

    if (recovery_take_loan(worker->state, &worker->store, &loan, &error)) {
        jobs_run(worker, first);
        return;
    }
    for (struct job *job = first; job; job = job->next) {
        job_decline(job, OUTCOME_PASSING, "%s", error.message);
    }
}

static void *work(void *argument)
{
    struct lane_thread *self = argument;

    for (struct job *jobs; (jobs = take_jobs(self->lanes, self->lane));) {
        run_with_store(&self->worker, jobs);
        hand_back(self->lanes, jobs);
    }
    return NULL;
}

static size_t threads_for(enum lane_id lane)
{
    size_t per_cpu = min_u64(max_u64(parallel_cpu_count(), 2), LANE_THREAD_LIMIT);

    if (lane == LANE_ADMIN) {
        return 1;
    }
    return lane == LANE_UPLOADS ? per_cpu : 2;
}

static bool start_thread(struct lanes *lanes, enum lane_id lane, struct shard_state *state,
                         struct error *error)
{
    struct lane_thread *thread = &lanes->threads[lanes->thread_count++];

    *thread = (struct lane_thread){.lanes = lanes, .lane = lane, .worker.state = state};
    if (!recovery_open_worker_store(state, &thread->worker.store, error)) {
        return false;
    }
    errno = pthread_create(&thread->thread, NULL, work, thread);
    thread->is_running = errno == 0;
    return thread->is_running || failure_errno(error, "cannot start a thread");
}

bool lanes_start(struct shard_state *state, struct lanes **lanes, struct error *error)
{
    struct lanes *started = malloc(sizeof(*started));

    if (!started) {
        return failure_memory(error);
    }
    *started = (struct lanes){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .finished_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    bool works = started->finished_signal >= 0 || failure_errno(error, "cannot make an eventfd");
    for (enum lane_id id = 0; id < LANE_COUNT; id++) {
        started->lanes[id] =
            (struct lane){.changed = PTHREAD_COND_INITIALIZER, .thread_count = threads_for(id)};
        for (size_t i = 0; works && i < started->lanes[id].thread_count; i++) {
            works = start_thread(started, id, state, error);
        }
    }
    if (!works) {
        recovery_forget_workers(state);
        lanes_free(started);
        return false;
    }
    *lanes = started;
    return true;
}

void lanes_submit(struct lanes *lanes, struct job *job)
{
    struct lane *lane = &lanes->lanes[job->spec->lane];

    (void)pthread_mutex_lock(&lanes->lock);
    enqueue(&lane->waiting, job);
    (void)pthread_cond_signal(&lane->changed);
    (void)pthread_mutex_unlock(&lanes->lock);
}

int lanes_descriptor(const struct lanes *lanes)
{
    return lanes->finished_signal;
}

struct job *lanes_collect(struct lanes *lanes)
{
    eventfd_t signals;

    (void)eventfd_read(lanes->finished_signal, &signals);
    (void)pthread_mutex_lock(&lanes->lock);
    struct job *first = lanes->finished.first;
    lanes->finished = (struct job_queue){0};
    (void)pthread_mutex_unlock(&lanes->lock);
    return first;
}

void lanes_halt(struct lanes *lanes)
{
    (void)pthread_mutex_lock(&lanes->lock);
    lanes->halted = true;
    for (enum lane_id id = 0; id < LANE_COUNT; id++) {
        (void)pthread_cond_broadcast(&lanes->lanes[id].changed);
    }
    (void)pthread_mutex_unlock(&lanes->lock);
    for (size_t i = 0; i < lanes->thread_count; i++) {
        if (lanes->threads[i].is_running) {
            (void)pthread_join(lanes->threads[i].thread, NULL);
            lanes->threads[i].is_running = false;
        }
    }
}

void lanes_free(struct lanes *lanes)
{
    if (!lanes) {
        return;
    }
    lanes_halt(lanes);
    for (size_t i = 0; i < lanes->thread_count; i++) {
        store_close(&lanes->threads[i].worker.store);
    }
    close_descriptor_at(&lanes->finished_signal);
    free(lanes);
}
