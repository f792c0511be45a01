#include "collector/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "collector/compression/decompressor.h"
#include "collector/symbols/mapped_file.h"
#include "collector/symbols/untrusted_file.h"

struct build_id elf_file_make_build_id(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)min_u64(size, BUILD_ID_BYTES)};

    if (size > 0) {
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

bool elf_file_build_id_matches(const struct build_id *a, const struct build_id *b)
{
    struct build_id padded_a = elf_file_make_build_id(a->bytes, a->size);
    struct build_id padded_b = elf_file_make_build_id(b->bytes, b->size);

    return a->size > 0 && b->size > 0 &&
           memcmp(padded_a.bytes, padded_b.bytes, BUILD_ID_BYTES) == 0;
}

bool elf_file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool elf_file_has_changed(const struct elf_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;

    if (!file->path) {
        return false;
    }
    /* One that was replaced or removed is still mapped as it was. */
    bool is_there =
        stat(file->path, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino;
    return (is_there && !elf_file_is_same(&now, then)) ||
           (file->was_whole && !mapped_file_is_whole(file->elf));
}

enum inode_match elf_file_match_inode(const struct elf_file *file, uint64_t device, uint64_t inode,
                                      uint64_t generation)
{
    const struct stat *status = &file->status;
    bool has_generations = generation && file->inode_generation;

    /* A rebuilt file often gets the inode that the old one had. */
    if (inode == 0 || (has_generations && generation != file->inode_generation)) {
        return INODE_DIFFERS;
    }
    if (inode == status->st_ino &&
        device == ((uint64_t)major(status->st_dev) << 32 | minor(status->st_dev))) {
        return INODE_SAME;
    }
    /* overlayfs may put the number of the layer in the inode's upper bits. */
    if (!file->hides_device || (uint32_t)inode != (uint32_t)status->st_ino) {
        return INODE_DIFFERS;
    }
    return has_generations ? INODE_SAME : INODE_SAME_NUMBER;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    const char *name = NULL;

    if (elf_getshdrstrndx(file->elf, &names) == 0) {
        name = elf_strptr(file->elf, names, header->sh_name);
    }
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) &&
            strcmp(elf_file_section_name(file, header), name) == 0) {
            return section;
        }
    }
    return NULL;
}

static struct cursor whole_file(const struct elf_file *file)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    struct cursor cursor = cursor_over(bytes, size);

    cursor.big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
    return cursor;
}

struct cursor elf_file_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    struct cursor cursor = whole_file(file);

    cursor_seek(&cursor, header->sh_offset);
    bool has_bytes = header->sh_type != SHT_NOBITS && !cursor.overrun;
    return cursor_slice(&cursor, has_bytes ? header->sh_size : 0);
}

const char *elf_file_link(const struct elf_file *file, const char *section, struct cursor *rest)
{
    GElf_Shdr header;
    size_t length;

    if (!elf_file_section(file, section, &header)) {
        return NULL;
    }
    *rest = elf_file_bytes(file, &header);
    const char *name = cursor_until(rest, '\0', &length);
    return length > 0 && length < rest->size ? name : NULL;
}

uint32_t elf_file_crc(const struct elf_file *file)
{
    struct cursor cursor = whole_file(file);

    return (uint32_t)crc32_z(0, cursor.bytes, cursor.size);
}

static void survey_section(struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || elf_file_bytes(file, &header).size == 0) {
        return;
    }
    const char *name = elf_file_section_name(file, &header);
    if (header.sh_type == SHT_SYMTAB) {
        file->symtab = section;
    } else if (header.sh_type == SHT_DYNSYM) {
        file->dynsym = section;
    } else if (header.sh_flags & SHF_EXECINSTR) {
        file->has_code = true;
    } else if (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0) {
        file->has_dwarf = true;
    }
}

static bool survey(struct elf_file *file)
{
    const void *id = NULL;

    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header)) {
        return false;
    }
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = elf_file_make_build_id(id, id_size > 0 ? (size_t)id_size : 0);
    /* With no section table at all it is not a debug file, which is nothing but sections. */
    file->has_code = !elf_nextscn(file->elf, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        survey_section(file, section);
    }
    return true;
}

bool elf_file_adopt(struct buffer *contents, struct elf_file **file, struct error *error)
{
    *file = contents->failed ? NULL : calloc(1, sizeof(**file));
    if (!*file) {
        buffer_release(contents);
        return failure_memory(error);
    }
    (*file)->memory = *contents;
    *contents = (struct buffer){0};
    (*file)->elf = elf_memory((char *)(*file)->memory.bytes, (*file)->memory.size);
    if (!survey(*file)) {
        elf_file_close(TAKE(*file));
    }
    return true;
}

static bool open_compressed(const char *path, struct elf_file **file, struct error *error)
{
    CLEANUP(buffer_release) struct buffer packed = {0};
    CLEANUP(buffer_release) struct buffer contents = {0};

    if (untrusted_file_read(path, &packed) &&
        decompressor_read_frame(cursor_over(packed.bytes, packed.size), SYMBOL_FILE_LIMIT_BYTES,
                                &contents)) {
        return elf_file_adopt(&contents, file, error);
    }
    return buffer_check(&packed, error) && buffer_check(&contents, error);
}

static uint64_t inode_generation(int descriptor)
{
    /* Declared to fill a long, but file systems store an int. */
    unsigned int generation[2] = {0};

    return ioctl(descriptor, FS_IOC_GETVERSION, generation) == 0 ? generation[0] : 0;
}

static bool hides_device(int descriptor)
{
    struct statfs system;

    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
            system.f_type == FUSE_SUPER_MAGIC);
}

bool elf_file_open(const char *path, enum elf_packing packing, struct elf_file **file,
                   struct error *error)
{
    struct stat status;
    char magic[8];
    AUTO_CLOSE int descriptor = untrusted_file_open(path, &status);

    *file = NULL;
    /* The size keeps us from reading files in /proc, some of which give their contents once. */
    if (descriptor < 0 || status.st_size < (off_t)sizeof(magic) ||
        pread(descriptor, magic, sizeof(magic), 0) != sizeof(magic)) {
        return true;
    }
    if (packing == ELF_MAY_BE_COMPRESSED &&
        compression_of(magic, sizeof(magic)) != COMPRESSION_NONE) {
        return open_compressed(path, file, error);
    }
    if (memcmp(magic, ELFMAG, SELFMAG) != 0) {
        return true;
    }
    struct elf_file *opened = calloc(1, sizeof(*opened));
    if (!opened || !(opened->path = strdup(path))) {
        free(opened);
        return failure_memory(error);
    }
    opened->status = status;
    opened->inode_generation = inode_generation(descriptor);
    opened->hides_device = hides_device(descriptor);
    opened->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    opened->was_whole = mapped_file_is_whole(opened->elf);
    if (opened->elf && elf_cntl(opened->elf, ELF_C_FDREAD) == 0 && survey(opened)) {
        *file = opened;
    } else {
        elf_file_close(opened);
    }
    return true;
}

void elf_file_close(struct elf_file *file)
{
    if (file) {
        (void)elf_end(file->elf);
        buffer_release(&file->memory);
        free(file->path);
        free(file);
    }
}
