/* The second pass over a recording's samples: keeps those that touch a contended block. */
#ifndef COLLECTOR_SHARING_GATHER_H
#define COLLECTOR_SHARING_GATHER_H

#include "collector/collect/stacks.h"
#include "collector/sharing/touches.h"

/* A thread, as it came to an access. */
struct actor {
    struct callers callers;
    uint64_t pid; /* both zero-extended */
    uint64_t tid;
    space_id space;
    /* Values */
    const char *name; /* its final one, or NULL */
    uint64_t name_time_ns;
};

/* What many touches have in common. */
struct sample_context {
    uint32_t actor; /* its index in `actors` */
    uint32_t cpu;
    int32_t cpu_node;
    enum sampler sampler;
};

/* Starts zeroed, and owns everything. */
struct gathered {
    struct touch_store *store;
    size_t partition_count;
    uint64_t touch_count;
    struct row_set actors;           /* sorted, so their indexes do not depend on the workers */
    struct sample_context *settings; /* by touch.setting */
};

MUST_CHECK bool gather_touches(struct collection *collection, struct gathered *gathered,
                               struct error *error);
void gathered_release(struct gathered *gathered);

#endif
