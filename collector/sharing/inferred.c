#include "collector/sharing/inferred.h"

#include "collector/collect/code.h"
#include "collector/collect/recording_rows.h"

enum {
    /* In a large recording, a block with fewer samples in a chunk is forgotten at its end. So a
     * program that misses the cache all over its memory does not fill ours. */
    SAMPLES_IN_CHUNK = 2,
    LARGE_RECORDING_CHUNKS = 64,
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
    uint64_t stalled_ip; /* the highest, or 0 if all its accesses are implied */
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
    known_words_init(&inferrer->words);
}

void inferrer_release(struct inferrer *inferrer)
{
    row_set_release(&inferrer->recipes);
    arena_release(&inferrer->recipe_parts);
    known_words_release(&inferrer->words);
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
        !stall_recipe_at(decoded, code->location.image, code->location.address,
                         &inferrer->recipe_parts, &known->recipe, error)) {
        return NULL;
    }
    return &known->recipe;
}

static bool is_user_address(uint64_t address)
{
    return address >= LOWEST_ADDRESS && !block_is_kernel_address(address);
}

/* One sample, on its way to accesses. */
struct timer_sample {
    struct worker *worker;
    const struct sample *sample;
    space_id space;
    struct inferred_accesses *accesses;
    uint64_t ip; /* the sample's, and then where its function returns to */
    bool after_return;
};

static void add_access(const struct timer_sample *timer, const struct stall_access *access,
                       uint64_t address, enum inference inference)
{
    const struct sample *sample = timer->sample;
    const struct mapping *mapping =
        block_data_mapping(timer->worker, timer->space, address, sample->time_ns);
    struct inferred_access *added = &timer->accesses->items[timer->accesses->count++];

    *added = (struct inferred_access){
        .address = address,
        .returned_to = timer->after_return ? timer->ip : 0,
        .ip = timer->ip + (uint64_t)access->code_distance,
        .return_address = access->in_callee ? timer->ip + (uint64_t)access->call_distance : 0,
        .block =
            block_key_of(timer->worker->collection, sample->mode, timer->space, mapping, address),
        .operand = {access->width_bytes, access->reads, access->writes, access->atomic,
                    access->only_probes},
        .inference = inference,
    };
    added->block.address |= BLOCK_INFERRED;
}

static void add_implied(const struct timer_sample *timer, const struct stall_access *access,
                        uint64_t address)
{
    struct inferred_accesses *accesses = timer->accesses;
    uint64_t line_bytes = timer->worker->collection->info->line_bytes;

    for (size_t i = 0; i < accesses->count; i++) {
        struct inferred_access *known = &accesses->items[i];

        if (known->address == address && known->operand.width_bytes >= access->width_bytes &&
            known->operand.only_probes == access->only_probes) {
            known->operand.writes |= access->writes;
            return;
        }
    }
    if (inferred_has_stall(accesses) && (accesses->items[0].address ^ address) < line_bytes) {
        add_access(timer, access, address, INFERRED_COMPANION);
    } else if (access->writes) {
        add_access(timer, access, address, INFERRED_STORE);
    }
}

static void add_all_implied(const struct timer_sample *timer, const struct stall_recipe *recipe,
                            const struct expression_inputs *inputs)
{
    uint64_t address;

    for (size_t i = 0; i < recipe->implied_count; i++) {
        if (stall_implied_address(recipe, &recipe->implied[i], inputs, &address) &&
            is_user_address(address)) {
            add_implied(timer, &recipe->implied[i], address);
        }
    }
}

static enum stall_obstacle add_accesses(const struct timer_sample *timer,
                                        const struct stall_recipe *recipe,
                                        const struct expression_inputs *inputs)
{
    uint64_t address = 0;
    enum stall_obstacle obstacle = stall_address(recipe, inputs, &address);

    if (!obstacle && !is_user_address(address)) {
        obstacle = STALL_UNMAPPED;
    }
    if (!obstacle) {
        add_access(timer, &recipe->stalled, address, INFERRED_STALL);
    }
    add_all_implied(timer, recipe, inputs);
    return obstacle;
}

/* A loop may spend all its time in a function that it calls, and store the result itself. */
static bool add_callers_accesses(struct inferrer *inferrer, struct timer_sample timer,
                                 const struct stall_recipe *recipe, struct expression_inputs inputs,
                                 struct error *error)
{
    const struct sample *sample = timer.sample;
    struct caller_state caller;

    if (!stall_return_to(recipe, &inputs, &caller) ||
        !worker_mapping(timer.worker, timer.space, caller.address, sample->time_ns)->mapping) {
        return true;
    }
    const struct code *code =
        code_at(timer.worker, sample->mode, timer.space, caller.address, sample->time_ns, error);
    recipe = code ? find_recipe(inferrer, code, error) : NULL;
    if (!recipe) {
        return false;
    }
    timer.ip = caller.address;
    timer.after_return = true;
    inputs.load_bias = caller.address - code->location.address;
    inputs.register_mask = caller.register_mask;
    inputs.registers = caller.registers;
    if (recipe->follows_call) {
        add_all_implied(&timer, recipe, &inputs);
    }
    return true;
}

static bool learn_words(struct known_words *words, const struct timer_sample *timer,
                        const struct stall_recipe *recipe, const struct expression_inputs *inputs,
                        struct error *error)
{
    const struct sample *sample = timer->sample;
    bool has_stack =
        !expression_evaluate(recipe->nodes, recipe->stack_pointer, inputs, &words->stack_address);

    words->thread = (uint64_t)timer->space << 32 | (uint32_t)sample->tid;
    words->time_ns = sample->time_ns;
    words->stack = sample->user_registers + __builtin_popcountll(inputs->register_mask);
    words->stack_words = has_stack ? sample->user_stack_words : 0;
    return known_words_learn(words, recipe, inputs, error);
}

bool inferrer_find_accesses(struct inferrer *inferrer, const struct sample *sample, space_id space,
                            struct inferred_accesses *accesses, struct error *error)
{
    struct worker *worker = inferrer->worker;
    const struct recording_event *event = &worker->collection->info->events[sample->event];

    accesses->count = 0;
    accesses->obstacle = STALL_USABLE;
    if (event->sampler != SAMPLER_TIMER) {
        return true;
    }
    /* In the kernel, the user registers are those of the system call. */
    if (sample->mode != PERF_RECORD_MISC_USER || !sample->user_registers) {
        accesses->obstacle =
            sample->mode == PERF_RECORD_MISC_USER ? STALL_NO_REGISTERS : STALL_IN_KERNEL;
        inferrer->outcomes[accesses->obstacle]++;
        return true;
    }
    const struct code *code =
        code_at(worker, sample->mode, space, sample->ip, sample->time_ns, error);
    const struct stall_recipe *recipe = code ? find_recipe(inferrer, code, error) : NULL;
    if (!recipe) {
        return false;
    }
    const struct timer_sample timer = {worker, sample, space, accesses, sample->ip, false};
    const struct expression_inputs inputs = {
        .load_bias = sample->ip - code->location.address,
        .register_mask = event->user_register_mask,
        .registers = sample->user_registers,
        .find_word = known_words_find,
        .context = &inferrer->words,
    };
    if (!learn_words(&inferrer->words, &timer, recipe, &inputs, error)) {
        return false;
    }
    accesses->obstacle = add_accesses(&timer, recipe, &inputs);
    inferrer->outcomes[accesses->obstacle]++;
    return add_callers_accesses(inferrer, timer, recipe, inputs, error);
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
    block->stalled_ip = max_u64(block->stalled_ip, more->stalled_ip);
    block->samples += more->samples;
    block->writes += more->writes;
    return true;
}

static bool add_blocks(struct row_set *blocks, const struct row_set *more, uint64_t fewest_samples,
                       struct error *error)
{
    for (size_t i = 0; i < more->count; i++) {
        const struct stalled_block *block = row_set_at(more, i);

        if (block->samples >= fewest_samples && !add_block(blocks, block, error)) {
            return false;
        }
    }
    return true;
}

bool inferrer_note(struct inferrer *inferrer, const struct inferred_accesses *accesses, int32_t tid,
                   struct error *error)
{
    for (size_t i = 0; i < accesses->count; i++) {
        const struct inferred_access *access = &accesses->items[i];
        struct stalled_block block = {
            .key = access->block,
            .samples = access->inference != INFERRED_COMPANION,
            .writes = access->operand.writes,
            .lowest_tid = (uint32_t)tid,
            .highest_tid = (uint32_t)tid,
            .stalled_ip = access->inference == INFERRED_STALL ? access->ip : 0,
        };

        if (!add_block(&inferrer->in_chunk, &block, error)) {
            return false;
        }
    }
    return true;
}

bool inferrer_end_chunk(struct inferrer *inferrer, struct error *error)
{
    bool is_large =
        recording_chunk_count(inferrer->worker->collection->recording) > LARGE_RECORDING_CHUNKS;
    bool added =
        add_blocks(&inferrer->blocks, &inferrer->in_chunk, is_large ? SAMPLES_IN_CHUNK : 1, error);

    known_words_forget(&inferrer->words);
    row_set_clear(&inferrer->in_chunk);
    return added;
}

bool inferrer_absorb(struct inferrer *inferrer, const struct inferrer *other, struct error *error)
{
    for (size_t i = 0; i < STALL_OBSTACLE_COUNT; i++) {
        inferrer->outcomes[i] += other->outcomes[i];
    }
    return add_blocks(&inferrer->blocks, &other->blocks, 1, error);
}

static bool may_be_contended(const struct stalled_block *block)
{
    return block->stalled_ip && block->writes && block->lowest_tid != block->highest_tid;
}

/* Pooling needs all the blocks of an instruction that stalled on any contended one. */
static bool choose_blocks(const struct row_set *blocks, struct block_finder *finder,
                          struct error *error)
{
    CLEANUP(row_set_release) struct row_set sites = row_set_empty(2, 2);

    for (size_t i = 0; i < blocks->count; i++) {
        const struct stalled_block *block = row_set_at(blocks, i);
        const uint64_t site[] = {block->key.owner, block->stalled_ip};

        if (may_be_contended(block) && !row_set_upsert(&sites, site)) {
            return failure_memory(error);
        }
    }
    for (size_t i = 0; i < blocks->count; i++) {
        const struct stalled_block *block = row_set_at(blocks, i);
        const uint64_t site[] = {block->key.owner, block->stalled_ip};

        if (row_set_find(&sites, site) && !block_finder_add_inferred(finder, block->key, error)) {
            return false;
        }
    }
    return true;
}

bool inferrer_report(const struct inferrer *inferrer, struct block_finder *finder,
                     struct error *error)
{
    if (!choose_blocks(&inferrer->blocks, finder, error)) {
        return false;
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
