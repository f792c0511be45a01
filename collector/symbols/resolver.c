#include "collector/symbols/resolver.h"

#include <stdatomic.h>

#include "collector/symbols/binder.h"
#include "collector/symbols/jit_names.h"
#include "collector/symbols/module_layout.h"
#include "common/util/text.h"

/* Written once, under the lock, before `is_bound`. */
struct bound_object {
    atomic_bool is_bound;
    struct symbol_binding binding;
    uint64_t listed_start; /* of the map for which the binding's `listed` holds */
    const char *jit_name;  /* see resolver_fleet_name */
};

struct resolver {
    const struct machine *machine;
    struct binder binder;
    pthread_mutex_t lock;
    struct arena names;           /* under the lock */
    struct bound_object *objects; /* by index */
    atomic_bool has_kernel_list;
    struct kernel_list kernel_list;
};

static bool bind_jvms(struct resolver *resolver, struct error *error);

bool resolver_new(struct symbol_cache *cache, const struct recording *recording,
                  struct resolver **resolver, struct error *error)
{
    const struct machine *machine = recording_machine(recording);
    struct bound_object *objects = array_new(machine_object_count(machine), sizeof(*objects));

    *resolver = objects ? malloc(sizeof(**resolver)) : NULL;
    if (!*resolver) {
        free(objects);
        return failure_memory(error);
    }
    **resolver = (struct resolver){
        .machine = machine,
        .binder = binder_for(cache, recording),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .objects = objects,
    };
    if (!bind_jvms(*resolver, error)) {
        resolver_free(TAKE(*resolver));
        return false;
    }
    return true;
}

void resolver_free(struct resolver *resolver)
{
    if (resolver) {
        arena_release(&resolver->names);
        free(resolver->objects);
        free(resolver);
    }
}

/* Here and below, threads may both look, outside the lock; the cache gives them one answer. */
static const struct kernel_list *kernel_list(struct resolver *resolver, struct error *error)
{
    struct kernel_list list;

    if (!resolver->has_kernel_list) {
        if (!binder_bind_kernel_list(&resolver->binder, &list, error)) {
            return NULL;
        }
        (void)pthread_mutex_lock(&resolver->lock);
        if (!resolver->has_kernel_list) {
            resolver->kernel_list = list;
            resolver->has_kernel_list = true;
        }
        (void)pthread_mutex_unlock(&resolver->lock);
    }
    return &resolver->kernel_list;
}

static bool name_jit_code(struct resolver *resolver, const struct mapped_object *object,
                          struct bound_object *entry, struct error *error)
{
    if (object->kind != OBJECT_JIT) {
        return true;
    }
    const char *program = entry->binding.image ? entry->binding.image->jvm.program : NULL;

    if (!program || !*program) {
        program = jit_names_program(resolver->machine, object->jit_pid);
    }
    entry->jit_name = arena_printf(&resolver->names, "[JIT] %s", program);
    return entry->jit_name || failure_memory(error);
}

static const struct bound_object *bound(struct resolver *resolver, const struct mapping *mapping,
                                        struct error *error);

static bool bind_module(struct resolver *resolver, const struct mapping *mapping,
                        struct symbol_binding *binding, struct error *error)
{
    static const struct bound_object no_kernel;
    const struct mapping *kernel_map = resolver->binder.kernel;
    const struct bound_object *kernel =
        kernel_map ? bound(resolver, kernel_map, error) : &no_kernel;
    const struct kernel_list *list = kernel ? kernel_list(resolver, error) : NULL;

    return list &&
           binder_bind_module(&resolver->binder, &kernel->binding, list, mapping, binding, error);
}

/* NULL when memory runs out. */
static const struct bound_object *bound(struct resolver *resolver, const struct mapping *mapping,
                                        struct error *error)
{
    struct bound_object *object = &resolver->objects[mapping->object->index];
    struct symbol_binding binding;

    if (object->is_bound) {
        return object;
    }
    if (!(mapping->object->kind == OBJECT_MODULE
              ? bind_module(resolver, mapping, &binding, error)
              : binder_bind_object(&resolver->binder, mapping->object, &binding, error))) {
        return NULL;
    }
    (void)pthread_mutex_lock(&resolver->lock);
    if (!object->is_bound) {
        object->binding = binding;
        object->listed_start = mapping->start;
        object->is_bound = name_jit_code(resolver, mapping->object, object, error);
    }
    (void)pthread_mutex_unlock(&resolver->lock);
    return object->is_bound ? object : NULL;
}

/* At once, so that resolver_jit_address cannot fail. */
static bool bind_jvms(struct resolver *resolver, struct error *error)
{
    struct cursor snapshots = resolver->binder.info->jvm_snapshots;

    for (size_t i = 0; snapshots.size && i < machine_object_count(resolver->machine); i++) {
        const struct mapping mapping = {.object = machine_object(resolver->machine, i)};

        if (mapping.object->kind == OBJECT_JIT && !bound(resolver, &mapping, error)) {
            return false;
        }
    }
    return true;
}

uint64_t resolver_jit_address(const struct resolver *resolver, const struct mapping *mapping,
                              uint64_t address, uint64_t time_ns)
{
    const struct bound_object *entry = &resolver->objects[mapping->object->index];
    const struct image *image = entry->is_bound ? entry->binding.image : NULL;
    /* The capture's clock is the one that hitmap record asks for where it can. */
    bool shares_clock = resolver->binder.info->has_wall_clock;

    return image ? jvm_snapshot_address_at(&image->jvm, address, shares_clock ? time_ns : 0)
                 : address;
}

const char *resolver_fleet_name(struct resolver *resolver, const struct mapped_object *object)
{
    const struct bound_object *entry = &resolver->objects[object->index];

    return entry->is_bound && entry->jit_name ? entry->jit_name : object->name;
}

bool resolver_has_image(struct resolver *resolver, const struct mapped_object *object,
                        bool *has_image, struct error *error)
{
    const struct bound_object *entry = bound(resolver, &(struct mapping){.object = object}, error);

    *has_image = entry && entry->binding.image;
    return entry != NULL;
}

bool resolver_load(struct resolver *resolver, const struct mapping *mapping, struct error *error)
{
    return bound(resolver, mapping, error) != NULL;
}

bool resolver_withdraw_changed(struct resolver *resolver)
{
    bool found = false;

    for (size_t i = 0; i < machine_object_count(resolver->machine); i++) {
        struct image *image = resolver->objects[i].binding.image;

        if (image && image_has_changed(image)) {
            image->is_withdrawn = true;
            found = true;
        }
    }
    return found;
}

const struct build_id *resolver_build_id(struct resolver *resolver,
                                         const struct mapped_object *object)
{
    const struct bound_object *entry = &resolver->objects[object->index];

    return entry->is_bound ? &entry->binding.build_id : &object->build_id;
}

const char *resolver_problem(struct resolver *resolver, const struct mapped_object *object)
{
    const struct bound_object *entry = &resolver->objects[object->index];

    return entry->is_bound && !entry->binding.listed ? entry->binding.problem : NULL;
}

/* What the map alone tells. */
static struct resolution in_mapping(const struct mapping *mapping, uint64_t address)
{
    if (!mapping) {
        return (struct resolution){
            .at.address = address, .same_from = address, .same_until = add_saturating(address, 1)};
    }
    return (struct resolution){
        .at.object = mapping->object,
        .at.address = mapping_relative_address(mapping, address),
        .writable = mapping->writable,
        .same_from = mapping->start,
        .same_until = mapping->end,
    };
}

/* One run-time address being looked up, and where it lies in an image. */
struct probe {
    struct resolution *found;
    uint64_t runtime;
    uint64_t in_image;
};

/* Keeps the resolution's range to the image's [from, until), which holds the address. */
static void narrow(const struct probe *probe, uint64_t from, uint64_t until)
{
    struct resolution *found = probe->found;
    uint64_t below = min_u64(probe->in_image - from, probe->runtime);
    uint64_t above = max_u64(until - probe->in_image, 1);

    found->same_from = max_u64(found->same_from, probe->runtime - below);
    found->same_until = min_u64(found->same_until, add_saturating(probe->runtime, above));
}

static void narrow_at(const struct probe *probe, uint64_t boundary)
{
    if (boundary <= probe->in_image) {
        narrow(probe, boundary, UINT64_MAX);
    } else {
        narrow(probe, 0, boundary);
    }
}

static void look_up(const struct probe *probe, struct image *image)
{
    struct resolution *found = probe->found;
    uint64_t address = probe->in_image;
    struct symbol_span span = symbol_table_span(&image->table, address);
    const struct segment *segment = image_segment_at(image, address);

    found->at.image = image;
    found->at.address = address;
    found->at.symbol = span.symbol;
    narrow(probe, span.from, span.until);
    if (!segment) {
        found->writable = span.symbol && span.symbol->is_data && !span.symbol->is_read_only;
        return;
    }
    narrow(probe, segment->address, segment->address + segment->memory_bytes);
    narrow_at(probe, image->relro_start);
    narrow_at(probe, image->relro_end);
    found->writable =
        segment->writable && !(address >= image->relro_start && address < image->relro_end);
}

static void keep_to_address(struct resolution *found, uint64_t address)
{
    found->same_from = address;
    found->same_until = add_saturating(address, 1);
}

static void find_in_file(struct image *image, const struct mapping *mapping, uint64_t address,
                         struct resolution *found)
{
    uint64_t offset = mapping_relative_address(mapping, address);
    const struct segment *segment = image_segment_of_offset(image, offset, mapping->executable);

    if (!segment) {
        keep_to_address(found, address);
        return;
    }
    struct probe probe = {found, address, offset - segment->file_offset + segment->address};
    look_up(&probe, image);
    narrow_at(&probe, segment->address + segment->file_bytes);
}

/* As in perf, the kernel reaches as far as its symbols do, whatever the recorded map says. */
static void find_in_kernel(const struct symbol_binding *kernel, const struct mapped_object *object,
                           uint64_t address, struct resolution *found)
{
    struct probe probe = {found, address, address - kernel->slide};

    if (image_holds(kernel->image, probe.in_image)) {
        found->at.object = object;
        look_up(&probe, kernel->image);
    } else {
        *found = in_mapping(NULL, address);
    }
}

/* The .ko file knows sizes and has the code; only kallsyms knows where the data went. */
static void find_in_module(const struct bound_object *module, const struct mapping *mapping,
                           uint64_t address, struct resolution *found)
{
    const struct listed_module *listed =
        module->listed_start == mapping->start ? module->binding.listed : NULL;

    uint64_t offset = mapping_relative_address(mapping, address);

    if (module->binding.image && offset < MODULE_MADE_UP_START) {
        look_up(&(struct probe){found, address, offset}, module->binding.image);
    }
    if (listed && !found->at.symbol) {
        struct probe probe = {found, address, listed_module_address(listed, address)};

        look_up(&probe, module->binding.listed_image);
    }
}

bool resolver_find_code(struct resolver *resolver, const struct mapping *mapping, uint64_t address,
                        struct resolution *found, struct error *error)
{
    *found = in_mapping(mapping, address);
    if (!mapping) {
        return true;
    }
    const struct bound_object *object = bound(resolver, mapping, error);
    if (!object) {
        return false;
    }
    struct image *image = object->binding.image;
    enum object_kind kind = mapping->object->kind;
    if (kind == OBJECT_MODULE) {
        find_in_module(object, mapping, address, found);
    } else if (!image) {
        return true;
    } else if (kind == OBJECT_KERNEL) {
        find_in_kernel(&object->binding, mapping->object, address, found);
    } else if (kind == OBJECT_JIT) {
        look_up(&(struct probe){found, address, address}, image);
        found->writable = mapping->writable;
    } else if (kind == OBJECT_KERNEL_SYMBOL) {
        look_up(&(struct probe){found, address, address - mapping->start}, image);
    } else if (kind == OBJECT_FILE || mapping->object->build_id.size > 0 ||
               mapping->start > UINT32_MAX) {
        /* That leaves out the vDSO of a 32-bit process, for which ours could be mistaken. */
        find_in_file(image, mapping, address, found);
    }
    return true;
}

/* Since Linux 6.4 a module's data lies apart from its code, outside the recorded map. */
static bool find_module_data(struct resolver *resolver, uint64_t time_ns, uint64_t address,
                             struct resolution *found, struct error *error)
{
    const struct kernel_list *list = kernel_list(resolver, error);

    if (!list) {
        return false;
    }
    const struct kallsyms *kallsyms = list->kallsyms;
    if (!kallsyms || address < kallsyms->modules_start || address >= kallsyms->modules_end) {
        return true;
    }
    keep_to_address(found, address);
    for (size_t i = 0; i < kallsyms->modules.count; i++) {
        const struct listed_module *listed = &kallsyms->modules.items[i];
        struct probe probe = {found, address, listed_module_address(listed, address)};

        if (address - listed->base + (UINT64_C(1) << 31) > UINT32_MAX ||
            !image_symbol_at(listed->image, probe.in_image)) {
            continue;
        }
        const struct mapping *code =
            machine_mapping_at(resolver->machine, KERNEL_SPACE, listed->base, time_ns);
        if (!code || code->object->kind != OBJECT_MODULE) {
            break;
        }
        const struct bound_object *module = bound(resolver, code, error);
        if (module && module->binding.listed == listed) {
            *found = (struct resolution){.at.object = code->object, .same_until = UINT64_MAX};
            look_up(&probe, module->binding.listed_image);
        }
        return module != NULL;
    }
    return true;
}

static bool find_kernel_data(struct resolver *resolver, uint64_t time_ns,
                             const struct mapping *mapping, uint64_t address,
                             struct resolution *found, struct error *error)
{
    const struct mapping *kernel = resolver->binder.kernel;

    if (!resolver_find_code(resolver, mapping, address, found, error)) {
        return false;
    }
    if (!mapping && kernel && address >= kernel->start) {
        const struct bound_object *object = bound(resolver, kernel, error);

        if (!object) {
            return false;
        }
        if (object->binding.image) {
            *found = (struct resolution){.same_until = UINT64_MAX};
            find_in_kernel(&object->binding, kernel->object, address, found);
        }
    }
    if (!found->at.image && found->at.object) {
        found->writable = true; /* kernel maps do not say, and most of their data is */
    }
    bool may_be_module = !found->at.object || found->at.object->kind == OBJECT_MODULE;
    return found->at.symbol || !may_be_module || address <= UINT32_MAX / 2 ||
           find_module_data(resolver, time_ns, address, found, error);
}

/* What to subtract from a run-time address to get the image's, judging by a map of its code. */
static bool load_bias(const struct image *image, const struct mapping *text, uint64_t *bias)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct segment *segment = &image->segments.items[i];
        uint64_t map_end = add_saturating(text->file_offset, text->end - text->start);

        if (segment->executable && segment->file_offset < map_end &&
            text->file_offset < add_saturating(segment->file_offset, segment->file_bytes)) {
            *bias = text->start - text->file_offset + segment->file_offset - segment->address;
            return true;
        }
    }
    return false;
}

static bool may_be_bss(const struct mapping *mapping)
{
    enum object_kind kind = mapping->object->kind;

    /* [heap] counts: without ASLR it is one map with the end of .bss. */
    return (kind == OBJECT_ANONYMOUS || kind == OBJECT_JIT) && !mapping->shared &&
           !text_starts_with(mapping->object->path, "[stack");
}

/*
 * Static data is found by its distance from the program's code. A file offset would not do: .bss
 * has none, and the page where two segments meet is mapped twice.
 */
static bool find_static_data(struct resolver *resolver, const struct mapping *text,
                             const struct mapping *mapping, uint64_t address,
                             struct resolution *found, struct error *error)
{
    const struct bound_object *program = bound(resolver, text, error);
    uint64_t bias;

    if (!program) {
        return false;
    }
    struct image *image = program->binding.image;
    if (!image || !load_bias(image, text, &bias)) {
        return true;
    }
    struct probe probe = {found, address, address - bias};
    if (!image_segment_at(image, probe.in_image)) {
        for (size_t i = 0; i < image->segments.count; i++) {
            const struct segment *segment = &image->segments.items[i];

            narrow_at(&probe, segment->address);
            narrow_at(&probe, segment->address + segment->memory_bytes);
        }
        return true;
    }
    if (!mapping) {
        *found = (struct resolution){.same_until = UINT64_MAX};
    }
    found->at.object = text->object;
    look_up(&probe, image);
    return true;
}

bool resolver_find_data(struct resolver *resolver, space_id space, uint64_t time_ns,
                        const struct mapping *mapping, uint64_t address, struct resolution *found,
                        struct error *error)
{
    if (space == KERNEL_SPACE) {
        return find_kernel_data(resolver, time_ns, mapping, address, found, error);
    }
    *found = in_mapping(mapping, address);
    if (mapping && mapping->shared && !mapping->executable) {
        return true;
    }
    bool is_file = mapping && mapping->object->kind == OBJECT_FILE;
    if (!mapping || is_file || may_be_bss(mapping)) {
        const struct mapping *text = machine_text_below(resolver->machine, space, address, time_ns);

        if (text && (!is_file || text->object == mapping->object) &&
            !find_static_data(resolver, text, mapping, address, found, error)) {
            return false;
        }
    }
    if (found->at.image || !mapping) {
        return true;
    }
    struct resolution beside = *found;
    if (!resolver_find_code(resolver, mapping, address, found, error)) {
        return false;
    }
    found->same_from = max_u64(found->same_from, beside.same_from);
    found->same_until = min_u64(found->same_until, beside.same_until);
    return true;
}
