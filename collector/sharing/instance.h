/*
 * One contended line, or pair of lines, of the block in a `struct block_sums`, on its way to rows.
 */
#ifndef COLLECTOR_SHARING_INSTANCE_H
#define COLLECTOR_SHARING_INSTANCE_H

#include "collector/sharing/block_sums.h"
#include "collector/sharing/line_naming.h"

struct instance {
    struct block_sums *sums;
    struct worker *worker;
    enum line_span span;
    uint64_t half; /* 0 for a pair */
    const struct extent *extent;
    uint64_t start; /* its offset in the block */
    uint64_t bytes;
    uint64_t address;    /* at run time, where it was first accessed */
    struct arena *names; /* borrowed scratch */

    const struct site_sum *sites;
    size_t site_count;
    const struct indexed_key *ranked; /* the sites, busiest first */
    size_t named_count;               /* how many of those keep their code and get a name */

    /* From instance_locate */
    const struct mapping *mapping;
    struct location data; /* of its start; with no object unless it is static */
    bool data_is_writable;

    /* From instance_judge */
    uint64_t thread_count;
    enum judgement judgement;

    /* From instance_identify */
    struct line_naming naming;
    bool keeps_sites;          /* for naming later */
    struct line_site_row kept; /* what all those rows have */

    row_id line;
};

static inline const struct site_sum *instance_ranked_site(const struct instance *instance,
                                                          size_t rank)
{
    return &instance->sites[instance->ranked[rank].index];
}

static inline uint64_t instance_offset_of(const struct instance *instance,
                                          const struct site_sum *site)
{
    return site->offset - instance->start;
}

static inline enum table_id instance_table(const struct instance *instance, enum table_id single)
{
    return line_span_table(single, instance->span);
}

static inline bool instance_wants(const struct instance *instance, enum table_id single)
{
    return profile_has(instance->worker->profile, instance_table(instance, single));
}

static inline bool instance_is_shared(const struct instance *instance)
{
    return line_naming_is_shared(instance->judgement);
}

static inline space_id instance_data_space(const struct instance *instance)
{
    const struct kept_sample *first = instance->extent->first;

    return block_is_kernel_address(first->address)
               ? KERNEL_SPACE
               : gathered_actor_of(instance->sums->gathered, first)->space;
}

/* The program that first accessed it, or NULL. */
static inline const struct mapped_object *instance_process(const struct instance *instance)
{
    const struct kept_sample *first = instance->extent->first;

    return machine_program_of(instance->worker->collection->machine,
                              gathered_actor_of(instance->sums->gathered, first)->space,
                              first->time_ns);
}

/* The steps, in order. */

/* instance_naming.c: finds the map and the object file that hold it. */
MUST_CHECK bool instance_locate(struct instance *instance, struct error *error);

/* instance_judge.c. `by_offset` is scratch that the caller keeps between instances. */
MUST_CHECK bool instance_judge(struct instance *instance, struct row_set *by_offset,
                               struct error *error);

/*
 * instance_naming.c: fills the key of its line's row, and `crowded_instances`. `objects` is
 * scratch, with room for TYPED_OBJECT_LIMIT.
 */
MUST_CHECK bool instance_identify(struct instance *instance, struct typed_object *objects,
                                  struct line_row *line, struct error *error);

/* instance_naming.c and pairs.c: each adds the rows of its table for `instance->line`. */
MUST_CHECK bool instance_add_accesses(const struct instance *instance, struct error *error);
MUST_CHECK bool instance_add_pairs(struct instance *instance, struct error *error);

#endif
