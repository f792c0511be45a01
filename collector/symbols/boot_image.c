#include "collector/symbols/boot_image.h"

#include <lz4.h>

#include "collector/compression/decompressor.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/arena.h"

/* Of the setup header in Linux's x86 boot protocol. */
enum {
    SECTOR_BYTES = 512,
    SETUP_SECTORS_AT = 0x1f1,
    MAGIC_AT = 0x202,
    MAGIC = 0x53726448, /* "HdrS" */
    PAYLOAD_AT = 0x248,
};

/* Of LZ4's legacy format, which liblz4's frame functions do not read. */
enum {
    LEGACY_MAGIC = 0x184c2102,
    LEGACY_BLOCK_BYTES = 8 << 20,
};

static struct cursor payload_of(struct cursor image)
{
    cursor_seek(&image, SETUP_SECTORS_AT);
    uint64_t setup_bytes = (cursor_u8(&image) + UINT64_C(1)) * SECTOR_BYTES;

    cursor_seek(&image, MAGIC_AT);
    bool has_magic = cursor_u32(&image) == MAGIC;

    cursor_seek(&image, PAYLOAD_AT);
    uint64_t offset = cursor_u32(&image);
    uint64_t size = cursor_u32(&image);

    cursor_seek(&image, setup_bytes + offset);
    return cursor_slice(&image, has_magic && !image.overrun ? size : 0);
}

/* Each block follows its size. The kernel's build ends them with the size of the whole. */
static bool expand_lz4(struct cursor blocks, struct buffer *contents)
{
    CLEANUP(arena_release) struct arena memory = {0};
    char *room = arena_alloc(&memory, LEGACY_BLOCK_BYTES, 1);

    contents->failed |= !room;
    while (!contents->failed && cursor_left(&blocks) > sizeof(uint32_t)) {
        uint32_t size = cursor_u32(&blocks);
        const char *block = (const char *)cursor_bytes(&blocks, size);
        int made = block && size <= LZ4_MAX_INPUT_SIZE
                       ? LZ4_decompress_safe(block, room, (int)size, LEGACY_BLOCK_BYTES)
                       : -1;

        if (made < 0 || contents->size > SYMBOL_FILE_LIMIT_BYTES) {
            return false;
        }
        buffer_append(contents, room, (size_t)made);
    }
    return !contents->failed;
}

static bool expand(struct cursor payload, struct buffer *contents)
{
    struct cursor blocks = payload;

    return cursor_u32(&blocks) == LEGACY_MAGIC
               ? expand_lz4(blocks, contents)
               : decompressor_read_frame(payload, SYMBOL_FILE_LIMIT_BYTES, contents);
}

bool boot_image_open(const char *path, struct elf_file **file, struct error *error)
{
    CLEANUP(buffer_release) struct buffer packed = {0};
    CLEANUP(buffer_release) struct buffer contents = {0};

    if (!elf_file_open(path, ELF_PLAIN, file, error)) {
        return false;
    }
    if (*file || !untrusted_file_read(path, &packed)) {
        return buffer_check(&packed, error);
    }
    struct cursor payload = payload_of(cursor_over(packed.bytes, packed.size));
    if (payload.size && expand(payload, &contents)) {
        return elf_file_adopt(&contents, file, error);
    }
    return buffer_check(&contents, error);
}
