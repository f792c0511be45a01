#include "collector/perfdata/appendix.h"

#include <fcntl.h>

#include "collector/perfdata/contents.h"
#include "common/util/file.h"

static const struct {
    const char *magic;
    const char *what;
} sections[] = {
    [APPENDIX_SERVICES] = {"HITMAPS1", "names of services"},
    [APPENDIX_JVMS] = {"HITMAPJ1", "captured JVMs"},
};

enum {
    APPENDIX_LIMIT_BYTES = 512 << 20,
    FOOTER_BYTES = sizeof(uint64_t) + MAGIC_BYTES,
};

bool appendix_write(const char *path, enum appendix_section section, const struct buffer *contents,
                    struct error *error)
{
    const uint64_t size = htole64(contents->size);

    if (contents->size > APPENDIX_LIMIT_BYTES) {
        return failure(error, "%s: cannot append more than %d bytes", path, APPENDIX_LIMIT_BYTES);
    }
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    off_t end = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (end >= 0 && file_write_all(file, contents->bytes, contents->size) &&
        file_write_all(file, &size, sizeof(size)) &&
        file_write_all(file, sections[section].magic, MAGIC_BYTES)) {
        return true;
    }
    error_set_errno(error, "%s: cannot append", path);
    if (end >= 0 && ftruncate(file, end) != 0) {
        error_set_errno(error, "%s: cannot append, nor remove the unused bytes at its end", path);
    }
    return false;
}

/* If that section ends at `*end`, reads it and moves `*end` to its start. */
static bool read_section(struct recording *recording, enum appendix_section section, uint64_t *end,
                         struct cursor *contents, struct error *error)
{
    uint8_t bytes[FOOTER_BYTES];
    struct cursor footer = cursor_over(bytes, sizeof(bytes));

    if (*end < FOOTER_BYTES) {
        return true;
    }
    uint64_t footer_offset = *end - FOOTER_BYTES;
    if (!input_read(&recording->main, footer_offset, bytes, sizeof(bytes), error)) {
        return false;
    }
    uint64_t size = cursor_u64(&footer);
    if (memcmp(bytes + footer.position, sections[section].magic, MAGIC_BYTES) != 0) {
        return true;
    }
    if (size == 0 || size > min_u64(footer_offset, APPENDIX_LIMIT_BYTES)) {
        recording_note_damage(recording, PART_MAIN, footer_offset, "the size of its %s is wrong",
                              sections[section].what);
        return true;
    }
    uint8_t *room = arena_alloc(&recording->arena, size, 1);
    if (!room) {
        return failure_memory(error);
    }
    *contents = cursor_over(room, size);
    *end = footer_offset - size;
    return input_read(&recording->main, *end, room, size, error);
}

bool appendix_read(struct recording *recording, struct error *error)
{
    struct recording_info *info = &recording->info;
    uint64_t end = recording->is_pipe ? 0 : recording->main.size;

    return read_section(recording, APPENDIX_JVMS, &end, &info->jvm_snapshots, error) &&
           read_section(recording, APPENDIX_SERVICES, &end, &info->service_facts, error);
}
