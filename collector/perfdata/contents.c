#include "collector/perfdata/contents.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

void recording_note_damage(struct recording *recording, uint32_t part, uint64_t offset,
                           const char *format, ...)
{
    char cause[sizeof(recording->damage) - 64];
    bool in_folder = part >= PART_FIRST_IN_FOLDER;
    va_list arguments;

    if (recording->info.damage) {
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    (void)snprintf(recording->damage, sizeof(recording->damage), "%.24s%soffset %" PRIu64 ": %s",
                   in_folder ? recording->part_names.items[part - PART_FIRST_IN_FOLDER] : "",
                   in_folder ? ": " : "", offset, cause);
    recording->info.damage = recording->damage;
}

static bool open_part(const struct recording *recording, const char *name, struct input *input,
                      struct error *error)
{
    struct stat status;

    /* O_NONBLOCK, so that a FIFO of that name cannot hold us up. */
    input->descriptor = openat(recording->folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) {
        return failure_errno(error, "%s: cannot open", name);
    }
    if (!S_ISREG(status.st_mode)) {
        return failure(error, "%s: not a regular file", name);
    }
    input->size = (uint64_t)status.st_size;
    return true;
}

bool part_reader_select(struct part_reader *reader, const struct recording *recording,
                        uint32_t part, const struct input **input, struct error *error)
{
    if (part < PART_FIRST_IN_FOLDER) {
        *input = part == PART_MAIN ? &recording->main : &recording->scratch;
        return true;
    }
    if (reader->part != part) {
        const char *name = recording->part_names.items[part - PART_FIRST_IN_FOLDER];

        part_reader_close(reader);
        if (!open_part(recording, name, &reader->input, error)) {
            part_reader_close(reader);
            return false;
        }
        reader->part = part;
    }
    *input = &reader->input;
    return true;
}

bool part_reader_read(struct part_reader *reader, const struct recording *recording,
                      struct file_extent extent, void *bytes, struct error *error)
{
    const struct input *input;

    return part_reader_select(reader, recording, extent.part, &input, error) &&
           input_read(input, extent.offset, bytes, extent.size, error);
}

void part_reader_close(struct part_reader *reader)
{
    input_close(&reader->input);
    *reader = NO_PART_READER;
}
