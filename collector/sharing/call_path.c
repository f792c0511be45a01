#include "collector/sharing/call_path.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

#include "collector/code/code.h"
#include "collector/symbols/demangle.h"
#include "collector/symbols/kernel_parts.h"

enum {
    STEP_LIMIT = 2 * CALLER_LIMIT + 1, /* each call may be to a function that ends in a jump */
    CALLED_NAME_BYTES = 1024,
};

struct path_search {
    struct type_cache *types;
    struct path_step steps[STEP_LIMIT];
    size_t count;
};

size_t path_step_own_frame(const struct path_step *step)
{
    const struct inline_chain *chain = step->chain;

    for (size_t i = 0; i < chain->count; i++) {
        if (!chain->frames[i].is_library && (i + 1 < chain->count || !step->role)) {
            return i;
        }
    }
    return chain->count;
}

const char *path_step_function(const struct path_step *step, size_t frame)
{
    const struct inline_chain *chain = step->chain;

    return frame < chain->count && chain->frames[frame].function
               ? chain->frames[frame].function
               : code_symbol_name(&step->location);
}

const char *path_step_own_function(const struct path_step *step)
{
    const struct inline_chain *chain = step->chain;
    size_t end = chain->count - (step->role && chain->count);

    while (end > 0 && chain->frames[end - 1].is_library) {
        end--;
    }
    return path_step_function(step, end > 0 ? end - 1 : chain->count);
}

/* Templates take the program's code in; a library that was compiled by itself has none of it. */
static bool is_compiled_library(const struct location *location, enum library_role role)
{
    if (location->image && image_has_jvm_code(location->image)) {
        return false;
    }
    return role && (!location->symbol || !demangle_is_needed(location->symbol->raw_name) ||
                    library_has(LIBRARY_BINARY, location->object->name));
}

static bool is_own(const struct path_step *step)
{
    if (is_compiled_library(&step->location, step->role)) {
        return false;
    }
    return step->chain->count ? path_step_own_frame(step) < step->chain->count : !step->role;
}

bool path_step_is_in_library_binary(const struct path_step *step)
{
    return step->role && step->location.object &&
           library_has(LIBRARY_BINARY, step->location.object->name);
}

bool path_step_at(struct type_cache *types, struct location location, struct path_step *step,
                  struct error *error)
{
    *step = (struct path_step){
        .location = location, .role = code_role_at(&location), .was_found = location.image != NULL};
    return code_chain_at(types, &location, &step->chain, error);
}

static bool function_of(const struct path_search *search, struct image *image, uint64_t address,
                        const struct function **function, struct error *error)
{
    *function = NULL;
    return !image ||
           code_function_at(type_cache_code(search->types), image, address, function, error);
}

/* The call that the address is in. */
static const struct instruction *call_around(const struct function *function, uint64_t address)
{
    const struct instruction *all = function->instructions.items;
    size_t begun = ARRAY_COUNT_UP_TO(all, function->instructions.count, address, address);
    const struct instruction *found = begun ? &all[begun - 1] : NULL;

    return found && found->flow == FLOW_CALL && address - found->address < found->size ? found
                                                                                       : NULL;
}

/* The name of the function that a PLT stub stands for. False if the symbol is no stub. */
static bool read_stub_name(const struct symbol *symbol, char name[CALLED_NAME_BYTES])
{
    const char *suffix = symbol ? strstr(symbol->raw_name, "@plt") : NULL;
    size_t length = suffix ? (size_t)(suffix - symbol->raw_name) : CALLED_NAME_BYTES;

    if (length >= CALLED_NAME_BYTES) {
        return false;
    }
    memcpy(name, symbol->raw_name, length);
    name[length] = '\0';
    return true;
}

/*
 * A library's function may jump on to another one, which need not have a symbol, and may shuffle
 * the arguments as it does. Those of the helpers are known to stay.
 */
static bool stub_enters(const char *called, const struct path_step *callee)
{
    const struct symbol *symbol = callee->location.symbol;
    enum library_role role = library_role_of(LIBRARY_FUNCTION, called);

    if (symbol && strcmp(symbol->raw_name, called) == 0) {
        return true;
    }
    if (role != LIBRARY_LOCK && role != LIBRARY_HELPER) {
        return false;
    }
    if (!symbol) {
        return callee->role != LIBRARY_NONE;
    }
    return callee->role == role && (role == LIBRARY_HELPER || strstr(symbol->raw_name, called));
}

static bool module_enters(struct image *module, uint64_t target, const struct path_step *callee)
{
    uint64_t offset;
    const struct symbol *called = kernel_parts_symbol_at(module, target, &offset);

    return called && !offset && callee->location.symbol &&
           strcmp(called->raw_name, callee->location.symbol->raw_name) == 0;
}

/* Whether a call or jump in `image` is known to lead straight to the callee, at `entry`. */
static bool enters(struct image *image, const struct instruction *instruction,
                   const struct path_step *callee, uint64_t entry)
{
    char called[CALLED_NAME_BYTES];

    if (!instruction->target) {
        return false;
    }
    if (image == callee->location.image && instruction->target == entry) {
        return true;
    }
    if (image_is_kernel(image)) {
        return image != callee->location.image && module_enters(image, instruction->target, callee);
    }
    return read_stub_name(image_symbol_at(image, instruction->target), called) &&
           stub_enters(called, callee);
}

/* Through the global offset table, as Rust and -fno-plt have it. */
static bool calls_through_slot(const struct path_search *search, struct image *image,
                               const struct instruction *call, const struct path_step *callee,
                               uint64_t entry)
{
    uint64_t target;

    if (!call->memory.address.in_image || !call->memory.reads) {
        return false;
    }
    /* The kernel's slot is for a lock's slow path, and becomes a direct call when it boots. */
    if (image != callee->location.image || image_is_kernel(image)) {
        return callee->role == LIBRARY_LOCK;
    }
    return code_slot_target(type_cache_code(search->types), image,
                            call->memory.address.displacement, &target) &&
           target == entry;
}

/* The one jump by which a function ends in the callee, or NULL. */
static const struct instruction *only_jump_to(struct image *image, const struct function *function,
                                              const struct path_step *callee, uint64_t entry)
{
    const struct instruction *found = NULL;

    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct instruction *jump = &function->instructions.items[i];

        if ((jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) &&
            !function_instruction_at(function, jump->target) &&
            enters(image, jump, callee, entry)) {
            if (found) {
                return NULL;
            }
            found = jump;
        }
    }
    return found;
}

/* Moves the caller's step to the start of its call. */
static bool link_to_callee(struct path_search *search, struct path_step *caller,
                           struct error *error)
{
    const struct path_step *callee = &search->steps[search->count - 1];
    struct image *image = caller->location.image;
    const struct function *calling;
    const struct function *called;
    const struct function *between;

    if (!function_of(search, image, caller->location.address, &calling, error) ||
        !function_of(search, callee->location.image, callee->location.address, &called, error)) {
        return false;
    }
    const struct instruction *call =
        calling ? call_around(calling, caller->location.address) : NULL;
    if (!call || !called) {
        return true;
    }
    caller->location.address = call->address;
    if (!call->target) {
        caller->passes_arguments |= calls_through_slot(search, image, call, callee, called->entry);
        return true;
    }
    caller->passes_arguments |= enters(image, call, callee, called->entry);
    if (caller->passes_arguments) {
        return true;
    }
    /* A function that ends in a jump leaves no frame behind. */
    if (!function_of(search, image, call->target, &between, error)) {
        return false;
    }
    const struct instruction *jump = between && between->entry == call->target
                                         ? only_jump_to(image, between, callee, called->entry)
                                         : NULL;
    if (!jump) {
        return true;
    }
    struct path_step *jumping = &search->steps[search->count++];
    struct location location = caller->location;
    location.address = jump->address;
    location.symbol = image_symbol_at(image, jump->address);
    if (!path_step_at(search->types, location, jumping, error)) {
        return false;
    }
    jumping->passes_arguments = true;
    caller->passes_arguments = true;
    return true;
}

bool call_path_link(struct type_cache *types, const struct path_step *frames, size_t count,
                    struct arena *arena, struct call_path *path, struct error *error)
{
    struct path_search search; /* left unset: it is large, and this runs for every site */

    assert(count > 0 && count <= PATH_FRAME_LIMIT);
    search.types = types;
    search.steps[0] = frames[0];
    search.count = 1;
    for (size_t i = 1; i < count; i++) {
        struct path_step caller = frames[i];

        if (!link_to_callee(&search, &caller, error)) {
            return false;
        }
        search.steps[search.count++] = caller;
    }
    *path = (struct call_path){.steps = arena_alloc(arena, search.count, sizeof(*path->steps)),
                               .count = search.count};
    if (!path->steps) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < search.count; i++) {
        path->steps[i] = search.steps[i];
        path->own = !path->own && is_own(&path->steps[i]) ? &path->steps[i] : path->own;
    }
    return true;
}

static bool is_settled(const struct typed_place *place)
{
    return data_type_is_own(place->type) && !data_type_is_wrapper(place->type);
}

/* A caller must agree with what its callee knows, unless that is only a number's type. */
static void offer(struct path_object *object, const struct typed_place *place,
                  const struct path_step *step)
{
    const struct data_type *known = object->place.type;

    if (!place->type) {
        return;
    }
    if (!known || (!data_type_is_aggregate(known) && data_type_is_aggregate(place->type)) ||
        (typed_place_encloses(place, &object->place) &&
         !typed_place_encloses(&object->place, place))) {
        *object = (struct path_object){*place, step};
    }
}

static uint8_t second_argument(const struct path_step *step)
{
    enum {
        X86_RSI = 4,
        ARM64_X1 = 1
    };

    return image_elf_machine(step->location.image) == EM_X86_64 ? X86_RSI : ARM64_X1;
}

bool path_step_argument_use(struct type_cache *types, const struct path_step *step, uint8_t operand,
                            struct argument_use *use, struct error *error)
{
    *use = step->use;
    return use->is_known || !step->location.image ||
           types_argument_use(types, step->location.image, step->location.address, operand, use,
                              error);
}

/* Turns the use of a callee's argument into the use of one of this step's own. */
static bool pass_outward(struct type_cache *types, const struct path_step *step,
                         struct argument_use *use, struct error *error)
{
    struct argument_use passed;

    if (!path_step_argument_use(types, step, use->argument, &passed, error)) {
        return false;
    }
    use->is_known = passed.is_known && (!passed.stride || !use->stride);
    use->argument = passed.argument;
    use->offset += passed.offset;
    use->stride += passed.stride;
    return true;
}

bool call_path_find_object(struct type_cache *types, const struct call_path *path,
                           struct path_object *object, struct error *error)
{
    const struct path_step *first = path->steps;
    struct argument_use use = {0};
    struct typed_place place;
    bool in_lock = false;

    *object = (struct path_object){.step = first};
    if (first->location.image && !is_compiled_library(&first->location, first->role) &&
        !types_place_of_instruction(types, first->location.image, first->location.address,
                                    &object->place, error)) {
        return false;
    }
    if (path->count > 1 && !is_settled(&object->place) &&
        !path_step_argument_use(types, first, MEMORY_OPERAND, &use, error)) {
        return false;
    }
    for (size_t i = 1; i < path->count && path->steps[i].passes_arguments; i++) {
        const struct path_step *step = &path->steps[i];

        in_lock |= use.is_known && step[-1].role == LIBRARY_LOCK;
        if (use.is_known && step->location.image &&
            !is_compiled_library(&step->location, step->role)) {
            if (!types_place_of_argument(types, step->location.image, step->location.address, &use,
                                         &place, error)) {
                return false;
            }
            offer(object, &place, step);
        }
        if (is_settled(&object->place)) {
            break;
        }
        if (use.is_known && !pass_outward(types, step, &use, error)) {
            return false;
        }
        /* Unoptimized, a guard stores its argument in itself, and reads it back to lock it. */
        if (!use.is_known && in_lock && step->role == LIBRARY_GUARD && step->location.image) {
            use.is_known = true;
            use.argument = second_argument(step);
        }
    }
    return true;
}
