#include "common/util/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/util/basics.h"

struct crew {
    parallel_job *run;
    void *context;
    size_t job_count;
    atomic_size_t next_job;
    atomic_size_t next_worker;
    pthread_mutex_t failure_lock;
    size_t failed_job;
    struct error *error;
    cpu_set_t allowed; /* empty if unknown */
};

static void *work(void *argument)
{
    struct crew *crew = argument;
    size_t worker = atomic_fetch_add(&crew->next_worker, 1);
    struct error error;

    for (;;) {
        size_t job = atomic_fetch_add(&crew->next_job, 1);

        if (job >= crew->job_count) {
            return NULL;
        }
        if (!crew->run(crew->context, worker, job, &error)) {
            atomic_store(&crew->next_job, crew->job_count);
            pthread_mutex_lock(&crew->failure_lock);
            if (job < crew->failed_job) {
                crew->failed_job = job;
                *crew->error = error;
            }
            pthread_mutex_unlock(&crew->failure_lock);
        }
    }
}

static void *work_anywhere(void *argument)
{
    const struct crew *crew = argument;

    (void)sched_setaffinity(0, sizeof(crew->allowed), &crew->allowed);
    return work(argument);
}

/* The kernel may leave a new thread waiting behind its maker for longer than all the jobs take. */
static bool start_elsewhere(struct crew *crew, pthread_t *thread)
{
    cpu_set_t others = crew->allowed;
    int here = sched_getcpu();
    pthread_attr_t attributes;

    if (here < 0 || CPU_COUNT(&others) < 2 || pthread_attr_init(&attributes) != 0) {
        return false;
    }
    CPU_CLR((size_t)here, &others);

    bool started = pthread_attr_setaffinity_np(&attributes, sizeof(others), &others) == 0 &&
                   pthread_create(thread, &attributes, work_anywhere, crew) == 0;
    (void)pthread_attr_destroy(&attributes);
    return started;
}

bool parallel_run(size_t worker_count, size_t job_count, parallel_job *run, void *context,
                  struct error *error)
{
    struct crew crew = {
        .run = run,
        .context = context,
        .job_count = job_count,
        .failure_lock = PTHREAD_MUTEX_INITIALIZER,
        .failed_job = SIZE_MAX,
        .error = error,
    };
    pthread_t threads[PARALLEL_WORKER_LIMIT];
    size_t wanted = min_u64(min_u64(worker_count, job_count), PARALLEL_WORKER_LIMIT);
    size_t started = 0;

    if (wanted > 1) {
        (void)sched_getaffinity(0, sizeof(crew.allowed), &crew.allowed);
    }
    /* A thread that cannot start only leaves more jobs to the others. */
    while (started + 1 < wanted && (start_elsewhere(&crew, &threads[started]) ||
                                    pthread_create(&threads[started], NULL, work, &crew) == 0)) {
        started++;
    }
    work(&crew);
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
    }
    return crew.failed_job == SIZE_MAX;
}

size_t parallel_cpu_count(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        return 1;
    }
    return min_u64((uint64_t)CPU_COUNT(&allowed), PARALLEL_WORKER_LIMIT);
}
