#include "collector/jvm/objects.h"

#include "collector/jvm/fields.h"
#include "collector/symbols/jit_names.h"

enum {
    OBJECT_ALIGNMENT = 8,
    LOCK_WORD_BYTES = 8,
    COMPACT_CLASS_SHIFT = 42,
    LENGTH_BYTES = 4,
    /* Klass::_layout_helper is an instance's size and these flags; for an array it is negative. */
    INSTANCE_FLAG_BITS = 7,
    ARRAY_HEADER_SHIFT = 16,
};

/* A class that was unloaded may leave its address to another, which then has another name. */
struct known_class {
    uint64_t address;
    uint64_t name_address;
    uint64_t statics;
    /* Values */
    uint64_t layout;
};

void jvm_objects_init(struct jvm_objects *objects, const struct hotspot *vm,
                      struct jvm_snapshot *snapshot)
{
    *objects = (struct jvm_objects){
        .vm = vm,
        .snapshot = snapshot,
        .classes = ROW_SET_OF(struct known_class, layout),
    };
}

void jvm_objects_release(struct jvm_objects *objects)
{
    row_set_release(&objects->classes);
}

static uint32_t class_pointer_bytes(const struct hotspot *vm)
{
    if (vm->has_compact_headers) {
        return 0;
    }
    return vm->classes.is_used ? sizeof(uint32_t) : sizeof(uint64_t);
}

static uint32_t header_bytes(const struct hotspot *vm)
{
    return LOCK_WORD_BYTES + class_pointer_bytes(vm);
}

static uint64_t class_of_object(const struct hotspot *vm, uint64_t start)
{
    uint64_t pointer =
        vm->has_compact_headers
            ? jvm_read_pointer(vm->memory, start) >> COMPACT_CLASS_SHIFT
            : jvm_read_number(vm->memory, start + LOCK_WORD_BYTES, class_pointer_bytes(vm));

    return pointer && vm->classes.is_used ? hotspot_expand(&vm->classes, pointer) : pointer;
}

/* Here and below, false means that the class makes no sense, or that memory ran out. */
static bool add_field(struct jvm_objects *objects, jvm_field_list *fields, struct jvm_field field)
{
    objects->lacked_memory |= !field.type || !ARRAY_PUSH(fields, field);
    return !objects->lacked_memory;
}

static bool list_header(struct jvm_objects *objects, jvm_field_list *fields)
{
    const struct jvm_field lock = {"(lock word)", "header", 0, LOCK_WORD_BYTES};
    const struct jvm_field class = {"(class)", "header", LOCK_WORD_BYTES,
                                    class_pointer_bytes(objects->vm)};

    return add_field(objects, fields, lock) && (!class.bytes || add_field(objects, fields, class));
}

static bool list_array(struct jvm_objects *objects, const char *descriptor, uint32_t helper,
                       jvm_field_list *fields)
{
    CLEANUP(buffer_release) struct buffer type = {0};
    const struct jvm_field length = {"length", "int", header_bytes(objects->vm), LENGTH_BYTES};
    struct jvm_field element = {.name = "[]", .offset = (uint8_t)(helper >> ARRAY_HEADER_SHIFT)};

    if (descriptor[0] != '[' || element.offset < length.offset + length.bytes) {
        return false;
    }
    element.bytes = jvm_fields_name_type(objects->vm, descriptor + 1, &type);
    element.type =
        type.failed ? NULL : jvm_snapshot_keep_text(objects->snapshot, buffer_text(&type));
    return element.bytes && add_field(objects, fields, length) &&
           add_field(objects, fields, element);
}

static bool list_declared(struct jvm_objects *objects, uint64_t class, bool statics,
                          jvm_field_list *fields)
{
    bool is_sound = false;

    objects->lacked_memory |=
        !jvm_fields_read(objects->vm, class, statics, objects->snapshot, fields, &is_sound);
    return is_sound;
}

static bool keep_layout(struct jvm_objects *objects, struct jvm_layout layout,
                        const char *class_name, const jvm_field_list *fields)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    struct jvm_snapshot *snapshot = objects->snapshot;
    struct jvm_field *kept = jvm_snapshot_alloc(snapshot, fields->count, sizeof(*kept));

    if (layout.kind == JVM_ARRAY) {
        (void)jvm_fields_name_type(objects->vm, class_name, &name);
    } else {
        jit_names_append_stable(&name, class_name);
    }
    for (size_t i = 0; kept && i < fields->count; i++) {
        kept[i] = fields->items[i];
        layout.bytes = (uint32_t)max_u64(layout.bytes, kept[i].offset + kept[i].bytes);
    }
    layout.name = jvm_snapshot_keep_text(snapshot, buffer_text(&name));
    layout.fields = kept;
    layout.field_count = (uint32_t)fields->count;
    objects->lacked_memory |=
        !kept || !layout.name || name.failed || !ARRAY_PUSH(&snapshot->layouts, layout);
    return !objects->lacked_memory;
}

static uint32_t layout_of(struct jvm_objects *objects, uint64_t class, bool statics, size_t depth);

/* An array has the header of java.lang.Object, whichever arrays are its superclasses. */
static uint32_t parent_of(struct jvm_objects *objects, uint64_t class, size_t depth)
{
    uint32_t parent = layout_of(objects, hotspot_follow(objects->vm, class, HOTSPOT_CLASS_SUPER),
                                false, depth + 1);

    if (parent && jvm_snapshot_layout(objects->snapshot, parent)->kind == JVM_ARRAY) {
        return jvm_snapshot_layout(objects->snapshot, parent)->parent;
    }
    return parent;
}

static bool add_layout(struct jvm_objects *objects, uint64_t class, bool statics, size_t depth)
{
    AUTO_ARRAY jvm_field_list fields = {0};
    struct jvm_text name = hotspot_class_name(objects->vm, class);
    uint32_t helper =
        (uint32_t)hotspot_read(objects->vm, class, HOTSPOT_CLASS_LAYOUT, sizeof(int32_t));
    struct jvm_layout layout = {.kind = helper > INT32_MAX ? JVM_ARRAY : JVM_INSTANCE};
    bool is_root = strcmp(name.text, "java.lang.Object") == 0;
    bool listed;

    if (!name.text[0] || (statics && layout.kind == JVM_ARRAY)) {
        return false;
    }
    if (statics) {
        layout.kind = JVM_STATICS;
        listed = list_declared(objects, class, true, &fields);
    } else if (is_root) {
        layout.kind = JVM_INSTANCE;
        listed = list_header(objects, &fields);
    } else if (layout.kind == JVM_ARRAY) {
        layout.parent = parent_of(objects, class, depth);
        listed = layout.parent && list_array(objects, name.text, helper, &fields);
    } else {
        layout.parent = parent_of(objects, class, depth);
        layout.bytes = helper & ~(uint32_t)INSTANCE_FLAG_BITS;
        listed = layout.parent && list_declared(objects, class, false, &fields);
    }
    return listed && keep_layout(objects, layout, name.text, &fields);
}

/* 0 unless it is a class: one with a name, whose ancestors lead to java.lang.Object. */
static uint32_t layout_of(struct jvm_objects *objects, uint64_t class, bool statics, size_t depth)
{
    if (!class || class % sizeof(uint64_t) != 0 || depth > JVM_ANCESTOR_LIMIT) {
        return 0;
    }
    const struct known_class key = {class, hotspot_follow(objects->vm, class, HOTSPOT_CLASS_NAME),
                                    statics, 0};
    struct known_class *known = row_set_find(&objects->classes, &key);

    if (known) {
        return (uint32_t)known->layout;
    }
    if (jvm_snapshot_is_full(objects->snapshot) || !add_layout(objects, class, statics, depth)) {
        return 0;
    }
    known = row_set_upsert(&objects->classes, &key);
    if (!known) {
        objects->lacked_memory = true;
        return 0;
    }
    known->layout = objects->snapshot->layouts.count;
    return (uint32_t)known->layout;
}

/* The layout, from this one up through its parents, that declares just such a field; or 0. */
static uint32_t declarer_of(const struct jvm_snapshot *snapshot, uint32_t number, uint64_t offset,
                            uint32_t width_bytes)
{
    for (; number; number = jvm_snapshot_layout(snapshot, number)->parent) {
        const struct jvm_layout *layout = jvm_snapshot_layout(snapshot, number);

        for (size_t i = 0; i < layout->field_count; i++) {
            if (layout->fields[i].offset == offset && layout->fields[i].bytes == width_bytes) {
                return number;
            }
        }
    }
    return 0;
}

/* Vector instructions take several elements at once, so any width will do. */
static bool is_element(const struct hotspot *vm, uint64_t start, const struct jvm_field *first,
                       uint64_t offset)
{
    return offset >= first->offset &&
           (offset - first->offset) / first->bytes <
               jvm_read_number(vm->memory, start + header_bytes(vm), LENGTH_BYTES);
}

bool jvm_objects_find_field(struct jvm_objects *objects, uint64_t start, uint64_t address,
                            uint32_t width_bytes, struct jvm_access *access)
{
    const struct hotspot *vm = objects->vm;
    uint64_t offset = address - start;

    if (start % OBJECT_ALIGNMENT != 0 || start > address ||
        start - vm->heap_start >= vm->heap_bytes) {
        return false;
    }
    uint32_t number = layout_of(objects, class_of_object(vm, start), false, 0);
    if (!number) {
        return false;
    }
    const struct jvm_layout layout = *jvm_snapshot_layout(objects->snapshot, number);
    access->offset = (uint32_t)offset;
    if (offset < header_bytes(vm)) {
        access->layout = offset < layout.bytes ? number : 0;
    } else if (layout.kind == JVM_ARRAY && is_element(vm, start, &layout.fields[1], offset)) {
        access->layout = number;
        access->offset = layout.fields[1].offset;
    } else if (layout.kind == JVM_ARRAY) {
        access->layout = offset == header_bytes(vm) && width_bytes == LENGTH_BYTES ? number : 0;
    } else {
        if (offset >= layout.bytes && strcmp(layout.name, "java.lang.Class") == 0) {
            number = layout_of(
                objects, jvm_read_pointer(vm->memory, start + vm->mirror_class_offset), true, 0);
        }
        access->layout = declarer_of(objects->snapshot, number, offset, width_bytes);
    }
    return access->layout != 0;
}
