/* One thread's share of a collection: its profile, and caches in front of the machine. */
#ifndef COLLECTOR_COLLECT_WORKER_H
#define COLLECTOR_COLLECT_WORKER_H

#include <linux/perf_event.h>
#include <stdalign.h>

#include "collector/collect/cache.h"
#include "collector/collect/collection.h"

enum {
    MAPPING_CACHE_WAYS = 4
};

struct cached_thread {
    int32_t pid;
    int32_t tid;
    struct thread_state state;
    string_id comm;    /* 0 until it is asked for */
    string_id service; /* likewise; in `cgroup` */
    uint64_t cgroup;
};

struct cached_mapping {
    const struct mapping *mapping;
    uint64_t to_relative; /* added to an address, gives the map-relative one */
};

/* Maps of one space. */
struct mapping_set {
    space_id space;
    uint64_t starts[MAPPING_CACHE_WAYS];
    uint64_t sizes[MAPPING_CACHE_WAYS];
    struct cached_mapping ways[MAPPING_CACHE_WAYS];
};

struct object_texts {
    string_id name; /* both 0 until they are asked for */
    string_id path;
};

struct cached_function {
    const struct symbol *symbol;
    uint64_t object_and_mode;
    row_id function;
};

struct known_service {
    space_id space;
    uint64_t cgroup;
    /* Values */
    string_id name;
};

struct worker {
    alignas(64) struct collection *collection; /* no false sharing between workers, of all places */
    struct profile *profile;                   /* owned */
    row_id *events;                            /* owned: the row of each event of the recording */
    struct row_set codes;                      /* struct code */
    struct arena code_details;
    struct object_texts *object_texts; /* owned: by the object's index */
    struct cache functions;            /* struct cached_function */
    struct row_set services;           /* struct known_service */
    struct cache threads;              /* struct cached_thread */
    struct cache mappings;             /* struct mapping_set */
    struct cached_mapping unmapped;
    unsigned evictions;
};

/* Starts the worker's profile with the recording's and the events' keys. */
MUST_CHECK bool worker_init(struct worker *worker, struct collection *collection,
                            struct error *error);
void worker_release(struct worker *worker);
void worker_keep_only_profile(struct worker *worker);

/* Borrowed until the next call. */
static inline struct cached_thread *worker_thread(struct worker *worker,
                                                  const struct sample *sample)
{
    struct cached_thread *thread =
        cache_slot(&worker->threads, (uint32_t)sample->tid, sizeof(*thread));

    if (thread->tid != sample->tid || thread->pid != sample->pid ||
        sample->time_ns < thread->state.from_ns || sample->time_ns >= thread->state.until_ns) {
        thread = cache_miss(&worker->threads, (uint32_t)sample->tid, sizeof(*thread));
        *thread = (struct cached_thread){
            .pid = sample->pid,
            .tid = sample->tid,
            .state = machine_thread_at(worker->collection->machine, sample->pid, sample->tid,
                                       sample->time_ns),
        };
    }
    return thread;
}

/* Adds a thread's name to the worker's profile; NULL stands for perf's ":TID". */
MUST_CHECK bool worker_add_thread_name(struct worker *worker, const char *comm, int32_t tid,
                                       string_id *id, struct error *error);

/* Adds the name of the service that a process belongs to while it is in that cgroup. */
MUST_CHECK bool worker_add_service(struct worker *worker, space_id space, uint64_t cgroup,
                                   string_id *id, struct error *error);

/* Fills `thread->service` for one of the thread's samples. */
MUST_CHECK static inline bool worker_need_service(struct worker *worker,
                                                  struct cached_thread *thread,
                                                  const struct sample *sample, struct error *error)
{
    if (thread->service && thread->cgroup == sample->cgroup) {
        return true;
    }
    thread->cgroup = sample->cgroup;
    return worker_add_service(worker, thread->state.space, sample->cgroup, &thread->service, error);
}

/* Whether rows have their service in their key. */
static inline bool worker_keeps_services(const struct worker *worker)
{
    return worker->profile->has.dimensions & DIMENSION_SERVICE;
}

const struct cached_mapping *worker_load_mapping(struct worker *worker, uint64_t key,
                                                 space_id space, uint64_t address,
                                                 uint64_t time_ns);

static inline uint64_t worker_mapping_key(space_id space, uint64_t address)
{
    return space * 0x632be5ab ^ address >> 30;
}

/* With thousands of threads, starts to fetch what the caches hold for these samples. */
void worker_prefetch(struct worker *worker, const struct sample_batch *batch);

/* Never NULL, though its `mapping` may be. Borrowed until the next call. */
static inline const struct cached_mapping *worker_mapping(struct worker *worker, space_id space,
                                                          uint64_t address, uint64_t time_ns)
{
    uint64_t key = worker_mapping_key(space, address);
    const struct mapping_set *set = cache_slot(&worker->mappings, key, sizeof(*set));
    unsigned matches = 0;

    /* Which way matches is unpredictable, so find it without branching. */
#pragma GCC unroll 4
    for (unsigned way = MAPPING_CACHE_WAYS; way-- > 0;) {
        matches += matches + (address - set->starts[way] < set->sizes[way]);
    }
    for (; matches && set->space == space; matches &= matches - 1) {
        const struct cached_mapping *found = &set->ways[__builtin_ctz(matches)];

        if (time_ns >= found->mapping->from_ns && time_ns < found->mapping->until_ns) {
            return found;
        }
    }
    return worker_load_mapping(worker, key, space, address, time_ns);
}

/* As in perf, the mode alone says where an address is looked up; guests have no maps. */
static inline const struct cached_mapping *worker_mapping_in_mode(struct worker *worker,
                                                                  uint8_t mode, space_id space,
                                                                  uint64_t address,
                                                                  uint64_t time_ns)
{
    if (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER) {
        return &worker->unmapped;
    }
    /* The two modes come in no order, so a branch would often be mispredicted. */
    _Static_assert(KERNEL_SPACE == 0, "the product gives the kernel's space");
    return worker_mapping(worker, space * (mode == PERF_RECORD_MISC_USER), address, time_ns);
}

/* As filter_visit_chunk with the collection's filter, and counts the chunk as a step done. */
MUST_CHECK bool worker_visit_chunk(struct worker *worker, struct sample_reader *reader,
                                   size_t chunk, batch_visitor *visit, void *context,
                                   uint64_t *filtered, struct error *error);

#endif
