#include "collector/jvm/exports.h"

#include <elf.h>
#include <string.h>

enum {
    DYNAMIC_ENTRY_LIMIT = 256,
    SYMBOL_LIMIT = 1 << 17, /* libjvm.so exports under 10,000 */
    NAME_BYTES = 64,
};

static uint64_t find_dynamic_section(int memory, uint64_t base)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (!jvm_read(memory, base, &header, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return 0;
    }
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        if (!jvm_read(memory, base + header.e_phoff + i * sizeof(segment), &segment,
                      sizeof(segment))) {
            break;
        }
        if (segment.p_type == PT_DYNAMIC) {
            return base + segment.p_vaddr;
        }
    }
    return 0;
}

static uint64_t find_table(int memory, uint64_t base, uint64_t dynamic, int64_t tag)
{
    Elf64_Dyn entry;

    for (uint64_t i = 0; dynamic && i < DYNAMIC_ENTRY_LIMIT; i++) {
        if (!jvm_read(memory, dynamic + i * sizeof(entry), &entry, sizeof(entry)) ||
            entry.d_tag == DT_NULL) {
            break;
        }
        if (entry.d_tag == tag) {
            /* glibc relocates these entries, and musl does not. */
            return entry.d_un.d_ptr < base ? base + entry.d_un.d_ptr : entry.d_un.d_ptr;
        }
    }
    return 0;
}

void jvm_exports_find(int memory, uint64_t base, const char *const *names, uint64_t *addresses,
                      size_t count)
{
    uint64_t dynamic = find_dynamic_section(memory, base);
    uint64_t symbols = find_table(memory, base, dynamic, DT_SYMTAB);
    uint64_t strings = find_table(memory, base, dynamic, DT_STRTAB);
    size_t missing = symbols && strings ? count : 0;
    Elf64_Sym symbol;

    memset(addresses, 0, count * sizeof(*addresses));
    /*
     * Only the hash table says how many symbols there are, so the search ends with the last name.
     */
    for (uint64_t i = 0; missing && i < SYMBOL_LIMIT; i++) {
        if (!jvm_read(memory, symbols + i * sizeof(symbol), &symbol, sizeof(symbol))) {
            break;
        }
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) {
            continue;
        }
        struct jvm_text name = jvm_read_text(memory, strings + symbol.st_name, NAME_BYTES);
        for (size_t j = 0; j < count; j++) {
            if (!addresses[j] && strcmp(name.text, names[j]) == 0) {
                addresses[j] = base + symbol.st_value;
                missing--;
            }
        }
    }
}
