#include "collector/types/provider.h"
#include "collector/types/tracer.h"

enum {
    /* In a binary at a fixed address, a number below this is no address. */
    LOWEST_FIXED_ADDRESS = 0x10000
};

/* One opinion on what an address points into. */
struct place_claim {
    struct typed_place place;
    const struct binding *binding; /* NULL if it was traced */
};

struct contest {
    uint64_t code_address;
    uint64_t width_bytes;
    uint64_t store_size; /* of the instruction, if it is a plain store */
    struct place_claim best;
    bool tied;
};

struct typed_place place_of_static(struct dwarf_index *info, uint64_t address, Dwarf_Die *variable)
{
    const struct symbol *symbol = image_symbol_at(info->image, address);
    Dwarf_Die die;

    if (!symbol || !symbol->is_data || !units_variable_at(info, symbol->start, &die)) {
        return (struct typed_place){0};
    }
    const struct data_type *type = data_type_completed(data_type_of_entry(info, &die));
    if (!type || address - symbol->start >= data_type_extent(type)) {
        return (struct typed_place){0};
    }
    if (variable) {
        *variable = die;
    }
    return (struct typed_place){
        .type = type, .offset = address - symbol->start, .naming = NAMING_VARIABLE};
}

static struct typed_place apply_variation(struct typed_place place, struct variation variation)
{
    if (!place.type || place.offset >= data_type_extent(place.type) ||
        (variation.stride && !layout_settle_index(place.type, &place.offset, variation))) {
        return (struct typed_place){0};
    }
    place.unknown_element = variation.stride != 0;
    place.index_stride = variation.stride;
    return place;
}

/*
 * A pointer may be to the first of many objects. But what lies past the first may as well be the
 * payload behind a header, or the rest of a derived class, so it takes evidence of an array.
 */
struct typed_place place_in_object(const struct traced_value *value)
{
    struct typed_place place = {.type = data_type_completed(value->type),
                                .offset = value->offset,
                                .naming = NAMING_FOLLOWED};
    struct variation variation = traced_value_variation(value);

    variation.nothing_follows = true;
    if (place.type && place.type->bytes && !place.type->flexible) {
        int64_t bytes = (int64_t)place.type->bytes;

        if (value->in_array) {
            place.offset = (uint64_t)(((int64_t)place.offset % bytes + bytes) % bytes);
        }
        variation.low %= bytes;
        variation.high %= bytes;
        if (variation.stride % (uint64_t)bytes == 0) {
            place.is_element = value->in_array || variation.stride;
            variation.stride = 0;
        }
    }
    return apply_variation(place, variation);
}

static bool is_record(const struct data_type *type)
{
    return type->kind != TYPE_SCALAR && type->kind != TYPE_POINTER;
}

bool typed_place_encloses(const struct typed_place *outer, const struct typed_place *inner)
{
    return layout_holds(outer->type, outer->offset - inner->offset, inner->type);
}

/* A location list often runs on past its variable's scope. */
static unsigned standing(const struct place_claim *claim, uint64_t code_address)
{
    if (!claim->binding) {
        return 0;
    }
    Dwarf_Die scope = claim->binding->scope;

    return dwarf_haspc(&scope, code_address) > 0 ? claim->binding->depth + 2 : 1;
}

/* Positive if `a` is to be believed, negative for `b`, and 0 if there is no telling. */
static int compare_claims(const struct contest *contest, const struct place_claim *a,
                          const struct place_claim *b)
{
    const struct data_type *first = a->place.type;
    const struct data_type *second = b->place.type;

    if (data_type_equals(first, second) && a->place.offset == b->place.offset) {
        return a->binding && !b->binding ? 1 : -1;
    }
    if (is_record(first) != is_record(second)) {
        return is_record(first) ? 1 : -1;
    }
    if (typed_place_encloses(&a->place, &b->place)) {
        return 1;
    }
    if (typed_place_encloses(&b->place, &a->place)) {
        return -1;
    }
    /* A library casts its opaque types to what they really are. */
    int order = second->opaque - first->opaque;
    if (!order && contest->width_bytes) {
        order = layout_has_leaf(first, a->place.offset, contest->width_bytes) -
                layout_has_leaf(second, b->place.offset, contest->width_bytes);
    }
    if (!order) {
        order = compare_u64(standing(a, contest->code_address), standing(b, contest->code_address));
    }
    /* Two names for one scalar, such as long and int64_t, name no field wrongly. */
    return order || is_record(first) ? order : -1;
}

static void enter_claim(struct contest *contest, struct typed_place place,
                        const struct binding *binding)
{
    struct place_claim claim = {place, binding};

    if (!place.type) {
        return;
    }
    int order = contest->best.place.type ? compare_claims(contest, &claim, &contest->best) : 1;
    /* A variable that points to an element does not tell that it is one. */
    if (contest->best.place.type && data_type_equals(place.type, contest->best.place.type)) {
        claim.place.is_element |= contest->best.place.is_element;
        contest->best.place.is_element = claim.place.is_element;
    }
    if (order > 0) {
        contest->tied = contest->tied && data_type_equals(place.type, contest->best.place.type);
        contest->best = claim;
    } else if (order == 0) {
        contest->tied = true;
    }
}

static struct typed_place winner(const struct contest *contest)
{
    return contest->tied ? (struct typed_place){0} : contest->best.place;
}

/* `offset` is into the variable, and may lie outside the piece that is bound. */
static struct typed_place place_in_variable(const struct binding *binding, uint64_t offset,
                                            const struct traced_value *address, enum naming naming)
{
    struct typed_place place = {.type = binding->type, .offset = offset, .naming = naming};

    if (offset < binding->first_byte || offset >= binding->end_byte) {
        return (struct typed_place){0};
    }
    return apply_variation(place, traced_value_variation(address));
}

static void claim_frame(const struct tracer *tracer, const struct traced_value *address,
                        struct contest *contest)
{
    for (size_t i = 0; i < tracer->nearby_count; i++) {
        const struct binding *binding = tracer->nearby[i];
        /* A store hands a spill slot from one variable to the next. */
        uint64_t when = contest->code_address + (binding->is_home ? 0 : contest->store_size);

        if (!binding_is_memory(binding) || !binding_is_live(binding, when)) {
            continue;
        }
        struct traced_value base = binding->base == FRAME_ADDRESS
                                       ? (struct traced_value){.base = BASE_FRAME}
                                       : tracer->state.registers[binding->base];
        if (traced_value_is_slot(&base) && base.frame == address->frame) {
            uint64_t offset = address->offset - base.offset + binding->offset;

            enter_claim(contest, place_in_variable(binding, offset, address, NAMING_STACK),
                        binding);
        }
    }
}

bool place_is_variable_home(const struct tracer *tracer, const struct traced_value *address)
{
    struct contest contest = {.code_address = tracer->instruction->address};

    claim_frame(tracer, address, &contest);
    return contest.best.binding && contest.best.binding->is_home;
}

static bool is_static(const struct tracer *tracer, const struct traced_value *value)
{
    return value->base == BASE_IMAGE ||
           (value->base == BASE_NONE && tracer->function->fixed_address &&
            value->offset >= LOWEST_FIXED_ADDRESS);
}

static struct typed_place place_of_constant(const struct tracer *tracer,
                                            const struct traced_value *address)
{
    struct dwarf_index *info = tracer->info;

    if (tracer->uses_prototypes && tracer->instruction->memory.addressing == ADDRESSING_PER_CPU) {
        return info->provider->place_of_per_cpu(info, address->offset, address->base == BASE_IMAGE);
    }
    /* A trace of arguments asks for no types, and its image may have no provider. */
    return !tracer->follows_arguments && is_static(tracer, address)
               ? info->provider->place_of_data(info, address->offset)
               : (struct typed_place){0};
}

static void claim_traced(const struct tracer *tracer, const struct traced_value *address,
                         struct contest *contest)
{
    if (address->base == BASE_FRAME) {
        claim_frame(tracer, address, contest);
    } else if (address->base == BASE_OBJECT) {
        enter_claim(contest, place_in_object(address), NULL);
    } else if (address->base != BASE_ARGUMENT) {
        struct typed_place place = place_of_constant(tracer, address);

        enter_claim(contest, apply_variation(place, traced_value_variation(address)), NULL);
    }
}

/* The claims of the variables in one of the operand's registers; `rest` is added to it. */
static void claim_register(struct tracer *tracer, uint8_t number, struct traced_value rest,
                           struct contest *contest)
{
    for (size_t i = 0; i < tracer->nearby_count; i++) {
        const struct binding *binding = tracer->nearby[i];

        if (binding->base != number || !binding_is_live(binding, contest->code_address)) {
            continue;
        }
        struct traced_value address = traced_value_add(
            traced_value_object(binding->type, binding->offset), rest, &tracer->unknowns);
        if (address.base != BASE_OBJECT) {
            continue;
        }
        if (!binding_is_memory(binding)) {
            struct typed_place place = place_in_object(&address);

            place.naming = NAMING_REGISTER;
            enter_claim(contest, place, binding);
        } else if (tracer->state.registers[number].base != BASE_FRAME) {
            enter_claim(contest,
                        place_in_variable(binding, address.offset, &address, NAMING_REGISTER),
                        binding);
        }
    }
}

struct typed_place place_of_operand(struct tracer *tracer, struct traced_value address,
                                    uint64_t extra_bytes)
{
    const struct memory_access *memory = &tracer->instruction->memory;
    const struct register_sum *sum = &memory->address;
    const struct traced_value *registers = tracer->state.registers;
    struct unknowns *unknowns = &tracer->unknowns;
    struct traced_value displacement = traced_value_constant(sum->displacement + extra_bytes);
    struct contest contest = {
        .code_address = tracer->instruction->address,
        .width_bytes = memory->width_bytes,
        .store_size = memory->reads ? 0 : tracer->instruction->size,
    };

    address.offset += extra_bytes;
    claim_traced(tracer, &address, &contest);
    if (memory->addressing != ADDRESSING_PLAIN) {
        return winner(&contest);
    }
    if (sum->base != NO_REGISTER) {
        struct traced_value index = traced_value_constant(0);

        if (sum->index != NO_REGISTER) {
            index = traced_value_extend(registers[sum->index], sum->extension, unknowns);
            index = traced_value_scale(index, sum->scale, unknowns);
        }
        claim_register(tracer, sum->base, traced_value_add(index, displacement, unknowns),
                       &contest);
    }
    if (sum->base != NO_REGISTER && sum->index != NO_REGISTER && sum->scale == 1) {
        claim_register(tracer, sum->index,
                       traced_value_add(registers[sum->base], displacement, unknowns), &contest);
    }
    return winner(&contest);
}

bool place_declared_pointer(struct tracer *tracer, uint8_t number, struct traced_value *value)
{
    struct contest contest = {.code_address = tracer->instruction->address};

    for (size_t i = 0; i < tracer->nearby_count; i++) {
        const struct binding *binding = tracer->nearby[i];

        if (binding->base == number && !binding_is_memory(binding) &&
            binding_is_live(binding, contest.code_address)) {
            enter_claim(&contest,
                        (struct typed_place){.type = binding->type, .offset = binding->offset},
                        binding);
        }
    }
    struct typed_place place = winner(&contest);
    if (contest.tied && tracer->state.registers[number].base == BASE_OBJECT) {
        tracer->state.registers[number] = traced_value_unknown(&tracer->unknowns);
    }
    *value = traced_value_object(place.type, place.offset);
    return place.type != NULL;
}

/* Whether `outer` is known to point where `inner` says, but within something at least as large. */
static bool explains(const struct tracer *tracer, struct traced_value outer,
                     const struct traced_value *inner)
{
    struct contest contest = {.code_address = tracer->instruction->address};

    if (inner->base != BASE_OBJECT ||
        (outer.base == BASE_OBJECT && outer.type->kind == TYPE_DECLARED)) {
        return false;
    }
    outer.offset -= inner->offset;
    claim_traced(tracer, &outer, &contest);
    struct typed_place place = winner(&contest);
    if (!place.type) {
        return false;
    }
    return is_record(inner->type) ? layout_holds(place.type, place.offset, inner->type)
                                  : is_record(place.type);
}

struct traced_value place_refine_pointer(struct tracer *tracer, struct traced_value known,
                                         struct traced_value declared)
{
    uint64_t bytes = declared.type->bytes;

    if (known.base == BASE_OBJECT && data_type_equals(known.type, declared.type)) {
        int64_t apart = (int64_t)(known.offset - declared.offset);
        bool whole_objects = bytes && apart % (int64_t)bytes == 0 &&
                             traced_value_variation(&known).stride % bytes == 0;

        declared.in_array = whole_objects && (apart || known.in_array);
        return declared;
    }
    return explains(tracer, known, &declared) ? known : declared;
}

struct traced_value place_join_pointers(struct tracer *tracer, struct traced_value first,
                                        struct traced_value second)
{
    struct traced_value joined = traced_value_join(first, second, &tracer->unknowns);

    if (joined.base || !first.base || !second.base) {
        return joined;
    }
    /* Of two holders, what they hold is left. */
    if (first.base == BASE_OBJECT && second.base == BASE_OBJECT &&
        (first.type->held || second.type->held)) {
        first.type = first.type->held ? first.type->held : first.type;
        second.type = second.type->held ? second.type->held : second.type;
        return place_join_pointers(tracer, first, second);
    }
    if (!first.factor && explains(tracer, second, &first)) {
        return first;
    }
    return !second.factor && explains(tracer, first, &second) ? second : joined;
}
