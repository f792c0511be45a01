#include <string.h>

#include "collector/types/holders.h"
#include "collector/types/provider.h"
#include "collector/types/tracer.h"

enum {
    WORD_BYTES = 8,
    /* How far past a pointer into the frame a callee is taken to write, in an unnamed temporary. */
    TEMPORARY_BYTES = 128,
};

static struct traced_value recognize(const struct tracer *tracer, struct traced_value value)
{
    for (size_t i = 0; traced_value_is_unknown(&value) && i < RECOGNITION_LIMIT; i++) {
        const struct recognition *known = &tracer->recognized[i];

        if (known->unknown == value.unknown) {
            struct traced_value pointer = known->pointer;

            pointer.offset += value.offset;
            return pointer;
        }
    }
    return value;
}

/* Copies of the unknown are the same pointer, and so is the same sum when it is computed again. */
static void note_recognition(struct tracer *tracer, struct traced_value before,
                             struct traced_value declared)
{
    declared.offset -= before.offset;
    tracer->recognized[tracer->recognition_count++ % RECOGNITION_LIMIT] =
        (struct recognition){before.unknown, declared};
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        tracer->state.registers[i] = recognize(tracer, tracer->state.registers[i]);
    }
}

static struct traced_value read_register(struct tracer *tracer, uint8_t number)
{
    return number == NO_REGISTER ? traced_value_constant(0) : tracer->state.registers[number];
}

static struct traced_value evaluate(struct tracer *tracer, const struct register_sum *sum)
{
    struct unknowns *unknowns = &tracer->unknowns;
    struct traced_value total = {.base = sum->in_image ? BASE_IMAGE : BASE_NONE,
                                 .offset = sum->displacement};

    total = traced_value_add(read_register(tracer, sum->base), total, unknowns);
    if (sum->index == NO_REGISTER) {
        return total;
    }
    struct traced_value index =
        traced_value_extend(read_register(tracer, sum->index), sum->extension, unknowns);
    return recognize(
        tracer, traced_value_add(total, traced_value_scale(index, sum->scale, unknowns), unknowns));
}

static void apply_variables(struct tracer *tracer, register_set changed)
{
    const struct architecture *architecture = tracer->function->architecture;
    uint64_t address = tracer->instruction->address;
    register_set wanted = 0;

    for (size_t i = 0; i < tracer->nearby_count; i++) {
        const struct binding *binding = tracer->nearby[i];

        if (!binding_is_memory(binding) && binding_is_live(binding, address)) {
            wanted |=
                register_bit(binding->base) & (binding->range.start == address ? ~0U : changed);
        }
    }
    wanted &= ~register_bit(architecture->stack_pointer);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct traced_value *value = &tracer->state.registers[number];
        struct traced_value declared;

        if (wanted & register_bit(number) &&
            !(number == architecture->frame_pointer && traced_value_is_slot(value)) &&
            place_declared_pointer(tracer, (uint8_t)number, &declared)) {
            struct traced_value before = *value;

            *value = place_refine_pointer(tracer, before, declared);
            if (traced_value_is_unknown(&before)) {
                note_recognition(tracer, before, declared);
            }
        }
    }
}

static void remove_slot(struct machine_state *state, size_t index)
{
    state->slot_count--;
    memmove(&state->slots[index], &state->slots[index + 1],
            (state->slot_count - index) * sizeof(struct slot));
}

static void forget_slots_at(struct machine_state *state, const struct traced_value *address,
                            uint64_t bytes)
{
    for (size_t i = state->slot_count; i-- > 0;) {
        const struct slot *slot = &state->slots[i];

        if (slot->frame == address->frame && (slot->offset - address->offset < bytes ||
                                              address->offset - slot->offset < WORD_BYTES)) {
            remove_slot(state, i);
        }
    }
}

static void forget_variables(struct machine_state *state)
{
    for (size_t i = state->slot_count; i-- > 0;) {
        if (state->slots[i].is_variable) {
            remove_slot(state, i);
        }
    }
}

/* Other code runs, and may write through any pointer into the frame that it was ever given. */
static void lend_frame(struct tracer *tracer)
{
    struct machine_state *state = &tracer->state;

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (tracer->function->architecture->arguments & register_bit(number) &&
            state->registers[number].base == BASE_FRAME) {
            state->frame_escaped = true;
            forget_slots_at(state, &state->registers[number], TEMPORARY_BYTES);
        }
    }
    if (state->frame_escaped) {
        forget_variables(state);
    }
}

static void store_word(struct tracer *tracer, struct traced_value address, size_t word)
{
    struct machine_state *state = &tracer->state;
    uint8_t source = tracer->instruction->data[word];

    if (source == NO_REGISTER || traced_value_is_unknown(&state->registers[source])) {
        return;
    }
    struct slot slot = {
        .offset = address.offset + word * WORD_BYTES,
        .frame = address.frame,
        .value = state->registers[source],
    };
    if (!traced_value_is_slot(&address)) {
        state->frame_escaped |= slot.value.base == BASE_FRAME;
        return;
    }
    slot.is_variable = tracer->follows_arguments || place_is_variable_home(tracer, &address);
    if (state->slot_count == SLOT_LIMIT) {
        remove_slot(state, 0);
    }
    state->slots[state->slot_count++] = slot;
}

static void write_memory(struct tracer *tracer, struct traced_value address)
{
    const struct instruction *instruction = tracer->instruction;

    if (traced_value_is_slot(&address)) {
        forget_slots_at(&tracer->state, &address, instruction->memory.width_bytes);
    } else if (address.base == BASE_FRAME || tracer->state.frame_escaped) {
        forget_variables(&tracer->state);
    }
    if (instruction->operation == OPERATION_STORE) {
        store_word(tracer, address, 0);
        store_word(tracer, address, 1);
    }
}

static struct traced_value load_word(struct tracer *tracer, struct traced_value address,
                                     size_t word)
{
    const struct machine_state *state = &tracer->state;
    struct traced_value loaded = traced_value_unknown(&tracer->unknowns);
    uint64_t offset = address.offset + word * WORD_BYTES;
    uint64_t target;

    if (tracer->instruction->memory.addressing == ADDRESSING_THREAD) {
        return loaded;
    }
    if (address.base == BASE_IMAGE && !address.factor &&
        code_slot_target(tracer->info->code, tracer->info->image, offset, &target)) {
        return (struct traced_value){.base = BASE_IMAGE, .offset = target};
    }
    for (size_t i = 0; traced_value_is_slot(&address) && i < state->slot_count; i++) {
        if (state->slots[i].frame == address.frame && state->slots[i].offset == offset) {
            loaded = state->slots[i].value;
        }
    }
    if (tracer->follows_arguments) {
        return loaded;
    }
    struct typed_place place = place_of_operand(tracer, address, word * WORD_BYTES);
    const struct data_type *type =
        place.type ? layout_pointer_target(place.type, place.offset) : NULL;
    if (!type) {
        return loaded;
    }
    /* A variable in the frame is named by where its value came from. */
    if (place.naming != NAMING_STACK) {
        Dwarf_Die variable;
        bool is_static = place.naming == NAMING_VARIABLE && !tracer->uses_prototypes &&
                         place_of_static(tracer->info, offset, &variable).type == place.type;

        type = holders_of_target(&place, is_static ? &variable : NULL, type);
    }
    return place_refine_pointer(tracer, loaded, traced_value_object(type, 0));
}

static struct traced_value multiply(struct tracer *tracer)
{
    const struct instruction *instruction = tracer->instruction;
    struct unknowns *unknowns = &tracer->unknowns;
    struct traced_value product = traced_value_unknown(unknowns);

    if (instruction->value.index != NO_REGISTER && instruction->data[1] != NO_REGISTER) {
        product = traced_value_multiply(read_register(tracer, instruction->value.index),
                                        read_register(tracer, instruction->data[1]), unknowns);
    }
    product = traced_value_scale(product, instruction->value.scale, unknowns);
    return traced_value_add(read_register(tracer, instruction->value.base), product, unknowns);
}

/*
 * GCC 14 copies a pair of pointers, such as a shared_ptr, in a vector, and takes one out of that.
 */
static size_t move_lanes(struct tracer *tracer, struct traced_value address,
                         struct traced_value *result)
{
    const struct lane_move *move = &tracer->instruction->lanes;
    bool is_high = move->kind != LANES_GET_LOW;
    bool is_known = (uint64_t)tracer->known_lanes >> (2 * move->from + is_high) & 1;

    if (move->kind == LANES_LOAD && tracer->instruction->memory.addressing == ADDRESSING_PLAIN) {
        tracer->lanes[move->to][0] = load_word(tracer, address, 0);
        tracer->lanes[move->to][1] = load_word(tracer, address, 1);
        tracer->known_lanes |= 3U << 2 * move->to;
    } else if (move->kind == LANES_HIGH_TO_LOW && is_known) {
        tracer->lanes[move->to][0] = tracer->lanes[move->from][1];
        tracer->known_lanes |= 1U << 2 * move->to;
    } else if ((move->kind == LANES_GET_LOW || move->kind == LANES_GET_HIGH) && is_known) {
        *result = tracer->lanes[move->from][is_high];
        return 1;
    } else {
        tracer->known_lanes = 0;
    }
    return 0;
}

/* Returns how many of the instruction's data registers get a result. */
static size_t compute(struct tracer *tracer, struct traced_value address,
                      struct traced_value results[2])
{
    const struct instruction *instruction = tracer->instruction;
    const struct register_sum *operands = &instruction->value;

    switch (instruction->operation) {
    case OPERATION_SUM:
        results[0] = evaluate(tracer, operands);
        return 1;
    case OPERATION_PRODUCT:
        results[0] = multiply(tracer);
        return 1;
    case OPERATION_MASK:
        results[0] = traced_value_mask(read_register(tracer, operands->base),
                                       operands->displacement, &tracer->unknowns);
        return 1;
    case OPERATION_SELECT:
        results[0] = place_join_pointers(tracer, read_register(tracer, operands->base),
                                         read_register(tracer, operands->index));
        return 1;
    case OPERATION_ADD_LOADED:
        results[0] = traced_value_add(read_register(tracer, instruction->data[0]),
                                      load_word(tracer, address, 0), &tracer->unknowns);
        return 1;
    case OPERATION_LOAD:
        results[0] = load_word(tracer, address, 0);
        if (instruction->data[1] == NO_REGISTER) {
            return 1;
        }
        results[1] = load_word(tracer, address, 1);
        return 2;
    default:
        return instruction->lanes.kind ? move_lanes(tracer, address, results) : 0;
    }
}

static void forget_registers(struct tracer *tracer, register_set registers)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (registers & register_bit(number)) {
            tracer->state.registers[number] = traced_value_unknown(&tracer->unknowns);
        }
    }
}

/* What is passed as a pointer to a struct is one, and so are its copies in other registers. */
static void learn_from_callee(struct tracer *tracer, const struct prototype *callee)
{
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        const struct data_type *type = callee->arguments[number];
        struct traced_value passed = tracer->state.registers[number];

        if (data_type_is_own(type) && traced_value_is_unknown(&passed)) {
            note_recognition(tracer, passed, traced_value_object(type, 0));
        }
    }
}

/* What the pointer that the call returns points to, or NULL. */
static const struct data_type *consult_callee(struct tracer *tracer)
{
    struct dwarf_index *info = tracer->info;
    const struct instruction *call = tracer->instruction;
    struct prototype callee;

    if (!tracer->uses_prototypes) {
        return tracer->follows_arguments ? NULL
                                         : bindings_call_result(info, &tracer->bindings, call);
    }
    if (!call->target || !info->provider->prototype_at(info, call->target, &callee)) {
        return NULL;
    }
    learn_from_callee(tracer, &callee);
    return callee.result;
}

static register_set make_call(struct tracer *tracer)
{
    const struct architecture *architecture = tracer->function->architecture;
    const struct data_type *result = consult_callee(tracer);
    register_set lost = tracer->bindings.lost_in_calls;

    lend_frame(tracer);
    tracer->known_lanes = 0;
    /* Or they would pass for arguments of the next call too. */
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (tracer->state.registers[number].base == BASE_FRAME) {
            lost |= register_bit(number) & architecture->arguments;
        }
    }
    forget_registers(tracer, lost);
    if (result) {
        tracer->state.registers[architecture->result] = traced_value_object(result, 0);
    }
    return lost;
}

static register_set write_registers(struct tracer *tracer, struct traced_value address)
{
    const struct instruction *instruction = tracer->instruction;
    const struct memory_access *memory = &instruction->memory;
    struct traced_value *registers = tracer->state.registers;
    struct traced_value results[2];
    size_t result_count = compute(tracer, address, results);
    register_set changed = instruction->written;

    if (memory->step && memory->address.base != NO_REGISTER) {
        registers[memory->address.base].offset += memory->step;
        changed |= register_bit(memory->address.base);
    }
    forget_registers(tracer, instruction->written);
    for (size_t i = 0; i < result_count; i++) {
        if (instruction->data[i] != NO_REGISTER) {
            registers[instruction->data[i]] = traced_value_extend(
                results[i], instruction->narrow ? EXTEND_UNSIGNED_32 : EXTEND_NONE,
                &tracer->unknowns);
        }
    }
    /* After alignment or alloca, the stack pointer is a base of its own. */
    uint8_t stack_pointer = tracer->function->architecture->stack_pointer;
    if (changed & register_bit(stack_pointer) && !traced_value_is_slot(&registers[stack_pointer])) {
        registers[stack_pointer] = (struct traced_value){
            .base = BASE_FRAME,
            .frame = (uint32_t)(instruction - tracer->function->instructions.items) + 1,
        };
    }
    return changed;
}

static void note_handed(struct tracer *tracer, uint8_t operand, struct traced_value value)
{
    struct handed_pointer handed = {tracer->instruction->address, operand, value};

    if (value.base == (tracer->follows_arguments ? BASE_ARGUMENT : BASE_OBJECT)) {
        tracer->info->failed |= !ARRAY_PUSH(&tracer->handed, handed);
    }
}

static void note_arguments(struct tracer *tracer)
{
    const struct instruction *instruction = tracer->instruction;
    bool jumps_out = (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) &&
                     !function_instruction_at(tracer->function, instruction->target);

    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_INDIRECT_JUMP && !jumps_out) {
        return;
    }
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (tracer->function->architecture->arguments & register_bit(number)) {
            note_handed(tracer, (uint8_t)number, tracer->state.registers[number]);
        }
    }
}

void tracer_step(struct tracer *tracer, register_set *changed, struct typed_place *place)
{
    const struct instruction *instruction = tracer->instruction;
    const struct memory_access *memory = &instruction->memory;
    struct traced_value address = traced_value_constant(0);

    apply_variables(tracer, *changed);
    if (place) {
        note_arguments(tracer);
    }
    /* The kernel's per-CPU variables are described at their offsets from %gs. */
    if (memory->addressing == ADDRESSING_PLAIN || memory->addressing == ADDRESSING_PER_CPU) {
        address = evaluate(tracer, &memory->address);
        if (place && tracer->follows_arguments) {
            note_handed(tracer, MEMORY_OPERAND, address);
        } else if (place) {
            *place = place_of_operand(tracer, address, 0);
        }
        if (memory->writes) {
            write_memory(tracer, address);
        }
    } else if (memory->addressing == ADDRESSING_OPAQUE) {
        lend_frame(tracer);
    }
    *changed =
        instruction->flow == FLOW_CALL ? make_call(tracer) : write_registers(tracer, address);
}
