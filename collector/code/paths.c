#include "collector/code/paths.h"

bool paths_set_has(const struct block_set *set, const struct basic_block *block)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->blocks[i] == block) {
            return true;
        }
    }
    return false;
}

static bool add_block(struct block_set *set, const struct basic_block *block)
{
    if (paths_set_has(set, block)) {
        return true;
    }
    if (set->count == PATHS_BLOCK_LIMIT) {
        return false;
    }
    set->blocks[set->count++] = block;
    return true;
}

static bool add_block_at(const struct function *function, uint64_t address, struct block_set *set)
{
    const struct instruction *instruction = function_instruction_at(function, address);

    return instruction && add_block(set, function_block_of(function, instruction));
}

static bool add_successors(const struct function *function, const struct basic_block *block,
                           struct block_set *set)
{
    const struct instruction *last = &function->instructions.items[block->end - 1];
    bool known = last->flow != FLOW_STOP && last->flow != FLOW_INDIRECT_JUMP;

    if (known && last->flow != FLOW_JUMP) {
        known = add_block_at(function, last->address + last->size, set);
    }
    if (last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH) {
        known &= add_block_at(function, last->target, set);
    }
    return known;
}

bool paths_add_neighbours(const struct function *function, const struct basic_block *block,
                          enum path_direction direction, struct block_set *set)
{
    if (direction == PATH_FORWARD) {
        return add_successors(function, block, set);
    }
    bool known = block->first_edge < block->end_edge &&
                 function->instructions.items[block->first].address != function->entry;
    for (size_t i = block->first_edge; i < block->end_edge; i++) {
        known &= add_block(set, &function->blocks.items[function->edges.items[i].from]);
    }
    return known;
}

/* Lists, nearest first, what can be reached without passing `barrier`. False if that is not all. */
static bool explore(const struct function *function, const struct basic_block *from,
                    enum path_direction direction, const struct basic_block *barrier,
                    struct block_set *reached)
{
    reached->count = 0;
    bool closed = paths_add_neighbours(function, from, direction, reached);

    for (size_t i = 0; i < reached->count && (closed || !barrier); i++) {
        if (reached->blocks[i] != barrier) {
            closed &= paths_add_neighbours(function, reached->blocks[i], direction, reached);
        }
    }
    return closed;
}

const struct basic_block *paths_next_certain(const struct function *function,
                                             const struct basic_block *from,
                                             enum path_direction direction,
                                             struct block_set *between)
{
    struct block_set candidates;
    struct block_set reached;

    between->count = 0;
    (void)explore(function, from, direction, NULL, &candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        const struct basic_block *candidate = candidates.blocks[i];

        if (candidate == from || !explore(function, from, direction, candidate, &reached)) {
            continue;
        }
        for (size_t j = 0; j < reached.count; j++) {
            if (reached.blocks[j] != candidate) {
                between->blocks[between->count++] = reached.blocks[j];
            }
        }
        return candidate;
    }
    return NULL;
}

static bool may_write_beside(const struct function *function, const struct instruction *read,
                             const struct instruction *other)
{
    const struct register_sum *at = &other->memory.address;

    (void)function;
    if (other->flow == FLOW_CALL || other->memory.atomic) {
        return true;
    }
    return other->memory.writes && at->base == read->memory.address.base &&
           at->in_image == read->memory.address.in_image;
}

typedef bool path_barrier(const struct function *function, const struct instruction *start,
                          const struct instruction *other);

/*
 * Whether a path with no barrier on it leads round to `start`, or else to a return if that counts.
 */
static bool finds_open_path(const struct function *function, const struct instruction *start,
                            path_barrier *is_barrier, bool counts_return)
{
    const struct basic_block *block = function_block_of(function, start);
    const struct instruction *next = start + 1;
    struct block_set reached = {0};

    for (size_t visited = 0;; visited++) {
        const struct instruction *end = function->instructions.items + block->end;

        while (next < end && next != start && !is_barrier(function, start, next)) {
            next++;
        }
        if (next == end ? counts_return && end[-1].flow == FLOW_STOP : next == start) {
            return true;
        }
        if (next == end) {
            (void)add_successors(function, block, &reached);
        }
        if (visited == reached.count) {
            return false;
        }
        block = reached.blocks[visited];
        next = function->instructions.items + block->first;
    }
}

bool paths_may_skip_writes(const struct function *function, const struct instruction *read)
{
    return finds_open_path(function, read, may_write_beside, true);
}

static bool changes_result(const struct function *function, const struct instruction *start,
                           const struct instruction *other)
{
    register_set lost = other->flow == FLOW_CALL ? function->architecture->lost_in_calls : 0;

    return (other->written | lost) & register_bit(start->data[0]);
}

bool paths_repeat_with_result(const struct function *function, const struct instruction *start)
{
    return finds_open_path(function, start, changes_result, false);
}
