#include "collector/stalls/stall.h"

#include <elf.h>

#include "collector/code/code.h"

enum {
    /* How many instructions are searched for an overwritten register's origin, or for a store. */
    REACH = 12
};

/* A straight run of instructions, [first, end), after which the registers were sampled. */
struct straight_run {
    const struct architecture *architecture;
    const struct instruction *first;
    const struct instruction *end;
    struct stall_recipe *recipe;
};

const char *stall_obstacle_text(enum stall_obstacle obstacle)
{
    static const char *const texts[STALL_OBSTACLE_COUNT] = {
        [STALL_USABLE] = "timer: usable",
        [STALL_NO_REGISTERS] = "timer: no user registers",
        [STALL_IN_KERNEL] = "timer: in the kernel",
        [STALL_NO_CODE] = "timer: the code is missing or cannot be decoded",
        [STALL_NO_BOUNDARY] = "timer: not at a known instruction",
        [STALL_BRANCH_TARGET] = "timer: at a branch target",
        [STALL_NO_ACCESS] = "timer: not after a memory access",
        [STALL_OVERWRITTEN] = "timer: the access overwrote its address register",
        [STALL_UNKNOWN_ADDRESS] = "timer: the access has no single address",
        [STALL_THREAD_LOCAL] = "timer: thread-local storage",
        [STALL_UNMAPPED] = "timer: the address is not in the process",
    };

    return obstacle < STALL_OBSTACLE_COUNT ? texts[obstacle] : "timer: unusable";
}

static uint8_t perf_register(const struct architecture *architecture, uint8_t number)
{
    /* perf orders them ax, bx, cx, dx, and has the segment registers before r8. */
    static const uint8_t x86[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};

    return architecture->elf_machine == EM_X86_64 ? x86[number % LENGTH_OF(x86)] : number;
}

static register_set changed_by(const struct instruction *instruction)
{
    if (instruction->flow == FLOW_CALL) {
        return ~(register_set)0;
    }
    return instruction->written |
           (instruction->memory.step ? register_bit(instruction->memory.address.base) : 0);
}

/* Whether the register was only stepped from `from` on, and if so by how much. */
static bool survives(const struct straight_run *run, const struct instruction *from, uint8_t number,
                     uint64_t *stepped)
{
    *stepped = 0;
    for (; from < run->end; from++) {
        if (from->flow == FLOW_CALL || from->written & register_bit(number)) {
            return false;
        }
        *stepped += from->memory.address.base == number ? from->memory.step : 0;
    }
    return true;
}

/* Adds (the sampled register less `excess`), extended and scaled. */
static bool add_term(const struct straight_run *run, uint8_t number, uint64_t excess,
                     uint64_t scale, enum extension extension)
{
    struct stall_recipe *recipe = run->recipe;

    if (recipe->term_count == STALL_TERM_LIMIT || (excess && extension)) {
        return false;
    }
    recipe->displacement -= excess * scale;
    recipe->terms[recipe->term_count++] = (struct stall_term){
        .scale = scale,
        .perf_register = perf_register(run->architecture, number),
        .extension = (uint8_t)extension,
    };
    return true;
}

static bool add_sum(const struct straight_run *run, const struct instruction *at,
                    const struct register_sum *sum, uint64_t scale);

static bool is_copy(const struct instruction *instruction)
{
    return instruction->operation == OPERATION_SUM && instruction->value.base != NO_REGISTER &&
           instruction->value.index == NO_REGISTER;
}

/* Adds the value that a register had before `at`. */
static bool add_register(const struct straight_run *run, const struct instruction *at,
                         uint8_t number, uint64_t scale, enum extension extension)
{
    uint64_t stepped;

    if (number == NO_REGISTER) {
        return true;
    }
    if (survives(run, at, number, &stepped)) {
        return add_term(run, number, stepped, scale, extension);
    }
    while (at > run->first) {
        at--;
        if (changed_by(at) & register_bit(number)) {
            if (at->operation != OPERATION_SUM || at->data[0] != number) {
                return false;
            }
            if (is_copy(at) && !at->value.displacement) {
                extension = !extension && at->narrow ? EXTEND_UNSIGNED_32 : extension;
                return add_register(run, at, at->value.base, scale, extension);
            }
            bool is_constant = at->value.base == NO_REGISTER && at->value.index == NO_REGISTER &&
                               at->value.displacement <= INT32_MAX;
            return (is_constant || (!at->narrow && !extension)) &&
                   add_sum(run, at, &at->value, scale);
        }
        if (is_copy(at) && !at->narrow && at->value.base == number &&
            survives(run, at + 1, at->data[0], &stepped)) {
            return add_term(run, at->data[0], at->value.displacement + stepped, scale, extension);
        }
    }
    return false;
}

static bool add_sum(const struct straight_run *run, const struct instruction *at,
                    const struct register_sum *sum, uint64_t scale)
{
    struct stall_recipe *recipe = run->recipe;

    if (sum->in_image && (recipe->in_image || scale != 1)) {
        return false;
    }
    recipe->in_image |= sum->in_image;
    recipe->displacement += sum->displacement * scale;
    return add_register(run, at, sum->base, scale, EXTEND_NONE) &&
           add_register(run, at, sum->index, scale * sum->scale, sum->extension);
}

static bool same_address(const struct register_sum *a, const struct register_sum *b)
{
    return a->base == b->base && a->index == b->index && a->displacement == b->displacement &&
           a->in_image == b->in_image &&
           (a->index == NO_REGISTER || (a->scale == b->scale && a->extension == b->extension));
}

/* In x++ the load waits for the line and the store does not, yet the thread is a writer. */
static bool is_stored_back(const struct instruction *load, const struct instruction *block_end)
{
    const struct register_sum *address = &load->memory.address;
    register_set needed = register_bit(address->base) | register_bit(address->index);

    for (const struct instruction *next = load + 1; next < block_end && next - load <= REACH;
         next++) {
        if (changed_by(next - 1) & needed || next[-1].flow == FLOW_CALL) {
            return false;
        }
        if (next->memory.writes && next->memory.addressing == ADDRESSING_PLAIN &&
            same_address(&next->memory.address, address)) {
            return true;
        }
    }
    return false;
}

/* A compare and its branch retire as one, so the sample lands wherever the branch went. */
static const struct instruction *fused_compare(const struct function *function,
                                               const struct basic_block *block)
{
    const struct instruction *last = &function->instructions.items[block->end - 1];

    if (last->flow != FLOW_BRANCH || block->end - block->first < 2 ||
        last[-1].operation != OPERATION_COMPARE) {
        return NULL;
    }
    return last - 1;
}

/* The instruction that ran before the sampled one, or NULL if that depends on the way taken. */
static const struct instruction *predecessor(const struct function *function,
                                             const struct instruction *sampled)
{
    const struct basic_block *block = function_block_of(function, sampled);

    if (function->hidden_targets) {
        return NULL;
    }
    if (sampled != &function->instructions.items[block->first]) {
        return sampled - 1;
    }
    /* In a loop that only spins on one word, every way in leads to the same access. */
    if (fused_compare(function, block) == sampled && sampled[1].target == sampled->address) {
        return sampled;
    }
    if (block->end_edge - block->first_edge != 1 || sampled->address == function->entry) {
        return NULL;
    }
    const struct edge *way_in = &function->edges.items[block->first_edge];
    const struct basic_block *from = &function->blocks.items[way_in->from];
    const struct instruction *compare = fused_compare(function, from);

    return compare ? compare : &function->instructions.items[from->end - 1];
}

static enum stall_obstacle describe_access(const struct function *function,
                                           const struct instruction *access,
                                           struct stall_recipe *recipe)
{
    const struct memory_access *memory = &access->memory;
    const struct basic_block *block = function_block_of(function, access);
    const struct instruction *first = &function->instructions.items[block->first];
    struct straight_run run = {
        .architecture = function->architecture,
        .first = access - first > REACH ? access - REACH : first,
        .end = access + 1,
        .recipe = recipe,
    };

    /* After a call, what ran last is the callee's return. */
    if (memory->addressing == ADDRESSING_NONE || access->flow != FLOW_NEXT) {
        return STALL_NO_ACCESS;
    }
    if (memory->addressing != ADDRESSING_PLAIN) {
        return memory->addressing == ADDRESSING_OPAQUE ? STALL_UNKNOWN_ADDRESS : STALL_THREAD_LOCAL;
    }
    if (!memory->width_bytes) {
        return STALL_UNKNOWN_ADDRESS;
    }
    recipe->width_bytes = memory->width_bytes;
    recipe->ignores_top_byte = function->architecture->elf_machine == EM_AARCH64;
    recipe->reads = memory->reads;
    recipe->writes = memory->writes || is_stored_back(access, first + (block->end - block->first));
    return add_sum(&run, access, &memory->address, 1) ? STALL_USABLE : STALL_OVERWRITTEN;
}

bool stall_recipe_at(struct code_cache *code, struct image *image, uint64_t code_address,
                     struct stall_recipe *recipe, struct error *error)
{
    const struct function *function = NULL;

    *recipe = (struct stall_recipe){.obstacle = STALL_NO_CODE};
    if (image && !code_function_at(code, image, code_address, &function, error)) {
        return false;
    }
    if (!function) {
        return true;
    }
    const struct instruction *sampled = function_instruction_at(function, code_address);
    const struct instruction *access = sampled ? predecessor(function, sampled) : NULL;
    if (!access) {
        recipe->obstacle = sampled ? STALL_BRANCH_TARGET : STALL_NO_BOUNDARY;
        return true;
    }
    recipe->code_distance = (int64_t)(access->address - code_address);
    recipe->obstacle = describe_access(function, access, recipe);
    return true;
}

enum stall_obstacle stall_address(const struct stall_recipe *recipe, uint64_t load_bias,
                                  uint64_t register_mask, const uint64_t *registers,
                                  uint64_t *address)
{
    if (recipe->obstacle) {
        return recipe->obstacle;
    }
    *address = recipe->displacement + (recipe->in_image ? load_bias : 0);
    for (size_t i = 0; i < recipe->term_count; i++) {
        const struct stall_term *term = &recipe->terms[i];
        uint64_t bit = UINT64_C(1) << term->perf_register;

        if (!registers || !(register_mask & bit)) {
            return STALL_NO_REGISTERS;
        }
        uint64_t value = registers[__builtin_popcountll(register_mask & (bit - 1))];
        if (term->extension == EXTEND_UNSIGNED_32) {
            value = (uint32_t)value;
        } else if (term->extension == EXTEND_SIGNED_32) {
            value = (uint64_t)(int64_t)(int32_t)value;
        }
        *address += value * term->scale;
    }
    *address &= recipe->ignores_top_byte ? UINT64_MAX >> 8 : UINT64_MAX;
    return STALL_USABLE;
}
