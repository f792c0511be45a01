/*
 * Runs two workers side by side, each on a CPU of its own, for as many milliseconds as the
 * program's argument says. Built with -DPADDED, a program keeps its threads' data apart.
 */
#ifndef PINNED_H
#define PINNED_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LINE_ALIGNED __attribute__((aligned(128)))
#ifdef PADDED
#define APART LINE_ALIGNED
#else
#define APART
#endif

enum {
    WORKERS = 2,
    BATCH = 20000, /* steps in one call of a worker */
};

typedef void batch_function(int worker, void *data);

struct job {
    batch_function *batch;
    void *data;
    int worker;
    int cpu; /* counted among those that the process may use */
    double from_ms;
    double until_ms;
};

static inline double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline void pin_to(int position)
{
    cpu_set_t allowed;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && position-- == 0) {
            CPU_ZERO(&allowed);
            CPU_SET(cpu, &allowed);
            sched_setaffinity(0, sizeof(allowed), &allowed);
            return;
        }
    }
    abort();
}

static inline void *run_job(void *argument)
{
    const struct job job = *(struct job *)argument;
    const struct timespec millisecond = {0, 1000000};
    long batches = 0;

    pin_to(job.cpu);
    while (now_ms() < job.from_ms) {
        nanosleep(&millisecond, NULL);
    }
    for (; now_ms() < job.until_ms; batches++) {
        job.batch(job.worker, job.data);
    }
    printf("%ld\n", batches);
    return NULL;
}

static inline void plan_jobs(struct job *jobs, char **argv, batch_function *batch, void *data)
{
    double start = now_ms();

    for (int i = 0; i < WORKERS; i++) {
        struct job job = {batch, data, i, i, start, start + (argv[1] ? atof(argv[1]) : 300)};

        jobs[i] = job;
    }
}

static inline int run_jobs(struct job *jobs)
{
    pthread_t threads[WORKERS];

    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&threads[i], NULL, run_job, &jobs[i]) != 0) {
            return 1;
        }
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}

static inline int run_workers(char **argv, batch_function *batch, void *data)
{
    struct job jobs[WORKERS];

    plan_jobs(jobs, argv, batch, data);
    return run_jobs(jobs);
}

#endif
