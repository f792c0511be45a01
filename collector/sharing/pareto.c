#include "collector/sharing/pareto.h"

/*
 * Beyond this many samples on contended lines, lines below the cut-off keep only their busiest
 * sites. Otherwise a profile, and the memory to make it, would grow with the samples.
 */
enum {
    FULL_DETAIL_SAMPLES = 1000000,
    ABRIDGED_ACCESSES = 12
};

struct pareto_writer {
    struct block_sums *sums;
    bool abridged;
    row_id others_site;
    struct row_set places; /* the block's physical addresses, in order of first use */
    /* Most sums are like the one before. */
    uint64_t actor_plus_one;
    row_id thread;
    uint64_t physical_block;
    uint64_t physical;
    uint64_t memory_node;
    uint64_t quiet_object;
    row_id quiet_site;
};

static void pareto_release(struct pareto_writer *pareto)
{
    row_set_release(&pareto->places);
}

static bool find_thread(struct pareto_writer *pareto, const struct site_thread_sum *sum,
                        struct error *error)
{
    struct worker *worker = pareto->sums->worker;
    const struct actor *actor = block_sums_actor(pareto->sums, sum);
    struct thread_row row = {
        .pid = (uint64_t)(int64_t)(int32_t)actor->pid,
        .tid = (uint64_t)(int64_t)(int32_t)actor->tid,
    };

    if (pareto->actor_plus_one == sum->actor + 1) {
        return true;
    }
    pareto->actor_plus_one = sum->actor + 1;
    return worker_add_thread_name(worker, actor->name, (int32_t)actor->tid, &row.name, error) &&
           profile_add_row(worker->profile, TABLE_THREADS, &row, &pareto->thread, error);
}

/* As in perf, an address that is on no node counts as none. */
static bool find_place(struct pareto_writer *pareto, const struct site_thread_sum *sum,
                       struct error *error)
{
    const struct recording *recording = pareto->sums->worker->collection->recording;

    if (sum->physical_block == pareto->physical_block) {
        return true;
    }
    int node = sum->physical_block ? recording_node_of_memory(recording, sum->physical_block) : -1;
    pareto->physical_block = sum->physical_block;
    pareto->memory_node = (uint32_t)(node + 1);
    pareto->physical = 0;
    if (node < 0) {
        return true;
    }
    const void *place = row_set_upsert(&pareto->places, &sum->physical_block);
    if (!place) {
        return failure_memory(error);
    }
    pareto->physical = row_set_index_of(&pareto->places, place) + 1;
    return true;
}

static bool find_others_site(struct pareto_writer *pareto, struct instance_access_row *row,
                             struct error *error)
{
    struct profile *profile = pareto->sums->worker->profile;
    struct site_row site = {0};

    if (!pareto->others_site &&
        (!code_add_other_functions(pareto->sums->worker, &site.function, error) ||
         !profile_add_row(profile, TABLE_SITES, &site, &pareto->others_site, error))) {
        return false;
    }
    row->site = pareto->others_site;
    return true;
}

static bool find_site(struct pareto_writer *pareto, const struct site_sum *site,
                      struct instance_access_row *row, struct error *error)
{
    struct block_sums *sums = pareto->sums;
    const struct site_thread_sum *sum = site->earliest;
    const struct actor *actor = block_sums_actor(sums, sum);
    struct code *code = block_sums_code(sums, sum, error);

    if (!code) {
        return false;
    }
    if (site->shown) {
        if (!code_need_runtime_site(sums->worker, code, sum->ip, error)) {
            return false;
        }
        row->site = code->details->runtime_site;
        return stacks_add_callers(sums->worker, &actor->callers, actor->space, sum->first_ns,
                                  &row->callers, error);
    }
    if ((!pareto->quiet_site || pareto->quiet_object != code->object_and_mode) &&
        !code_add_object_site(sums->worker, code, &pareto->quiet_site, error)) {
        return false;
    }
    pareto->quiet_object = code->object_and_mode;
    row->site = pareto->quiet_site;
    return true;
}

static bool add_site(struct pareto_writer *pareto, const struct site_sum *site, bool minor,
                     struct error *error)
{
    struct instance_access_row row = {
        .recording = THIS_RECORDING,
        .block = pareto->sums->block_number,
        .offset = site->offset,
        .minor = minor,
    };

    if (minor && pareto->abridged ? !find_others_site(pareto, &row, error)
                                  : !find_site(pareto, site, &row, error)) {
        return false;
    }
    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *sum = &site->by_thread[i];

        if (!find_thread(pareto, sum, error) || !find_place(pareto, sum, error)) {
            return false;
        }
        row.thread = pareto->thread;
        row.cpu_node = sum->cpu_node;
        row.first_cpu = sum->first_cpu;
        row.memory_node = pareto->memory_node;
        row.physical = pareto->physical;
        row.cpus = sum->cpus;
        row.counts = sum->counts;
        if (!profile_add_row(pareto->sums->worker->profile, TABLE_INSTANCE_ACCESSES, &row, NULL,
                             error)) {
            return false;
        }
    }
    return true;
}

bool pareto_add_block(struct block_sums *sums, struct arena *scratch, struct error *error)
{
    CLEANUP(pareto_release)
    struct pareto_writer pareto = {
        .sums = sums,
        .abridged = sums->block->below_cutoff && sums->gathered->kept_count > FULL_DETAIL_SAMPLES,
        .places = row_set_empty(1, 1),
    };
    const struct site_sum *sites = sums->sites.items;
    size_t count = sums->sites.count;
    size_t row_limit = pareto.abridged ? ABRIDGED_ACCESSES : KEPT_ACCESSES_PER_BLOCK;
    const struct indexed_key *ranked = block_sums_rank_sites(sums, sites, count);
    bool *major = arena_alloc(scratch, count, sizeof(*major));

    if (!ranked || !major) {
        return failure_memory(error);
    }
    /* A site is kept whole or not at all, so that the figures shown for it are right. */
    for (size_t rank = 0, rows = 0; rank < count && rows < row_limit; rank++) {
        const struct site_sum *site = &sites[ranked[rank].index];

        major[ranked[rank].index] = site->shown;
        rows += site->by_thread_count;
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_site(&pareto, &sites[i], !major[i], error)) {
            return false;
        }
    }
    return true;
}
