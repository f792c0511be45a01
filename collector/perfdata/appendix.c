#include "collector/perfdata/appendix.h"

#include <fcntl.h>

#include "collector/perfdata/contents.h"
#include "common/util/file.h"

#define APPENDIX_MAGIC "HITMAPJ1"

enum {
    APPENDIX_LIMIT_BYTES = 512 << 20,
    FOOTER_BYTES = sizeof(uint64_t) + MAGIC_BYTES,
};

bool appendix_write(const char *path, const struct buffer *contents, struct error *error)
{
    const uint64_t size = htole64(contents->size);

    if (contents->size > APPENDIX_LIMIT_BYTES) {
        return failure(error, "%s: cannot append more than %d bytes", path, APPENDIX_LIMIT_BYTES);
    }
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
    off_t end = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (end >= 0 && file_write_all(file, contents->bytes, contents->size) &&
        file_write_all(file, &size, sizeof(size)) &&
        file_write_all(file, APPENDIX_MAGIC, MAGIC_BYTES)) {
        return true;
    }
    error_set_errno(error, "%s: cannot append", path);
    if (end >= 0 && ftruncate(file, end) != 0) {
        error_set_errno(error, "%s: cannot append, nor remove the unused bytes at its end", path);
    }
    return false;
}

bool appendix_read(struct recording *recording, struct error *error)
{
    uint8_t bytes[FOOTER_BYTES];
    struct cursor footer = cursor_over(bytes, sizeof(bytes));

    if (recording->is_pipe || recording->main.size < FOOTER_BYTES) {
        return true;
    }
    uint64_t end = recording->main.size - FOOTER_BYTES;
    if (!input_read(&recording->main, end, bytes, sizeof(bytes), error)) {
        return false;
    }
    uint64_t size = cursor_u64(&footer);
    if (memcmp(bytes + footer.position, APPENDIX_MAGIC, MAGIC_BYTES) != 0) {
        return true;
    }
    if (size == 0 || size > min_u64(end, APPENDIX_LIMIT_BYTES)) {
        recording_note_damage(recording, PART_MAIN, end, "the size of its captured JVMs is wrong");
        return true;
    }
    uint8_t *contents = arena_alloc(&recording->arena, size, 1);
    if (!contents) {
        return failure_memory(error);
    }
    recording->info.jvm_snapshots = cursor_over(contents, size);
    return input_read(&recording->main, end - size, contents, size, error);
}
