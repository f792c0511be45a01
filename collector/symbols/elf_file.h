/*
 * One open ELF file and what it has to offer. It holds no descriptor, so thousands can be open.
 * libelf is not thread-safe: one thread at a time.
 */
#ifndef COLLECTOR_SYMBOLS_ELF_FILE_H
#define COLLECTOR_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "common/util/basics.h"
#include "common/util/buffer.h"
#include "common/util/build_id.h"
#include "common/util/cursor.h"

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    char *path;           /* NULL if it was made from memory */
    struct buffer memory; /* its bytes, unless they are mapped from `path` */
    struct stat status;
    uint64_t inode_generation; /* 0 if the file system does not say */
    bool hides_device;         /* stat does not give the device that perf is told */
    bool was_whole;            /* mapped_file_is_whole, when it was opened */
    struct build_id build_id;
    Elf_Scn *symtab; /* each NULL unless it is there with its contents */
    Elf_Scn *dynsym;
    bool has_code; /* a separate debug file has only the headers of its code */
    bool has_dwarf;
};

enum elf_packing {
    ELF_PLAIN,
    ELF_MAY_BE_COMPRESSED, /* as kernel modules are */
};

/* Leaves `*file` NULL if there is no ELF file at the path. Fails only when memory runs out. */
MUST_CHECK bool elf_file_open(const char *path, enum elf_packing packing, struct elf_file **file,
                              struct error *error);

/* The same for bytes in memory. Takes them, and leaves `contents` empty. */
MUST_CHECK bool elf_file_adopt(struct buffer *contents, struct elf_file **file,
                               struct error *error);

void elf_file_close(struct elf_file *file); /* accepts NULL */

/* Whether two statuses are of one file, unchanged. */
bool elf_file_is_same(const struct stat *a, const struct stat *b);

/* Whether it was written to while it was open, so that what was read of it may be wrong. */
bool elf_file_has_changed(const struct elf_file *file);

enum inode_match {
    INODE_DIFFERS,
    INODE_SAME_NUMBER, /* and its file system does not say whether it is on that device */
    INODE_SAME,
};

/* Compares it with a recorded map. A generation of 0 is unknown. */
enum inode_match elf_file_match_inode(const struct elf_file *file, uint64_t device, uint64_t inode,
                                      uint64_t generation);

/* The first section of this name, with its header, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Never NULL. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* The section's bytes as they are in the file. Empty if it has none, or lies outside the file. */
struct cursor elf_file_bytes(const struct elf_file *file, const GElf_Shdr *header);

/*
 * For .gnu_debuglink and .gnu_debugaltlink: the file name that the section starts with, and in
 * `rest` what follows its NUL. NULL if there is none.
 */
const char *elf_file_link(const struct elf_file *file, const char *section, struct cursor *rest);

/* The checksum of the whole file that .gnu_debuglink holds. */
uint32_t elf_file_crc(const struct elf_file *file);

/* Keeps the first BUILD_ID_BYTES, as perf does. */
struct build_id elf_file_make_build_id(const void *bytes, size_t size);

/* Whether both are known and equal. Older perf pads a short id with zeros. */
bool elf_file_build_id_matches(const struct build_id *a, const struct build_id *b);

#endif
