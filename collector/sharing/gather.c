#include "collector/sharing/gather.h"

#include <string.h>

#include "collector/perfdata/address_sieve.h"
#include "collector/sharing/counted_lines.h"
#include "collector/sharing/inferred.h"
#include "collector/sharing/tasks.h"
#include "common/util/parallel.h"
#include "common/util/row_set_sort.h"

enum {
    PARTITION_LIMIT = 509,
    CACHED_BLOCKS = 8192, /* more than this do not stay in the cache */
};

struct seen_context {
    uint64_t pid_and_tid;
    uint64_t cpu_and_sampler;
    space_id space;
    uint64_t cgroup;
    struct callers callers; /* these two are in the key only with stacks or registers */
    uint64_t task;
    const char *name;
    uint64_t name_time_ns;
};

struct gatherer {
    alignas(64) struct gather *gather;
    struct worker *worker;
    struct sample_reader *reader;
    struct row_set contexts;
    struct row_set counted;
    struct inferrer inferrer;
    uint32_t number;
    uint32_t chunk;
    uint64_t time_ns; /* of the last sample that was kept from that chunk */
    uint64_t kept_count;
};

struct gather {
    struct collection *collection;
    struct gathered *gathered;
    struct row_set numbers;     /* struct block_number */
    struct address_sieve sieve; /* turns most other samples away without a lookup */
    bool has_blocks_in_objects; /* whose addresses are not those of their samples */
    bool infers;
    struct gatherer gatherers[WORKER_LIMIT];
};

static void gather_release(struct gather *gather)
{
    for (size_t i = 0; i < gather->collection->worker_count; i++) {
        sample_reader_free(gather->gatherers[i].reader);
        row_set_release(&gather->gatherers[i].contexts);
        row_set_release(&gather->gatherers[i].counted);
        inferrer_release(&gather->gatherers[i].inferrer);
    }
    row_set_release(&gather->numbers);
    free(gather->sieve.bits);
}

/* Takes the collection's counted blocks over. */
static bool index_blocks(struct gather *gather, struct error *error)
{
    struct collection *collection = gather->collection;
    const struct row_set *blocks = &collection->blocks;

    gather->numbers = collection->counted_blocks;
    collection->counted_blocks = ROW_SET_OF(struct block_number, index);
    if (!counted_lines_add_blocks(&collection->workers[0], &gather->numbers, error)) {
        return false;
    }
    struct block_number *listed = row_set_extend(&gather->numbers, blocks->count);
    gather->sieve =
        address_sieve_new(gather->numbers.count, 2 * (uint64_t)collection->info->line_bytes);
    if (!listed || !gather->sieve.bits) {
        return failure_memory(error);
    }
    for (uint32_t i = 0; i < blocks->count; i++) {
        listed[i] = (struct block_number){((const struct block *)row_set_at(blocks, i))->key, i, 0};
    }
    for (size_t i = 0; i < gather->numbers.count; i++) {
        const struct block_number *block = row_set_at(&gather->numbers, i);

        address_sieve_add(&gather->sieve, block->key.address);
        gather->has_blocks_in_objects |= (block->key.address & BLOCK_IN_OBJECT) != 0;
    }
    return row_set_build_index(&gather->numbers) || failure_memory(error);
}

/* A tid can be used again by another thread of the process: the later name wins. */
static void keep_later_name(const char **name, uint64_t *time_ns, const char *other,
                            uint64_t other_time_ns)
{
    if (other_time_ns >= *time_ns) {
        *name = other;
        *time_ns = other_time_ns;
    }
}

/* Makes a sample's callers those of an access that it implies in another function. */
static void shift_callers(struct callers *callers, const struct inferred_access *access)
{
    uint64_t *addresses = callers->addresses;
    size_t moved_bytes = (CALLER_LIMIT - 1) * sizeof(*addresses);

    /* A chain of frame pointers lacks a leaf's caller, and LBR has the call itself. */
    if (access->returned_to && (addresses[0] == access->returned_to || callers->are_calls)) {
        memmove(addresses, addresses + 1, moved_bytes);
        addresses[CALLER_LIMIT - 1] = 0;
        callers->modes >>= 8;
    }
    if (access->return_address) {
        memmove(addresses + 1, addresses, moved_bytes);
        addresses[0] = access->return_address;
        callers->modes =
            (callers->modes << 8 | PERF_RECORD_MISC_USER) & ~(UINT64_MAX << 8 * CALLER_LIMIT);
    }
}

/*
 * `kept` comes with the access and its block. This adds when, and by whom, and stores it.
 * `inferred` is NULL for a hardware sample.
 */
static inline bool keep_sample(struct gatherer *gatherer, const struct sample *sample,
                               struct kept_sample *kept, const struct inferred_access *inferred,
                               struct error *error)
{
    const struct thread_state *thread = &worker_thread(gatherer->worker, sample)->state;
    const struct collection *collection = gatherer->gather->collection;
    struct seen_context key = {
        .pid_and_tid = (uint64_t)(uint32_t)sample->pid << 32 | (uint32_t)sample->tid,
        .cpu_and_sampler =
            (uint64_t)sample->cpu << 32 | collection->info->events[sample->event].sampler,
        .space = thread->space,
        .cgroup = sample->cgroup,
    };

    if (stacks_sample_has_callers(sample) &&
        !stacks_find_callers(gatherer->worker, sample, key.space, &key.callers, error)) {
        return false;
    }
    if (sample->user_registers &&
        !tasks_of_sample(gatherer->worker, sample, key.space, &key.task, error)) {
        return false;
    }
    if (inferred) {
        shift_callers(&key.callers, inferred);
    }
    struct seen_context *context = row_set_upsert(&gatherer->contexts, &key);
    if (!context || gatherer->contexts.count > UINT32_MAX / WORKER_LIMIT) {
        return failure_memory(error);
    }
    keep_later_name(&context->name, &context->name_time_ns, thread->final_comm, thread->from_ns);

    size_t index = (size_t)(context - (struct seen_context *)gatherer->contexts.words);
    /* A wild time would have its thread at work all along, so it gets its neighbour's. */
    if (sample->time_ns >= collection->times.first && sample->time_ns <= collection->times.last) {
        gatherer->time_ns = sample->time_ns;
    }
    kept->time_ns = gatherer->time_ns;
    kept->period = collection_period_of(collection, sample);
    kept->context = (uint32_t)(index * collection->worker_count + gatherer->number);
    kept->chunk = gatherer->chunk;
    gatherer->kept_count++;
    return sample_store_add(gatherer->gather->gathered->store, gatherer->number, kept, error);
}

static bool add_counted_samples(struct gather *gather, struct error *error)
{
    for (size_t i = 0; i < gather->collection->worker_count; i++) {
        const struct gatherer *gatherer = &gather->gatherers[i];

        if (!counted_lines_add_samples(gatherer->worker, &gatherer->counted, error)) {
            return false;
        }
    }
    return true;
}

/* Keeps the samples that pass the sieve, with no branch on whether they do: that is a coin toss. */
static size_t sift(struct gatherer *gatherer, const struct sample_batch *batch,
                   const struct sample **samples, struct block_key *keys)
{
    struct worker *worker = gatherer->worker;
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        uint64_t address = sample->data_address;

        if (address) {
            space_id space = worker_thread(worker, sample)->state.space;
            const struct mapping *mapping =
                block_data_mapping(worker, space, address, sample->time_ns);

            samples[count] = sample;
            keys[count] = block_key_of(worker->collection, sample->mode, space, mapping, address);
            count += address_sieve_passes(&gatherer->gather->sieve, keys[count].address);
        }
    }
    return count;
}

static bool gather_samples(void *context, const struct sample_batch *batch, struct error *error)
{
    struct gatherer *gatherer = context;
    uint64_t line_bytes = gatherer->worker->collection->info->line_bytes;
    const struct sample *samples[ROW_SET_BATCH];
    struct block_key keys[ROW_SET_BATCH];
    struct counted_kind counted[ROW_SET_BATCH];
    size_t counted_count = 0;
    size_t count = sift(gatherer, batch, samples, keys);

    if (count && gatherer->gather->numbers.count > CACHED_BLOCKS) {
        row_set_prefetch(&gatherer->gather->numbers, keys, sizeof(keys[0]) / sizeof(uint64_t),
                         count);
    }

    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = samples[i];
        const struct block_number *block = row_set_find(&gatherer->gather->numbers, &keys[i]);

        if (block && block->counted_lines) {
            counted[counted_count++] = counted_lines_kind_of(block, sample, line_bytes);
        } else if (block) {
            struct kept_sample kept = {
                .address = sample->data_address,
                .physical_address = sample->physical_address,
                .data_src = sample->data_src,
                .ip = sample->ip,
                .weight = (uint32_t)min_u64(sample->weight, UINT32_MAX),
                .block = block->index,
            };

            if (!keep_sample(gatherer, sample, &kept, NULL, error)) {
                return false;
            }
        }
    }
    return counted_lines_count(&gatherer->counted, counted, counted_count, error);
}

static bool gather_stall(struct gatherer *gatherer, const struct sample *sample,
                         struct error *error)
{
    space_id space = worker_thread(gatherer->worker, sample)->state.space;
    struct inferred_accesses accesses;

    if (!inferrer_find_accesses(&gatherer->inferrer, sample, space, &accesses, error)) {
        return false;
    }
    for (size_t i = 0; i < accesses.count; i++) {
        const struct inferred_access *access = &accesses.items[i];
        const struct block_number *block = row_set_find(&gatherer->gather->numbers, &access->block);

        if (!block) {
            continue;
        }
        struct kept_sample kept = {
            .address = access->address,
            .inferred = access->operand,
            .ip = access->ip,
            .inference = (uint8_t)access->inference,
            .block = block->index,
        };
        if (!keep_sample(gatherer, sample, &kept, access, error)) {
            return false;
        }
    }
    return true;
}

static bool gather_stalls(void *context, const struct sample_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (!gather_stall(context, batch->samples[i], error)) {
            return false;
        }
    }
    return true;
}

static bool gather_chunk(void *context, size_t worker, size_t chunk, struct error *error)
{
    struct gatherer *gatherer = &((struct gather *)context)->gatherers[worker];
    uint64_t filtered = 0;

    gatherer->chunk = (uint32_t)chunk;
    gatherer->time_ns = gatherer->gather->collection->times.first;

    return worker_visit_chunk(gatherer->worker, gatherer->reader, chunk,
                              gatherer->gather->infers ? gather_stalls : gather_samples, gatherer,
                              &filtered, error) &&
           (!gatherer->gather->infers || inferrer_end_chunk(&gatherer->inferrer, error));
}

static bool add_context(struct gather *gather, const struct seen_context *seen,
                        struct sample_context *context)
{
    struct row_set *actors = &gather->gathered->actors;
    struct actor key = {
        .callers = seen->callers,
        .task = seen->task,
        .pid = seen->pid_and_tid >> 32,
        .tid = (uint32_t)seen->pid_and_tid,
        .space = seen->space,
        .cgroup = seen->cgroup,
    };
    struct actor *actor = row_set_upsert(actors, &key);

    if (!actor) {
        return false;
    }
    keep_later_name(&actor->name, &actor->name_time_ns, seen->name, seen->name_time_ns);
    context->actor = (uint32_t)row_set_index_of(actors, actor);
    context->cpu = (uint32_t)(seen->cpu_and_sampler >> 32);
    context->cpu_node = recording_node_of_cpu(gather->collection->recording, context->cpu);
    context->sampler = (enum sampler)(uint32_t)seen->cpu_and_sampler;
    return true;
}

/* Makes one table of the contexts that the workers numbered each for itself. */
static bool unite_contexts(struct gather *gather, struct error *error)
{
    struct gathered *gathered = gather->gathered;
    size_t worker_count = gather->collection->worker_count;
    size_t slot_count = 0;

    for (size_t i = 0; i < worker_count; i++) {
        gathered->kept_count += gather->gatherers[i].kept_count;
        slot_count = max_u64(slot_count, gather->gatherers[i].contexts.count * worker_count);
    }
    gathered->actors = ROW_SET_OF(struct actor, name);
    gathered->contexts = array_new(slot_count, sizeof(*gathered->contexts));

    bool done = gathered->contexts != NULL;
    for (size_t slot = 0; done && slot < slot_count; slot++) {
        const struct row_set *seen = &gather->gatherers[slot % worker_count].contexts;

        done =
            slot / worker_count >= seen->count ||
            add_context(gather, row_set_at(seen, slot / worker_count), &gathered->contexts[slot]);
    }
    uint32_t *new_index = array_new(gathered->actors.count, sizeof(*new_index));
    done =
        done && new_index && row_set_sort(&gathered->actors, 0, gathered->actors.count, new_index);
    for (size_t slot = 0; done && slot < slot_count; slot++) {
        gathered->contexts[slot].actor = new_index[gathered->contexts[slot].actor];
    }
    free(new_index);
    return done || failure_memory(error);
}

static bool start_gatherers(struct gather *gather, struct error *error)
{
    struct collection *collection = gather->collection;
    unsigned extras = stacks_reader_extras(collection->info);

    gather->infers = inferred_is_wanted(collection);
    extras |= collection->info->sample_types & PERF_SAMPLE_REGS_USER ? SAMPLE_REGISTERS : 0U;

    for (size_t i = 0; i < collection->worker_count; i++) {
        struct gatherer *gatherer = &gather->gatherers[i];

        gatherer->gather = gather;
        gatherer->worker = &collection->workers[i];
        gatherer->number = (uint32_t)i;
        gatherer->counted = counted_lines_no_samples();
        gatherer->contexts = extras ? ROW_SET_OF(struct seen_context, name)
                                    : ROW_SET_OF(struct seen_context, callers);
        inferrer_init(&gatherer->inferrer, gatherer->worker);
        if (!sample_reader_new(collection->recording, extras, &gatherer->reader, error)) {
            return false;
        }
        if (!gather->infers && !gather->has_blocks_in_objects) {
            sample_reader_use_sieve(gatherer->reader, &gather->sieve);
        }
    }
    return true;
}

bool gather_blocks(struct collection *collection, struct gathered *gathered, struct error *error)
{
    CLEANUP(gather_release) struct gather gather = {.collection = collection, .gathered = gathered};
    size_t chunk_count = recording_chunk_count(collection->recording);

    /* Odd, so that blocks at a regular stride spread out. */
    gathered->partition_count = min_u64(chunk_count, PARTITION_LIMIT) | 1;
    return index_blocks(&gather, error) &&
           sample_store_new(collection->worker_count, gathered->partition_count, &gathered->store,
                            error) &&
           start_gatherers(&gather, error) &&
           parallel_run(collection->worker_count, chunk_count, gather_chunk, &gather, error) &&
           add_counted_samples(&gather, error) && unite_contexts(&gather, error);
}

void gathered_release(struct gathered *gathered)
{
    sample_store_free(gathered->store);
    row_set_release(&gathered->actors);
    free(gathered->contexts);
}
