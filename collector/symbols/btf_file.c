#include "collector/symbols/btf_file.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "collector/symbols/untrusted_file.h"
#include "common/util/file.h"

enum {
    /* A kernel's has less than 10 MiB. */
    BTF_LIMIT_BYTES = 256 << 20
};

void btf_file_silence_library(void)
{
    (void)libbpf_set_print(NULL);
}

/* libbpf hands out pointers into the bytes, and does not check that they are aligned. */
static bool has_aligned_header(struct cursor bytes)
{
    uint16_t magic = cursor_u16(&bytes);

    cursor_skip(&bytes, 2); /* the version and flags */
    return magic == BTF_MAGIC && cursor_u32(&bytes) % sizeof(uint32_t) == 0 && !bytes.overrun;
}

/* libbpf exports btf__new_split only from version 1.4, so a module's BTF goes through a file. */
static bool parse_split(struct cursor bytes, struct btf *base, struct btf **btf,
                        struct error *error)
{
    AUTO_CLOSE int descriptor = memfd_create("btf", MFD_CLOEXEC);
    char path[32];

    if (descriptor < 0 || !file_write_all(descriptor, bytes.bytes, bytes.size)) {
        return failure_errno(error, "cannot hold a module's BTF");
    }
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    *btf = btf__parse_raw_split(path, base);
    return *btf || errno != ENOMEM || failure_memory(error);
}

bool btf_file_parse(struct cursor bytes, struct btf *base, struct btf **btf, struct error *error)
{
    *btf = NULL;
    if (bytes.size > BTF_LIMIT_BYTES || !has_aligned_header(bytes)) {
        return true;
    }
    if (base) {
        return parse_split(bytes, base, btf, error);
    }
    *btf = btf__new(bytes.bytes, (uint32_t)bytes.size);
    return *btf || errno != ENOMEM || failure_memory(error);
}

bool btf_file_read(const char *path, struct btf *base, struct btf **btf, struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};

    *btf = NULL;
    if (!untrusted_file_read(path, &contents)) {
        return buffer_check(&contents, error);
    }
    return btf_file_parse(cursor_over(contents.bytes, contents.size), base, btf, error);
}
