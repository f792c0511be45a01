#include "collector/symbols/this_host.h"

#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "collector/symbols/elf_file.h"
#include "common/util/cursor.h"
#include "common/util/host_file.h"

static struct build_id read_notes(const char *path)
{
    struct host_file file;

    if (!host_file_read(path, &file)) {
        return (struct build_id){0};
    }
    struct cursor notes = cursor_over(file.text, file.size);
    notes.big_endian = BYTE_ORDER == BIG_ENDIAN;
    while (cursor_left(&notes) > 0 && !notes.overrun) {
        uint64_t name_size = cursor_u32(&notes);
        uint64_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_bytes(&notes, name_size + -name_size % 4);
        const uint8_t *bytes = cursor_bytes(&notes, size + -size % 4);

        if (name && bytes && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
            return elf_file_make_build_id(bytes, size);
        }
    }
    return (struct build_id){0};
}

struct build_id this_host_kernel_id(void)
{
    return read_notes(host_path_in_sysfs("kernel/notes").text);
}

struct build_id this_host_module_id(const char *module)
{
    return read_notes(host_path_in_sysfs("module/%.255s/notes/.note.gnu.build-id", module).text);
}

void this_host_copy_vdso(struct buffer *contents)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    /* The whole file is mapped, and its section table comes last. */
    if (header) {
        buffer_append(contents, header,
                      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    }
}

int32_t this_host_inner_pid(int32_t pid)
{
    struct host_file status;
    char path[32];

    (void)snprintf(path, sizeof(path), "/proc/%d/status", pid);
    (void)host_file_read(path, &status);

    /* There is one number for each namespace, the innermost last. */
    const char *pids = host_file_field(&status, "NStgid");
    const char *last = memrchr(pids, '\t', strcspn(pids, "\n"));
    return (int32_t)strtol(last ? last : pids, NULL, 10);
}
