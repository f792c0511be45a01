#include "collector/sharing/pareto.h"

/*
 * Beyond this many samples on contended lines, lines below the cut-off keep only their busiest
 * sites. Otherwise a profile, and the memory to make it, would grow with the samples.
 */
enum {
    FULL_DETAIL_TOUCHES = 1000000,
    ABRIDGED_ACCESSES = 12
};

struct pareto {
    struct usage *usage;
    bool abridged;
    row_id others_site;
    struct row_set places; /* the block's physical addresses, in order of first use */
    /* Most uses are like the one before. */
    uint64_t actor_plus_one;
    row_id thread;
    uint64_t physical_block;
    uint64_t physical;
    uint64_t memory_node;
    uint64_t quiet_object;
    row_id quiet_site;
};

static void pareto_release(struct pareto *pareto)
{
    row_set_release(&pareto->places);
}

static bool find_thread(struct pareto *pareto, const struct use *use, struct error *error)
{
    struct worker *worker = pareto->usage->worker;
    const struct actor *actor = usage_actor(pareto->usage, use);
    struct thread_row row = {
        .pid = (uint64_t)(int64_t)(int32_t)actor->pid,
        .tid = (uint64_t)(int64_t)(int32_t)actor->tid,
    };

    if (pareto->actor_plus_one == use->actor + 1) {
        return true;
    }
    pareto->actor_plus_one = use->actor + 1;
    return worker_add_thread_name(worker, actor->name, (int32_t)actor->tid, &row.name, error) &&
           profile_add_row(worker->profile, TABLE_THREADS, &row, &pareto->thread, error);
}

/* As in perf, an address that is on no node counts as none. */
static bool find_place(struct pareto *pareto, const struct use *use, struct error *error)
{
    const struct recording *recording = pareto->usage->worker->collection->recording;

    if (use->physical_block == pareto->physical_block) {
        return true;
    }
    int node = use->physical_block ? recording_node_of_memory(recording, use->physical_block) : -1;
    pareto->physical_block = use->physical_block;
    pareto->memory_node = (uint32_t)(node + 1);
    pareto->physical = 0;
    if (node < 0) {
        return true;
    }
    const void *place = row_set_upsert(&pareto->places, &use->physical_block);
    if (!place) {
        return failure_memory(error);
    }
    pareto->physical = row_set_index_of(&pareto->places, place) + 1;
    return true;
}

static bool find_others_site(struct pareto *pareto, struct instance_access_row *row,
                             struct error *error)
{
    struct profile *profile = pareto->usage->worker->profile;
    struct site_row site = {0};

    if (!pareto->others_site &&
        (!code_add_other_functions(pareto->usage->worker, &site.function, error) ||
         !profile_add_row(profile, TABLE_SITES, &site, &pareto->others_site, error))) {
        return false;
    }
    row->site = pareto->others_site;
    return true;
}

static bool find_site(struct pareto *pareto, const struct site_use *site,
                      struct instance_access_row *row, struct error *error)
{
    struct usage *usage = pareto->usage;
    const struct use *use = site->earliest;
    const struct actor *actor = usage_actor(usage, use);
    struct code *code = usage_code(usage, use, error);

    if (!code) {
        return false;
    }
    if (site->shown) {
        if (!code_need_runtime_site(usage->worker, code, use->ip, error)) {
            return false;
        }
        row->site = code->runtime_site;
        return stacks_add_callers(usage->worker, &actor->callers, actor->space, use->first_ns,
                                  &row->callers, error);
    }
    if ((!pareto->quiet_site || pareto->quiet_object != code->object_and_mode) &&
        !code_add_object_site(usage->worker, code, &pareto->quiet_site, error)) {
        return false;
    }
    pareto->quiet_object = code->object_and_mode;
    row->site = pareto->quiet_site;
    return true;
}

static bool add_site(struct pareto *pareto, const struct site_use *site, bool minor,
                     struct error *error)
{
    struct instance_access_row row = {
        .recording = THIS_RECORDING,
        .block = pareto->usage->block_number,
        .offset = site->uses->offset,
        .minor = minor,
    };

    if (minor && pareto->abridged ? !find_others_site(pareto, &row, error)
                                  : !find_site(pareto, site, &row, error)) {
        return false;
    }
    for (size_t i = 0; i < site->use_count; i++) {
        const struct use *use = &site->uses[i];

        if (!find_thread(pareto, use, error) || !find_place(pareto, use, error)) {
            return false;
        }
        row.thread = pareto->thread;
        row.cpu_node = use->cpu_node;
        row.first_cpu = use->first_cpu;
        row.memory_node = pareto->memory_node;
        row.physical = pareto->physical;
        row.cpus = use->cpus;
        row.counts = use->counts;
        if (!profile_add_row(pareto->usage->worker->profile, TABLE_INSTANCE_ACCESSES, &row, NULL,
                             error)) {
            return false;
        }
    }
    return true;
}

bool pareto_add_block(struct usage *usage, struct arena *scratch, struct error *error)
{
    CLEANUP(pareto_release)
    struct pareto pareto = {
        .usage = usage,
        .abridged =
            usage->block->below_cutoff && usage->gathered->touch_count > FULL_DETAIL_TOUCHES,
        .places = row_set_empty(1, 1),
    };
    const struct site_use *sites = usage->sites.items;
    size_t count = usage->sites.count;
    size_t row_limit = pareto.abridged ? ABRIDGED_ACCESSES : KEPT_ACCESSES_PER_BLOCK;
    const struct indexed_key *ranked = usage_rank_sites(usage, sites, count);
    bool *major = arena_alloc(scratch, count, sizeof(*major));

    if (!ranked || !major) {
        return failure_memory(error);
    }
    /* A site is kept whole or not at all, so that the figures shown for it are right. */
    for (size_t rank = 0, rows = 0; rank < count && rows < row_limit; rank++) {
        const struct site_use *site = &sites[ranked[rank].index];

        major[ranked[rank].index] = site->shown;
        rows += site->use_count;
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_site(&pareto, &sites[i], !major[i], error)) {
            return false;
        }
    }
    return true;
}
