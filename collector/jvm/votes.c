#include "collector/jvm/votes.h"

#include "collector/stalls/stall.h"
#include "common/util/row_set_sort.h"

enum {
    TALLY_LIMIT = 1 << 18,
    FEWEST_VOTES = 2,
    /* A field wins if the others together have at most one vote in this many. */
    DISSENT_PARTS = 8,
    ADDITION_REACH = 16, /* instructions */
    X86_HEAP_BASE = 12,  /* the register */
    GUESS_LIMIT = 2 * REGISTER_COUNT + JVM_RECENT_ARRAYS,
};

/* An array has at most 2^31 elements, of at most 8 bytes. */
#define OBJECT_LIMIT_BYTES (UINT64_C(1) << 34)

/* Access 0 is the one that the probe waited for, and the others are those that it implies. */
struct jvm_ballot {
    struct stall_recipe recipe;
    uint64_t
        field_offsets[1 + STALL_IMPLIED_LIMIT]; /* the displacement, or 0 if it is no field's */
};

struct tally {
    uint64_t code_address;
    uint64_t method;
    uint64_t layout;
    uint64_t offset;
    /* Values */
    uint64_t votes;
};

void jvm_votes_init(struct jvm_votes *votes, const struct hotspot *vm,
                    struct jvm_snapshot *snapshot)
{
    *votes = (struct jvm_votes){.tallies = ROW_SET_OF(struct tally, votes)};
    jvm_objects_init(&votes->objects, vm, snapshot);
}

void jvm_votes_release(struct jvm_votes *votes)
{
    jvm_objects_release(&votes->objects);
    row_set_release(&votes->tallies);
    arena_release(&votes->ballots);
}

static const struct stall_access *access_of(const struct stall_recipe *recipe, size_t index)
{
    return index ? &recipe->implied[index - 1] : &recipe->stalled;
}

/* For an atomic, the compiler first adds the field's offset to the object's address. */
static const struct register_sum *address_of(const struct function *function,
                                             const struct instruction *access)
{
    const struct register_sum *address = &access->memory.address;

    if (address->displacement || address->index != NO_REGISTER) {
        return address;
    }
    for (const struct instruction *earlier = access;
         earlier > function->instructions.items && access - earlier < ADDITION_REACH;) {
        if ((--earlier)->written & register_bit(address->base)) {
            return earlier->operation == OPERATION_SUM ? &earlier->value : address;
        }
    }
    return address;
}

/* A field is at base + offset, or at heap base + compressed reference x scale + offset. */
static uint64_t field_offset_of(const struct hotspot *vm, const struct function *function,
                                uint64_t code_address)
{
    const struct instruction *access = function_instruction_at(function, code_address);
    const struct register_sum *sum = access ? address_of(function, access) : NULL;

    if (!sum || sum->displacement > INT32_MAX) {
        return 0;
    }
    bool is_compressed =
        vm->references.is_used && (sum->base == X86_HEAP_BASE || sum->base == NO_REGISTER);
    return sum->index == NO_REGISTER || is_compressed ? sum->displacement : 0;
}

bool jvm_votes_new_ballot(struct jvm_votes *votes, struct code_cache *decoded, struct image *image,
                          uint64_t ip, const struct jvm_ballot **ballot, struct error *error)
{
    struct jvm_ballot *made = arena_alloc(&votes->ballots, 1, sizeof(*made));
    const struct function *function;

    if (!made) {
        return failure_memory(error);
    }
    if (!stall_recipe_at(decoded, image, ip, &votes->ballots, &made->recipe, error) ||
        !code_function_at(decoded, image, ip, &function, error)) {
        return false;
    }
    for (size_t i = 0; function && i <= made->recipe.implied_count; i++) {
        uint64_t address = ip + (uint64_t)access_of(&made->recipe, i)->code_distance;

        made->field_offsets[i] = field_offset_of(votes->objects.vm, function, address);
    }
    *ballot = made;
    return true;
}

struct guesses {
    uint64_t address;
    size_t count;
    uint64_t starts[GUESS_LIMIT];
};

static void add_guess(struct guesses *guesses, uint64_t start)
{
    if (start && guesses->address - start < OBJECT_LIMIT_BYTES) {
        guesses->starts[guesses->count++] = start;
    }
}

static int compare_starts(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * Where the instruction does not show the object's start, as for an element or an atomic, a
 * register often has it. The lowest go first, so that the search ends before any pointer into the
 * object.
 */
static uint64_t search_for_object(struct jvm_votes *votes, const struct jvm_probe *probe,
                                  uint64_t address, uint32_t width_bytes, struct jvm_access *access)
{
    const struct hotspot_compression *references = &votes->objects.vm->references;
    struct guesses guesses = {.address = address};

    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        uint64_t value = probe->registers[i];

        add_guess(&guesses, value);
        if (references->is_used && value && value <= UINT32_MAX) {
            add_guess(&guesses, hotspot_expand(references, value));
        }
    }
    for (size_t i = 0; i < JVM_RECENT_ARRAYS; i++) {
        add_guess(&guesses, votes->recent_arrays[i]);
    }
    array_sort(guesses.starts, guesses.count, sizeof(uint64_t), compare_starts);
    for (size_t i = 0; i < guesses.count; i++) {
        if (jvm_objects_find_field(&votes->objects, guesses.starts[i], address, width_bytes,
                                   access)) {
            return guesses.starts[i];
        }
    }
    return 0;
}

/* Code may turn its only pointer to an array into one to the element. */
static void remember_array(struct jvm_votes *votes, uint64_t start)
{
    for (size_t i = 0; i < JVM_RECENT_ARRAYS; i++) {
        if (votes->recent_arrays[i] == start) {
            return;
        }
    }
    votes->recent_arrays[votes->array_count++ % JVM_RECENT_ARRAYS] = start;
}

static bool find_field(struct jvm_votes *votes, const struct jvm_probe *probe, uint64_t address,
                       uint64_t field_offset, uint32_t width_bytes, struct jvm_access *access)
{
    const struct hotspot *vm = votes->objects.vm;
    uint64_t start = address - field_offset;

    if (address - vm->heap_start >= vm->heap_bytes) {
        return false;
    }
    if (!field_offset ||
        !jvm_objects_find_field(&votes->objects, start, address, width_bytes, access)) {
        start = search_for_object(votes, probe, address, width_bytes, access);
    }
    if (start && jvm_snapshot_layout(votes->objects.snapshot, access->layout)->kind == JVM_ARRAY) {
        remember_array(votes, start);
    }
    return start != 0;
}

/* To fetch a word from the process would be to read a field's value. */
static bool find_no_word(const void *context, uint64_t address, uint64_t width_bytes,
                         uint64_t *word)
{
    (void)context;
    (void)address;
    (void)width_bytes;
    *word = 0;
    return false;
}

bool jvm_votes_cast(struct jvm_votes *votes, const struct jvm_ballot *ballot, uint64_t method,
                    const struct jvm_probe *probe, struct error *error)
{
    const struct stall_recipe *recipe = &ballot->recipe;
    const struct expression_inputs inputs = {
        .register_mask = JVM_PROBE_REGISTERS,
        .registers = probe->registers,
        .find_word = find_no_word,
    };

    for (size_t i = 0; i <= recipe->implied_count && votes->tallies.count < TALLY_LIMIT; i++) {
        const struct stall_access *shown = access_of(recipe, i);
        struct jvm_access access = {.code_address = probe->ip + (uint64_t)shown->code_distance};
        uint64_t address = 0;
        bool is_known = i ? stall_implied_address(recipe, shown, &inputs, &address)
                          : stall_address(recipe, &inputs, &address) == STALL_USABLE;

        if (!is_known || !find_field(votes, probe, address, ballot->field_offsets[i],
                                     shown->width_bytes, &access)) {
            continue;
        }
        struct tally *tally =
            row_set_upsert(&votes->tallies, &(struct tally){access.code_address, method,
                                                            access.layout, access.offset, 0});
        if (!tally) {
            return failure_memory(error);
        }
        tally->votes++;
    }
    return !votes->objects.lacked_memory || failure_memory(error);
}

static int compare_accesses(const void *a, const void *b)
{
    return compare_u64(((const struct jvm_access *)a)->code_address,
                       ((const struct jvm_access *)b)->code_address);
}

static bool is_same_instruction(const struct tally *a, const struct tally *b)
{
    return a->code_address == b->code_address && a->method == b->method;
}

bool jvm_votes_count(struct jvm_votes *votes, const uint64_t *generations, struct error *error)
{
    struct jvm_snapshot *snapshot = votes->objects.snapshot;
    size_t count = votes->tallies.count;

    if (!row_set_sort(&votes->tallies, 0, count, NULL)) {
        return failure_memory(error);
    }
    const struct tally *tallies = (const struct tally *)votes->tallies.words;
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct tally winner = {0};
        uint64_t total = 0;

        for (; end < count && is_same_instruction(&tallies[start], &tallies[end]); end++) {
            total += tallies[end].votes;
            winner = tallies[end].votes > winner.votes ? tallies[end] : winner;
        }
        uint64_t generation = generations[winner.method];
        struct jvm_access access = {winner.code_address | generation << JVM_GENERATION_SHIFT,
                                    (uint32_t)winner.layout, (uint32_t)winner.offset};
        if (winner.votes >= FEWEST_VOTES && (total - winner.votes) * DISSENT_PARTS <= total &&
            generation < JVM_GENERATION_LIMIT && !ARRAY_PUSH(&snapshot->accesses, access)) {
            return failure_memory(error);
        }
    }
    ARRAY_SORT(&snapshot->accesses, compare_accesses);
    return true;
}
