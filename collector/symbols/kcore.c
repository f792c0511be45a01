#include "collector/symbols/kcore.h"

#include <gelf.h>

#include "collector/symbols/untrusted_file.h"

static bool find_segment(int descriptor, uint64_t address, GElf_Phdr *segment)
{
    /* /proc/kcore is as large as the address space, and cannot be mapped. */
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    bool found = false;

    for (int i = 0; elf && !found && gelf_getphdr(elf, i, segment); i++) {
        found = segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz;
    }
    (void)elf_end(elf);
    return found;
}

size_t kcore_read(const char *path, uint64_t address, void *bytes, size_t size)
{
    struct stat status;
    GElf_Phdr segment;
    AUTO_CLOSE int descriptor = untrusted_file_open(path, &status);

    if (descriptor < 0 || !find_segment(descriptor, address, &segment)) {
        return 0;
    }
    uint64_t within = address - segment.p_vaddr;
    uint64_t offset = min_u64(add_saturating(segment.p_offset, within), INT64_MAX);
    ssize_t got = pread(descriptor, bytes, min_u64(size, segment.p_filesz - within), (off_t)offset);

    return got > 0 ? (size_t)got : 0;
}
