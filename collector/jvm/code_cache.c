#include "collector/jvm/code_cache.h"

#include "collector/symbols/jit_names.h"

enum {
    CODE_HEAP_LIMIT = 8,
    SEGMENT_SHIFT_LIMIT = 12,
    SEGMENT_HOP_LIMIT = 256,
    FREE_SEGMENT = 0xff,
    BLOB_NAME_BYTES = 64,
};

/* Each byte of the map says how many segments to go back, and is 0 where a block starts. */
static uint64_t find_block(const struct hotspot *vm, uint64_t heap, uint64_t code_address)
{
    uint64_t space = heap + vm->items[HOTSPOT_CODE_HEAP_MEMORY];
    uint64_t low = hotspot_follow(vm, space, HOTSPOT_SPACE_LOW);

    if (code_address < low || code_address >= hotspot_follow(vm, space, HOTSPOT_SPACE_HIGH)) {
        return 0;
    }
    uint64_t map =
        hotspot_follow(vm, heap + vm->items[HOTSPOT_CODE_HEAP_SEGMENT_MAP], HOTSPOT_SPACE_LOW);
    uint64_t shift =
        min_u64(hotspot_read(vm, heap, HOTSPOT_CODE_HEAP_SEGMENT_SHIFT, sizeof(int32_t)),
                SEGMENT_SHIFT_LIMIT);
    uint64_t segment = (code_address - low) >> shift;

    for (size_t hops = 0; hops < SEGMENT_HOP_LIMIT; hops++) {
        uint64_t back = jvm_read_number(vm->memory, map + segment, 1);

        if (back == 0) {
            return low + (segment << shift);
        }
        if (back == FREE_SEGMENT || back > segment) {
            break;
        }
        segment -= back;
    }
    return 0;
}

static struct jvm_text blob_name(const struct hotspot *vm, uint64_t blob)
{
    return jvm_read_text(vm->memory, hotspot_follow(vm, blob, HOTSPOT_BLOB_NAME), BLOB_NAME_BYTES);
}

static bool is_method(const char *blob_name)
{
    return strcmp(blob_name, "nmethod") == 0 || strcmp(blob_name, "native nmethod") == 0;
}

bool jvm_blob_find(const struct hotspot *vm, uint64_t code_address, struct jvm_blob *blob)
{
    uint64_t list = hotspot_follow(vm, 0, HOTSPOT_CODE_HEAPS);
    uint64_t heaps = hotspot_follow(vm, list, HOTSPOT_LIST_ITEMS);
    uint64_t count =
        min_u64(hotspot_read(vm, list, HOTSPOT_LIST_LENGTH, sizeof(int32_t)), CODE_HEAP_LIMIT);
    uint64_t block = 0;

    for (uint64_t i = 0; i < count && !block; i++) {
        block = find_block(vm, jvm_read_pointer(vm->memory, heaps + i * sizeof(uint64_t)),
                           code_address);
    }
    if (!block || hotspot_read(vm, block, HOTSPOT_BLOCK_USED, 1) != 1) {
        return false;
    }
    *blob = (struct jvm_blob){.address = block + vm->items[HOTSPOT_BLOCK_BYTES]};
    if (is_method(blob_name(vm, blob->address).text)) {
        blob->compilation =
            hotspot_read(vm, blob->address, HOTSPOT_NMETHOD_COMPILE_ID, sizeof(int32_t));
    }
    return true;
}

/* Appends nothing unless both the class and the method have a name. */
static void append_method_name(const struct hotspot *vm, uint64_t blob, struct buffer *name)
{
    uint64_t method = hotspot_follow(vm, hotspot_follow(vm, blob, HOTSPOT_NMETHOD_METHOD),
                                     HOTSPOT_METHOD_CONSTANT_PART);
    uint64_t pool = hotspot_follow(vm, method, HOTSPOT_METHOD_POOL);
    struct jvm_text class = hotspot_class_name(vm, hotspot_follow(vm, pool, HOTSPOT_POOL_CLASS));
    struct jvm_text own = hotspot_pool_text(
        vm, pool, hotspot_read(vm, method, HOTSPOT_METHOD_NAME_INDEX, sizeof(uint16_t)));

    if (class.text[0] && own.text[0]) {
        jit_names_append_stable(name, class.text);
        buffer_printf(name, ".%s", own.text);
    }
}

/* A method's code is followed by its stubs, which hold data too. */
static struct jvm_code find_bounds(const struct hotspot *vm, struct jvm_blob blob)
{
    enum hotspot_item end_offset =
        blob.compilation ? HOTSPOT_NMETHOD_STUB_OFFSET : HOTSPOT_BLOB_DATA_OFFSET;
    uint64_t end = hotspot_read(vm, blob.address, end_offset, sizeof(int32_t));
    uint64_t start = vm->has[HOTSPOT_BLOB_CODE_OFFSET]
                         ? hotspot_read(vm, blob.address, HOTSPOT_BLOB_CODE_OFFSET, sizeof(int32_t))
                         : hotspot_follow(vm, blob.address, HOTSPOT_BLOB_CODE) - blob.address;

    if (start >= end || end > JVM_BLOB_LIMIT_BYTES ||
        add_saturating(blob.address, end) >> JVM_GENERATION_SHIFT) {
        return (struct jvm_code){0};
    }
    return (struct jvm_code){.start = blob.address + start, .size = end - start};
}

bool jvm_blob_copy(const struct hotspot *vm, struct jvm_blob blob, struct jvm_snapshot *snapshot,
                   struct jvm_code *code)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    struct jvm_code found = find_bounds(vm, blob);
    struct jvm_blob afterwards;

    *code = (struct jvm_code){0};
    if (!found.size) {
        return true;
    }
    if (blob.compilation) {
        uint8_t *bytes = jvm_snapshot_alloc(snapshot, found.size, 1);

        if (!bytes || !jvm_read(vm->memory, found.start, bytes, found.size)) {
            return bytes != NULL;
        }
        found.bytes = bytes;
        found.frame_words =
            (uint16_t)hotspot_read(vm, blob.address, HOTSPOT_BLOB_FRAME_WORDS, sizeof(uint16_t));
        found.prologue_bytes =
            (uint16_t)hotspot_read(vm, blob.address, HOTSPOT_BLOB_FRAME_COMPLETE, sizeof(uint16_t));
        append_method_name(vm, blob.address, &name);
    } else {
        buffer_append_text(&name, blob_name(vm, blob.address).text);
    }
    found.name = jvm_snapshot_keep_text(snapshot, buffer_text(&name));
    if (name.size && jvm_blob_find(vm, found.start, &afterwards) &&
        afterwards.address == blob.address && afterwards.compilation == blob.compilation) {
        *code = found;
    }
    return found.name && !name.failed;
}
