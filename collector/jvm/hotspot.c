#include "collector/jvm/hotspot.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "collector/jvm/exports.h"
#include "common/util/text.h"

#define STILL_STARTING "it was still starting"

enum {
    ENTRY_LIMIT = 8192, /* of each table; the longest, of flags, has about 1,300 */
    NAME_BYTES = 128,
    SHIFT_LIMIT = 16,
    NAMES_PER_ITEM = 3,
};

/*
 * What each item is called, in the newest versions first. A name with no member is a type's size.
 */
static const char *const item_names[HOTSPOT_ITEM_COUNT][NAMES_PER_ITEM] = {
    [HOTSPOT_CODE_HEAPS] = {"CodeCache::_heaps"},
    [HOTSPOT_LIST_LENGTH] = {"GrowableArrayBase::_len", "GenericGrowableArray::_len"},
    [HOTSPOT_LIST_ITEMS] = {"GrowableArray<int>::_data"},
    [HOTSPOT_CODE_HEAP_MEMORY] = {"CodeHeap::_memory"},
    [HOTSPOT_CODE_HEAP_SEGMENT_MAP] = {"CodeHeap::_segmap"},
    [HOTSPOT_CODE_HEAP_SEGMENT_SHIFT] = {"CodeHeap::_log2_segment_size"},
    [HOTSPOT_SPACE_LOW] = {"VirtualSpace::_low"},
    [HOTSPOT_SPACE_HIGH] = {"VirtualSpace::_high"},
    [HOTSPOT_BLOCK_USED] = {"HeapBlock::Header::_used"},
    [HOTSPOT_BLOCK_BYTES] = {"HeapBlock"},
    [HOTSPOT_BLOB_NAME] = {"CodeBlob::_name"},
    [HOTSPOT_BLOB_DATA_OFFSET] = {"CodeBlob::_data_offset"},
    [HOTSPOT_BLOB_FRAME_WORDS] = {"CodeBlob::_frame_size"},
    [HOTSPOT_BLOB_FRAME_COMPLETE] = {"CodeBlob::_frame_complete_offset"},
    [HOTSPOT_NMETHOD_METHOD] = {"nmethod::_method", "CompiledMethod::_method"},
    [HOTSPOT_NMETHOD_STUB_OFFSET] = {"nmethod::_stub_offset"},
    [HOTSPOT_NMETHOD_COMPILE_ID] = {"nmethod::_compile_id"},
    [HOTSPOT_METHOD_CONSTANT_PART] = {"Method::_constMethod"},
    [HOTSPOT_METHOD_POOL] = {"ConstMethod::_constants"},
    [HOTSPOT_METHOD_NAME_INDEX] = {"ConstMethod::_name_index"},
    [HOTSPOT_POOL_CLASS] = {"ConstantPool::_pool_holder"},
    [HOTSPOT_POOL_LENGTH] = {"ConstantPool::_length"},
    [HOTSPOT_POOL_BYTES] = {"ConstantPool"},
    [HOTSPOT_SYMBOL_LENGTH] = {"Symbol::_length"},
    [HOTSPOT_SYMBOL_TEXT] = {"Symbol::_body"},
    [HOTSPOT_CLASS_NAME] = {"Klass::_name"},
    [HOTSPOT_CLASS_SUPER] = {"Klass::_super"},
    [HOTSPOT_CLASS_LAYOUT] = {"Klass::_layout_helper"},
    [HOTSPOT_CLASS_POOL] = {"InstanceKlass::_constants"},
    [HOTSPOT_ARRAY_DATA] = {"Array<u2>::_data"},
    [HOTSPOT_MIRROR_CLASS] = {"java_lang_Class::_klass_offset"},
    [HOTSPOT_CLASS_BASE] = {"CompressedKlassPointers::_base",
                            "CompressedKlassPointers::_narrow_klass._base",
                            "Universe::_narrow_klass._base"},
    [HOTSPOT_CLASS_SHIFT] = {"CompressedKlassPointers::_shift",
                             "CompressedKlassPointers::_narrow_klass._shift",
                             "Universe::_narrow_klass._shift"},
    [HOTSPOT_REFERENCE_BASE] = {"CompressedOops::_base", "CompressedOops::_narrow_oop._base",
                                "Universe::_narrow_oop._base"},
    [HOTSPOT_REFERENCE_SHIFT] = {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
                                 "Universe::_narrow_oop._shift"},
    [HOTSPOT_HEAP] = {"Universe::_collectedHeap"},
    [HOTSPOT_HEAP_RESERVED] = {"CollectedHeap::_reserved"},
    [HOTSPOT_REGION_START] = {"MemRegion::_start"},
    [HOTSPOT_REGION_WORDS] = {"MemRegion::_word_size"},
    [HOTSPOT_FLAGS] = {"JVMFlag::flags"},
    [HOTSPOT_FLAG_COUNT] = {"JVMFlag::numFlags"},
    [HOTSPOT_FLAG_BYTES] = {"JVMFlag"},
    [HOTSPOT_FLAG_NAME] = {"JVMFlag::_name"},
    [HOTSPOT_FLAG_VALUE] = {"JVMFlag::_addr"},
    [HOTSPOT_COMMAND] = {"Arguments::_java_command"},
    [HOTSPOT_BLOB_CODE] = {"CodeBlob::_code_begin"},
    [HOTSPOT_BLOB_CODE_OFFSET] = {"CodeBlob::_code_offset"},
    [HOTSPOT_CLASS_FIELD_STREAM] = {"InstanceKlass::_fieldinfo_stream"},
    [HOTSPOT_CLASS_FIELD_TABLE] = {"InstanceKlass::_fields"},
    [HOTSPOT_CLASS_FIELD_COUNT] = {"InstanceKlass::_java_fields_count"},
};

/* The variables that say where the two tables are, and what their entries look like. */
enum export {
    STRUCTS,
    STRUCT_STRIDE,
    STRUCT_TYPE_NAME,
    STRUCT_MEMBER_NAME,
    STRUCT_IS_STATIC,
    STRUCT_OFFSET,
    STRUCT_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    EXPORT_COUNT,
};

static bool read_exports(int memory, uint64_t library, uint64_t values[EXPORT_COUNT])
{
    static const char *const names[EXPORT_COUNT] = {
        [STRUCTS] = "gHotSpotVMStructs",
        [STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
        [STRUCT_TYPE_NAME] = "gHotSpotVMStructEntryTypeNameOffset",
        [STRUCT_MEMBER_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
        [STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
        [STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
        [STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
        [TYPES] = "gHotSpotVMTypes",
        [TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
        [TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
        [TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
    };

    jvm_exports_find(memory, library, names, values, EXPORT_COUNT);
    for (size_t i = 0; i < EXPORT_COUNT; i++) {
        if (!values[i]) {
            return false;
        }
        values[i] = jvm_read_pointer(memory, values[i]);
    }
    return true;
}

static struct jvm_text read_name_at(const struct hotspot *vm, uint64_t pointer_address)
{
    return jvm_read_text(vm->memory, jvm_read_pointer(vm->memory, pointer_address), NAME_BYTES);
}

static void note_item(struct hotspot *vm, const char *name, uint64_t value_address)
{
    for (size_t item = 0; item < HOTSPOT_ITEM_COUNT; item++) {
        for (size_t i = 0; i < NAMES_PER_ITEM && item_names[item][i]; i++) {
            if (strcmp(item_names[item][i], name) == 0) {
                vm->items[item] = jvm_read_pointer(vm->memory, value_address);
                vm->has[item] = true;
            }
        }
    }
}

/* Each table ends with an entry that has no name. */
static void read_tables(struct hotspot *vm, const uint64_t exports[EXPORT_COUNT])
{
    for (uint64_t i = 0; i < ENTRY_LIMIT; i++) {
        uint64_t entry = exports[STRUCTS] + i * exports[STRUCT_STRIDE];
        struct jvm_text type = read_name_at(vm, entry + exports[STRUCT_TYPE_NAME]);
        char name[2 * JVM_TEXT_BYTES + 2];

        if (!type.text[0]) {
            break;
        }
        bool is_static =
            jvm_read_number(vm->memory, entry + exports[STRUCT_IS_STATIC], sizeof(int32_t));
        (void)snprintf(name, sizeof(name), "%s::%s", type.text,
                       read_name_at(vm, entry + exports[STRUCT_MEMBER_NAME]).text);
        note_item(vm, name, entry + exports[is_static ? STRUCT_ADDRESS : STRUCT_OFFSET]);
    }
    for (uint64_t i = 0; i < ENTRY_LIMIT; i++) {
        uint64_t entry = exports[TYPES] + i * exports[TYPE_STRIDE];
        struct jvm_text type = read_name_at(vm, entry + exports[TYPE_NAME]);

        if (!type.text[0]) {
            break;
        }
        note_item(vm, type.text, entry + exports[TYPE_SIZE]);
    }
}

/* HOTSPOT_ITEM_COUNT if none is. */
static enum hotspot_item first_missing(const struct hotspot *vm)
{
    for (enum hotspot_item item = 0; item < HOTSPOT_FIRST_OPTIONAL; item++) {
        if (!vm->has[item]) {
            return item;
        }
    }
    if (!vm->has[HOTSPOT_BLOB_CODE_OFFSET] && !vm->has[HOTSPOT_BLOB_CODE]) {
        return HOTSPOT_BLOB_CODE_OFFSET;
    }
    bool has_table = vm->has[HOTSPOT_CLASS_FIELD_TABLE] && vm->has[HOTSPOT_CLASS_FIELD_COUNT];
    return vm->has[HOTSPOT_CLASS_FIELD_STREAM] || has_table ? HOTSPOT_ITEM_COUNT
                                                            : HOTSPOT_CLASS_FIELD_STREAM;
}

static void read_flags(struct hotspot *vm)
{
    const struct {
        const char *name;
        bool *value;
    } wanted[] = {
        {"UseCompressedOops", &vm->references.is_used},
        {"UseCompressedClassPointers", &vm->classes.is_used},
        {"UseCompactObjectHeaders", &vm->has_compact_headers},
    };
    uint64_t flags = hotspot_follow(vm, 0, HOTSPOT_FLAGS);
    uint64_t count = min_u64(hotspot_follow(vm, 0, HOTSPOT_FLAG_COUNT), ENTRY_LIMIT);

    vm->classes.is_used = true; /* the flag is on its way out, and the feature stays */
    for (uint64_t i = 0; i < count; i++) {
        uint64_t flag = flags + i * vm->items[HOTSPOT_FLAG_BYTES];
        struct jvm_text name = read_name_at(vm, flag + vm->items[HOTSPOT_FLAG_NAME]);

        for (size_t j = 0; j < LENGTH_OF(wanted); j++) {
            if (strcmp(name.text, wanted[j].name) == 0) {
                *wanted[j].value =
                    jvm_read_number(vm->memory, hotspot_follow(vm, flag, HOTSPOT_FLAG_VALUE), 1);
            }
        }
    }
}

static void read_compression(const struct hotspot *vm, enum hotspot_item base,
                             enum hotspot_item shift, struct hotspot_compression *compression)
{
    compression->base = hotspot_follow(vm, 0, base);
    compression->shift =
        (unsigned)min_u64(hotspot_read(vm, 0, shift, sizeof(int32_t)), SHIFT_LIMIT);
}

static void read_heap_bounds(struct hotspot *vm)
{
    uint64_t region = hotspot_follow(vm, 0, HOTSPOT_HEAP) + vm->items[HOTSPOT_HEAP_RESERVED];
    uint64_t words = hotspot_follow(vm, region, HOTSPOT_REGION_WORDS);

    vm->heap_start = hotspot_follow(vm, region, HOTSPOT_REGION_START);
    vm->heap_bytes = words ? words * sizeof(uint64_t) : UINT64_MAX;
}

/* The JVM makes java.lang.Class after its heap, and once it has settled how to compress. */
static bool has_started(const struct hotspot *vm)
{
    uint64_t heaps = hotspot_follow(vm, 0, HOTSPOT_CODE_HEAPS);

    return vm->mirror_class_offset && heaps && hotspot_follow(vm, 0, HOTSPOT_HEAP);
}

bool hotspot_open(struct hotspot *vm, int memory, uint64_t library, struct error *error)
{
    uint64_t exports[EXPORT_COUNT];

    *vm = (struct hotspot){.memory = memory};
    if (!read_exports(memory, library, exports)) {
        return failure(error, "it is not a 64-bit HotSpot");
    }
    /* The library's constructors set these. Until then a walk would read one entry to the limit. */
    if (!exports[STRUCT_STRIDE] || !exports[TYPE_STRIDE]) {
        return failure(error, STILL_STARTING);
    }
    read_tables(vm, exports);
    enum hotspot_item missing = first_missing(vm);
    if (missing != HOTSPOT_ITEM_COUNT) {
        return failure(error, "this version of HotSpot does not describe %s",
                       item_names[missing][0]);
    }
    vm->mirror_class_offset = hotspot_read(vm, 0, HOTSPOT_MIRROR_CLASS, sizeof(int32_t));
    if (!has_started(vm)) {
        return failure(error, STILL_STARTING);
    }
    read_flags(vm);
    read_compression(vm, HOTSPOT_REFERENCE_BASE, HOTSPOT_REFERENCE_SHIFT, &vm->references);
    read_compression(vm, HOTSPOT_CLASS_BASE, HOTSPOT_CLASS_SHIFT, &vm->classes);
    read_heap_bounds(vm);
    return true;
}

/* A name that was freed meanwhile is mostly binary, which no real one is. */
static struct jvm_text read_symbol(const struct hotspot *vm, uint64_t symbol)
{
    uint64_t length =
        symbol ? hotspot_read(vm, symbol, HOTSPOT_SYMBOL_LENGTH, sizeof(uint16_t)) : 0;
    struct jvm_text name =
        jvm_read_text(vm->memory, symbol + vm->items[HOTSPOT_SYMBOL_TEXT], length);

    for (size_t i = 0; name.text[0] && i < min_u64(length, JVM_TEXT_BYTES - 1); i++) {
        if (iscntrl((unsigned char)name.text[i])) {
            name.text[0] = '\0';
        }
    }
    return name;
}

struct jvm_text hotspot_pool_text(const struct hotspot *vm, uint64_t pool, uint64_t index)
{
    bool is_inside = pool && index < hotspot_read(vm, pool, HOTSPOT_POOL_LENGTH, sizeof(int32_t));

    /* The entries follow the pool's own members. */
    return read_symbol(
        vm,
        is_inside ? hotspot_follow(vm, pool + index * sizeof(uint64_t), HOTSPOT_POOL_BYTES) : 0);
}

struct jvm_text hotspot_class_name(const struct hotspot *vm, uint64_t class)
{
    struct jvm_text name =
        read_symbol(vm, class ? hotspot_follow(vm, class, HOTSPOT_CLASS_NAME) : 0);

    for (char *slash = strchr(name.text, '/'); slash; slash = strchr(slash, '/')) {
        *slash = text_starts_with(slash, "/0x") ? '+' : '.';
    }
    return name;
}

struct jvm_text hotspot_program(const struct hotspot *vm)
{
    struct jvm_text command =
        jvm_read_text(vm->memory, hotspot_follow(vm, 0, HOTSPOT_COMMAND), JVM_TEXT_BYTES);
    struct jvm_text program;

    command.text[strcspn(command.text, " ")] = '\0';
    const char *name = text_base_name(command.text);
    const char *suffix = strrchr(name, '.');
    size_t length = strlen(name);

    if (suffix && (strcmp(suffix, ".jar") == 0 || strcmp(suffix, ".war") == 0)) {
        length = 0;
        while (name + length < suffix &&
               !(name[length] == '-' && isdigit((unsigned char)name[length + 1]))) {
            length++;
        }
    }
    (void)snprintf(program.text, sizeof(program.text), "%.*s", (int)length, name);
    return program;
}
