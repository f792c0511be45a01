#include "collector/sharing/inferred.h"

#include "collector/collect/code.h"
#include "collector/collect/recording_rows.h"

enum {
    /* A block with fewer samples in a chunk, which holds thousands, is forgotten at its end. So a
     * program that misses the cache all over its memory does not fill ours. */
    SAMPLES_IN_CHUNK = 2,
    LOWEST_ADDRESS = 4096,
};

struct known_recipe {
    uint64_t object_and_mode;
    uint64_t relative_address;
    struct stall_recipe recipe;
};

struct stalled_block {
    struct block_key key;
    uint64_t samples;
    uint64_t writes;
    uint64_t lowest_tid;
    uint64_t highest_tid;
};

bool inferred_is_wanted(const struct collection *collection)
{
    const struct recording_info *info = collection->info;
    bool has_registers = false;

    for (size_t i = 0; i < info->event_count; i++) {
        const struct recording_event *event = &info->events[i];

        if (event->sampler != SAMPLER_TIMER && event->sampler != SAMPLER_OTHER) {
            return false;
        }
        has_registers |= event->sampler == SAMPLER_TIMER && event->user_register_mask &&
                         event->sample_type & PERF_SAMPLE_REGS_USER;
    }
    return has_registers && info->has_times && collection_wants_lines(collection);
}

void inferrer_init(struct inferrer *inferrer, struct worker *worker)
{
    *inferrer = (struct inferrer){
        .worker = worker,
        .recipes = ROW_SET_OF(struct known_recipe, recipe),
        .in_chunk = ROW_SET_OF(struct stalled_block, samples),
        .blocks = ROW_SET_OF(struct stalled_block, samples),
    };
}

void inferrer_release(struct inferrer *inferrer)
{
    row_set_release(&inferrer->recipes);
    row_set_release(&inferrer->in_chunk);
    row_set_release(&inferrer->blocks);
}

/* Borrowed until the next call. NULL on failure. */
static const struct stall_recipe *find_recipe(struct inferrer *inferrer, const struct code *code,
                                              struct error *error)
{
    struct code_cache *decoded = type_cache_code(inferrer->worker->collection->types);
    const uint64_t key[] = {code->object_and_mode, code->relative_address};
    size_t before = inferrer->recipes.count;
    struct known_recipe *known = row_set_upsert(&inferrer->recipes, key);

    if (!known) {
        (void)failure_memory(error);
        return NULL;
    }
    if (inferrer->recipes.count > before &&
        !stall_recipe_at(decoded, code->location.image, code->location.address, &known->recipe,
                         error)) {
        return NULL;
    }
    return &known->recipe;
}

bool inferrer_find_access(struct inferrer *inferrer, const struct sample *sample, space_id space,
                          struct inferred_access *access, struct error *error)
{
    struct worker *worker = inferrer->worker;
    const struct recording_event *event = &worker->collection->info->events[sample->event];
    uint64_t address = 0;

    *access = (struct inferred_access){0};
    if (event->sampler != SAMPLER_TIMER) {
        return true;
    }
    /* In the kernel, the user registers are those of the system call. */
    if (sample->mode != PERF_RECORD_MISC_USER || !sample->user_registers) {
        inferrer->outcomes[sample->mode == PERF_RECORD_MISC_USER ? STALL_NO_REGISTERS
                                                                 : STALL_IN_KERNEL]++;
        return true;
    }
    const struct code *code =
        code_at(worker, sample->mode, space, sample->ip, sample->time_ns, error);
    const struct stall_recipe *recipe = code ? find_recipe(inferrer, code, error) : NULL;
    if (!recipe) {
        return false;
    }
    enum stall_obstacle obstacle =
        stall_address(recipe, sample->ip - code->location.address, event->user_register_mask,
                      sample->user_registers, &address);
    if (!obstacle && (address < LOWEST_ADDRESS || block_is_kernel_address(address))) {
        obstacle = STALL_UNMAPPED;
    }
    inferrer->outcomes[obstacle]++;
    if (obstacle) {
        return true;
    }
    const struct mapping *mapping = block_data_mapping(worker, space, address, sample->time_ns);
    *access = (struct inferred_access){
        .address = address,
        .ip = sample->ip + (uint64_t)recipe->code_distance,
        .block = block_key_of(worker->collection, sample->mode, space, mapping, address),
        .operand = {recipe->width_bytes, recipe->reads, recipe->writes},
    };
    access->block.address |= BLOCK_INFERRED;
    return true;
}

static bool add_block(struct row_set *blocks, const struct stalled_block *more, struct error *error)
{
    struct stalled_block *block = row_set_upsert(blocks, more);

    if (!block) {
        return failure_memory(error);
    }
    block->lowest_tid =
        block->samples ? min_u64(block->lowest_tid, more->lowest_tid) : more->lowest_tid;
    block->highest_tid = max_u64(block->highest_tid, more->highest_tid);
    block->samples += more->samples;
    block->writes += more->writes;
    return true;
}

static bool add_blocks(struct row_set *blocks, const struct row_set *more, struct error *error)
{
    for (size_t i = 0; i < more->count; i++) {
        const struct stalled_block *block = row_set_at(more, i);

        if (block->samples >= SAMPLES_IN_CHUNK && !add_block(blocks, block, error)) {
            return false;
        }
    }
    return true;
}

bool inferrer_note(struct inferrer *inferrer, const struct inferred_access *access, int32_t tid,
                   struct error *error)
{
    struct stalled_block block = {
        .key = access->block,
        .samples = 1,
        .writes = access->operand.writes,
        .lowest_tid = (uint32_t)tid,
        .highest_tid = (uint32_t)tid,
    };

    return add_block(&inferrer->in_chunk, &block, error);
}

bool inferrer_end_chunk(struct inferrer *inferrer, struct error *error)
{
    bool added = add_blocks(&inferrer->blocks, &inferrer->in_chunk, error);

    row_set_clear(&inferrer->in_chunk);
    return added;
}

bool inferrer_absorb(struct inferrer *inferrer, const struct inferrer *other, struct error *error)
{
    for (size_t i = 0; i < STALL_OBSTACLE_COUNT; i++) {
        inferrer->outcomes[i] += other->outcomes[i];
    }
    return add_blocks(&inferrer->blocks, &other->blocks, error);
}

bool inferrer_report(const struct inferrer *inferrer, struct block_finder *finder,
                     struct error *error)
{
    for (size_t i = 0; i < inferrer->blocks.count; i++) {
        const struct stalled_block *block = row_set_at(&inferrer->blocks, i);

        if (block->writes && block->lowest_tid != block->highest_tid &&
            !block_finder_add_inferred(finder, block->key, error)) {
            return false;
        }
    }
    for (enum stall_obstacle obstacle = STALL_USABLE + 1; obstacle < STALL_OBSTACLE_COUNT;
         obstacle++) {
        struct recording_tally tally = {TALLY_UNUSABLE, 0, stall_obstacle_text(obstacle),
                                        inferrer->outcomes[obstacle]};

        if (!recording_rows_add_tally(inferrer->worker->profile, &tally, error)) {
            return false;
        }
    }
    return true;
}
