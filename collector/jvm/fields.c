#include "collector/jvm/fields.h"

#include "collector/symbols/jit_names.h"

enum {
    FIELD_DATA_LIMIT_BYTES = 1 << 20,
    OFFSET_LIMIT = 1 << 24,
    ACCESS_STATIC = 0x8,
    /* Each of these flags adds a number to an entry: an initial value, a generic type, a group. */
    FLAGS_WITH_EXTRAS = 0x1 | 0x4 | 0x10,
};

struct field_entry {
    uint64_t name_index; /* in the constant pool, like the next */
    uint64_t type_index;
    uint64_t offset;
    uint64_t access;
};

/* HotSpot's UNSIGNED5: up to five bytes, of which all but the last are 192 or more. */
static uint64_t take_packed(struct cursor *stream)
{
    uint64_t sum = 0;

    for (unsigned i = 0; i < 5; i++) {
        uint64_t byte = cursor_u8(stream);

        sum += (byte - 1) << (6 * i);
        if (byte < 192) {
            break;
        }
    }
    return sum;
}

/* Since JDK 21. */
static struct field_entry take_from_stream(struct cursor *stream)
{
    struct field_entry entry = {.name_index = take_packed(stream)};

    entry.type_index = take_packed(stream);
    entry.offset = take_packed(stream);
    entry.access = take_packed(stream);
    for (int extras = __builtin_popcountll(take_packed(stream) & FLAGS_WITH_EXTRAS); extras > 0;
         extras--) {
        (void)take_packed(stream);
    }
    return entry;
}

static struct field_entry take_from_table(struct cursor *table)
{
    struct field_entry entry = {.access = cursor_u16(table)};

    entry.name_index = cursor_u16(table);
    entry.type_index = cursor_u16(table);
    cursor_skip(table, sizeof(uint16_t));  /* the initial value's index */
    entry.offset = cursor_u32(table) >> 2; /* above two bits of tags */
    return entry;
}

uint32_t jvm_fields_name_type(const struct hotspot *vm, const char *descriptor, struct buffer *name)
{
    static const struct {
        const char *name;
        char letter;
        uint32_t bytes;
    } primitives[] = {
        {"boolean", 'Z', 1}, {"byte", 'B', 1},  {"char", 'C', 2}, {"short", 'S', 2},
        {"int", 'I', 4},     {"float", 'F', 4}, {"long", 'J', 8}, {"double", 'D', 8},
    };
    uint32_t reference_bytes = vm->references.is_used ? sizeof(uint32_t) : sizeof(uint64_t);
    size_t dimensions = strspn(descriptor, "[");
    const char *element = descriptor + dimensions;
    uint32_t bytes = 0;

    if (*element == 'L') {
        struct jvm_text class = {{0}};

        for (size_t i = 0; i + 1 < JVM_TEXT_BYTES && element[i + 1] && element[i + 1] != ';'; i++) {
            class.text[i] = (char)(element[i + 1] == '/' ? '.' : element[i + 1]);
        }
        jit_names_append_stable(name, class.text);
        bytes = reference_bytes;
    }
    for (size_t i = 0; i < LENGTH_OF(primitives); i++) {
        if (*element == primitives[i].letter && !element[1]) {
            buffer_append_text(name, primitives[i].name);
            bytes = dimensions ? reference_bytes : primitives[i].bytes;
        }
    }
    for (size_t i = 0; i < dimensions; i++) {
        buffer_append_text(name, "[]");
    }
    return bytes;
}

/* Leaves `field->bytes` 0 if the entry makes no sense. */
static bool name_field(const struct hotspot *vm, uint64_t pool, struct field_entry entry,
                       struct jvm_snapshot *snapshot, struct jvm_field *field)
{
    CLEANUP(buffer_release) struct buffer type = {0};
    struct jvm_text name = hotspot_pool_text(vm, pool, entry.name_index);
    uint32_t bytes =
        jvm_fields_name_type(vm, hotspot_pool_text(vm, pool, entry.type_index).text, &type);

    *field = (struct jvm_field){
        .name = jvm_snapshot_keep_text(snapshot, name.text),
        .type = jvm_snapshot_keep_text(snapshot, buffer_text(&type)),
        .offset = (uint32_t)entry.offset,
        .bytes = name.text[0] && entry.offset < OFFSET_LIMIT ? bytes : 0,
    };
    return field->name && field->type && !type.failed;
}

static int compare_offsets(const void *a, const void *b)
{
    return compare_u64(((const struct jvm_field *)a)->offset,
                       ((const struct jvm_field *)b)->offset);
}

bool jvm_fields_read(const struct hotspot *vm, uint64_t class, bool statics,
                     struct jvm_snapshot *snapshot, jvm_field_list *fields, bool *is_sound)
{
    bool is_stream = vm->has[HOTSPOT_CLASS_FIELD_STREAM];
    uint64_t pool = hotspot_follow(vm, class, HOTSPOT_CLASS_POOL);
    uint64_t array = hotspot_follow(
        vm, class, is_stream ? HOTSPOT_CLASS_FIELD_STREAM : HOTSPOT_CLASS_FIELD_TABLE);
    uint64_t length = jvm_read_number(vm->memory, array, sizeof(int32_t));
    size_t size = min_u64(is_stream ? length : length * sizeof(uint16_t), FIELD_DATA_LIMIT_BYTES);
    AUTO_FREE uint8_t *bytes = array_new(size, 1);

    if (!bytes) {
        return false;
    }
    struct cursor data = cursor_over(bytes, size);
    data.overrun = !jvm_read(vm->memory, array + vm->items[HOTSPOT_ARRAY_DATA], bytes, size) ||
                   hotspot_follow(vm, pool, HOTSPOT_POOL_CLASS) != class;

    /* The fields that the JVM adds for itself come after these, and have no names in the pool. */
    uint64_t count = is_stream
                         ? take_packed(&data)
                         : hotspot_read(vm, class, HOTSPOT_CLASS_FIELD_COUNT, sizeof(uint16_t));
    if (is_stream) {
        (void)take_packed(&data);
    }
    for (uint64_t i = 0; i < count && !data.overrun; i++) {
        struct field_entry entry = is_stream ? take_from_stream(&data) : take_from_table(&data);
        struct jvm_field field;

        if (((entry.access & ACCESS_STATIC) != 0) != statics) {
            continue;
        }
        if (!name_field(vm, pool, entry, snapshot, &field) || !ARRAY_PUSH(fields, field)) {
            return false;
        }
        data.overrun |= !field.bytes || jvm_snapshot_is_full(snapshot);
    }
    ARRAY_SORT(fields, compare_offsets);
    *is_sound = !data.overrun;
    return true;
}
