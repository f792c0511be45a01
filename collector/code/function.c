#include "collector/code/function.h"
#include "common/util/row_set.h"

#include <assert.h>

enum {
    /* Jumps through tables times their targets. Past it, the targets count as hidden. */
    TABLE_EDGE_LIMIT = 1 << 16,
    FEWEST_TABLE_ENTRIES = 3,
};

enum mark {
    MARK_LEADER = 1,
    MARK_TABLE_TARGET = 2,
};

static int compare_to_instruction(const void *address, const void *instruction)
{
    return compare_u64(*(const uint64_t *)address,
                       ((const struct instruction *)instruction)->address);
}

const struct instruction *function_instruction_at(const struct function *function, uint64_t address)
{
    if (!function->instructions.count) {
        return NULL;
    }
    return bsearch(&address, function->instructions.items, function->instructions.count,
                   sizeof(struct instruction), compare_to_instruction);
}

static size_t index_of(const struct function *function, const struct instruction *instruction)
{
    return (size_t)(instruction - function->instructions.items);
}

const struct basic_block *function_block_of(const struct function *function,
                                            const struct instruction *instruction)
{
    size_t index = index_of(function, instruction);
    size_t low = 0;
    size_t high = function->blocks.count;

    assert(index < function->instructions.count && high > 0);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        *(function->blocks.items[middle].first <= index ? &low : &high) = middle;
    }
    return &function->blocks.items[low];
}

void function_free(struct function *function)
{
    if (function) {
        free(function->instructions.items);
        free(function->blocks.items);
        free(function->edges.items);
        free(function);
    }
}

static bool mark(const struct function *function, uint8_t *marks, uint64_t address, uint8_t bits)
{
    const struct instruction *instruction = function_instruction_at(function, address);

    if (instruction) {
        marks[index_of(function, instruction)] |= bits;
    }
    return instruction != NULL;
}

/*
 * Takes whatever the function points at for a jump table, of addresses or of offsets from the
 * table, for as long as its entries lead to instructions. Too many targets do no harm.
 * Returns whether it has enough of them to be a table for certain.
 */
static bool mark_table(const struct function *function, const struct segments *segments,
                       uint64_t address, bool relative, uint8_t *marks)
{
    struct cursor table = segments_bytes_at(segments, address);
    uint64_t target;
    size_t tried = 0;

    do {
        tried++;
        target = relative ? address + (uint64_t)(int64_t)(int32_t)cursor_u32(&table)
                          : cursor_u64(&table);
    } while (!table.overrun && mark(function, marks, target, MARK_LEADER | MARK_TABLE_TARGET));
    return tried > FEWEST_TABLE_ENTRIES;
}

/* Lists the tables, each once. False when memory runs out. */
static bool mark_tables(const struct function *function, const struct segments *segments,
                        uint8_t *marks, struct row_set *tables)
{
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct instruction *instruction = &function->instructions.items[i];
        const struct register_sum *operand = &instruction->memory.address;
        bool found = false;

        if (instruction->operation == OPERATION_SUM && instruction->value.in_image) {
            operand = &instruction->value;
            found = mark_table(function, segments, operand->displacement, true, marks);
            found |= mark_table(function, segments, operand->displacement, false, marks);
        } else if (operand->base == NO_REGISTER && operand->index != NO_REGISTER) {
            found = mark_table(function, segments, operand->displacement, false, marks);
        }
        if (found && !row_set_upsert(tables, &operand->displacement)) {
            return false;
        }
    }
    return true;
}

static bool jumps_directly(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static bool runs_into(const struct instruction *instruction, const struct instruction *next)
{
    return (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
            instruction->flow == FLOW_BRANCH) &&
           instruction->address + instruction->size == next->address;
}

static bool split_blocks(struct function *function, uint8_t *marks)
{
    const struct instruction *instructions = function->instructions.items;
    uint32_t count = (uint32_t)function->instructions.count;

    (void)mark(function, marks, function->entry, MARK_LEADER);
    for (uint32_t i = 0; i < count; i++) {
        if (jumps_directly(&instructions[i])) {
            (void)mark(function, marks, instructions[i].target, MARK_LEADER);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *before = i ? &instructions[i - 1] : NULL;

        if (!before || marks[i] || before->flow == FLOW_BRANCH ||
            !runs_into(before, &instructions[i])) {
            if (!ARRAY_PUSH(&function->blocks, (struct basic_block){.first = i})) {
                return false;
            }
        }
        function->blocks.items[function->blocks.count - 1].end = i + 1;
    }
    return true;
}

static const struct instruction *last_of(const struct function *function, size_t block)
{
    return &function->instructions.items[function->blocks.items[block].end - 1];
}

static bool add_edge(struct function *function, size_t from, size_t to)
{
    /* Until the edges are sorted, this counts them. */
    function->blocks.items[to].end_edge++;
    return ARRAY_PUSH(&function->edges, (struct edge){.from = (uint32_t)from, .to = (uint32_t)to});
}

static bool is_padding(const struct function *function, const struct basic_block *block)
{
    for (size_t i = block->first; i < block->end; i++) {
        const struct instruction *instruction = &function->instructions.items[i];

        if (instruction->operation != OPERATION_PADDING &&
            (instruction->flow != FLOW_STOP || instruction->written)) {
            return false;
        }
    }
    return true;
}

static bool is_unreached(const struct function *function, const struct basic_block *block)
{
    return !block->end_edge &&
           function->instructions.items[block->first].address != function->entry;
}

static bool add_direct_edges(struct function *function)
{
    const struct basic_block *blocks = function->blocks.items;

    for (size_t i = 0; i < function->blocks.count; i++) {
        const struct instruction *last = last_of(function, i);
        const struct instruction *target =
            jumps_directly(last) ? function_instruction_at(function, last->target) : NULL;

        if (target &&
            !add_edge(function, i, (size_t)(function_block_of(function, target) - blocks))) {
            return false;
        }
    }
    for (size_t i = 0; i + 1 < function->blocks.count; i++) {
        const struct instruction *last = last_of(function, i);
        bool only_aligns = is_unreached(function, &blocks[i]) && is_padding(function, &blocks[i]);

        if (!only_aligns && runs_into(last, last + 1) && !add_edge(function, i, i + 1)) {
            return false;
        }
    }
    return true;
}

/* Whether a block's indirect jump is a call: through a slot, or with the frame taken down. */
static bool ends_in_tail_call(const struct function *function, size_t block)
{
    const struct instruction *first =
        &function->instructions.items[function->blocks.items[block].first];
    const struct instruction *jump = last_of(function, block);
    uint8_t stack_pointer = function->architecture->stack_pointer;

    if (jump->memory.address.in_image && jump->memory.address.index == NO_REGISTER) {
        return true;
    }
    for (const struct instruction *at = jump; at > first && at->flow != FLOW_CALL; at--) {
        const struct instruction *before = at - 1;

        if (before->memory.address.base == stack_pointer && (int64_t)before->memory.step > 0) {
            return true;
        }
    }
    return false;
}

/*
 * An indirect jump may go to any table's target. If a table is missing, it may also go to any block
 * that nothing else reaches; if none is, those are where exceptions land.
 */
static bool add_indirect_edges(struct function *function, const uint8_t *marks, size_t table_count)
{
    AUTO_ARRAY ARRAY_OF(size_t) jumps = {0};
    size_t inner_jumps = 0;
    size_t added = 0;

    for (size_t i = 0; i < function->blocks.count; i++) {
        if (last_of(function, i)->flow != FLOW_INDIRECT_JUMP) {
            continue;
        }
        inner_jumps += !ends_in_tail_call(function, i);
        if (!ARRAY_PUSH(&jumps, i)) {
            return false;
        }
    }
    for (size_t to = 0; jumps.count && to < function->blocks.count; to++) {
        const struct basic_block *block = &function->blocks.items[to];

        if (!(marks[block->first] & MARK_TABLE_TARGET)) {
            if (inner_jumps <= table_count || !is_unreached(function, block) ||
                is_padding(function, block)) {
                continue;
            }
            function->hidden_targets = true;
        }
        added += jumps.count;
        if (added > TABLE_EDGE_LIMIT) {
            function->hidden_targets = true;
            break;
        }
        for (size_t i = 0; i < jumps.count; i++) {
            if (!add_edge(function, jumps.items[i], to)) {
                return false;
            }
        }
    }
    return true;
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;

    return a->to != b->to ? compare_u64(a->to, b->to) : compare_u64(a->from, b->from);
}

bool function_link(struct function *function, const struct segments *segments)
{
    AUTO_FREE uint8_t *marks = array_new(function->instructions.count, 1);
    CLEANUP(row_set_release) struct row_set tables = row_set_empty(1, 1);

    if (!marks) {
        return false;
    }
    for (size_t i = 0; i < function->instructions.count; i++) {
        if (function->instructions.items[i].flow == FLOW_INDIRECT_JUMP) {
            if (!mark_tables(function, segments, marks, &tables)) {
                return false;
            }
            break;
        }
    }
    if (!split_blocks(function, marks) || !add_direct_edges(function) ||
        !add_indirect_edges(function, marks, tables.count)) {
        return false;
    }
    ARRAY_SORT(&function->edges, compare_edges);
    uint32_t edge_count = 0;
    for (size_t i = 0; i < function->blocks.count; i++) {
        struct basic_block *block = &function->blocks.items[i];

        block->first_edge = edge_count;
        edge_count += block->end_edge;
        block->end_edge = edge_count;
    }
    return true;
}
