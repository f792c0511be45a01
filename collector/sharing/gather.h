/* The second pass over a recording's samples: keeps those that touch a contended block. */
#ifndef COLLECTOR_SHARING_GATHER_H
#define COLLECTOR_SHARING_GATHER_H

#include "collector/collect/stacks.h"
#include "collector/sharing/sample_store.h"

/* A thread, and the task that it ran, as they came to an access. */
struct actor {
    struct callers callers;
    uint64_t task; /* see tasks_of_sample */
    uint64_t pid;  /* both zero-extended */
    uint64_t tid;
    space_id space;
    uint64_t cgroup;
    /* Values */
    const char *name; /* its final one, or NULL */
    uint64_t name_time_ns;
};

/* What tells those apart who may share a line. */
static inline uint64_t actor_identity(const struct actor *actor)
{
    return actor->task ? actor->task : actor->tid;
}

/* What many kept samples have in common. */
struct sample_context {
    uint32_t actor; /* its index in `actors` */
    uint32_t cpu;
    int32_t cpu_node;
    enum sampler sampler;
};

/* Starts zeroed, and owns everything. */
struct gathered {
    struct sample_store *store;
    size_t partition_count;
    uint64_t kept_count;
    struct row_set actors;           /* sorted, so their indexes do not depend on the workers */
    struct sample_context *contexts; /* by kept_sample.context */
};

MUST_CHECK bool gather_blocks(struct collection *collection, struct gathered *gathered,
                              struct error *error);
void gathered_release(struct gathered *gathered);

static inline const struct actor *gathered_actor_of(const struct gathered *gathered,
                                                    const struct kept_sample *sample)
{
    return row_set_at(&gathered->actors, gathered->contexts[sample->context].actor);
}

#endif
