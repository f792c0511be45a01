#include "collector/symbols/boot_image.h"

#include "collector/compression/decompressor.h"
#include "collector/symbols/untrusted_file.h"

/* Of the setup header in Linux's x86 boot protocol. */
enum {
    SECTOR_BYTES = 512,
    SETUP_SECTORS_AT = 0x1f1,
    MAGIC_AT = 0x202,
    MAGIC = 0x53726448, /* "HdrS" */
    PAYLOAD_AT = 0x248,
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
    if (payload.size && decompressor_read_frame(payload, SYMBOL_FILE_LIMIT_BYTES, &contents)) {
        return elf_file_adopt(&contents, file, error);
    }
    return buffer_check(&contents, error);
}
