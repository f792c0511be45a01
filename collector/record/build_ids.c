#include "collector/record/build_ids.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "collector/machine/machine.h"
#include "collector/perfdata/input.h"
#include "collector/perfdata/record_header.h"
#include "collector/perfdata/text_field.h"

enum {
    WINDOW_BYTES = 1 << 20,
    DATA_SECTION_OFFSET = 40, /* in the file's header */
    /* In a record */
    MISC_OFFSET = 4,
    MAP_IDENTITY_OFFSET = 40,
    MAP_GENERATION_OFFSET = 56,
    LISTED_ID_OFFSET = 12,
};

/* What the code maps of one path turned out to be. */
struct path_row {
    uint64_t path_hash;
    /* Values */
    union {
        struct build_id id; /* unknown unless all of them have it */
        uint64_t words[3];
    };
};

struct id_writer {
    const struct held_files *held;
    struct input file;
    struct row_set paths;
    uint8_t *window; /* borrowed */
};

static void id_writer_release(struct id_writer *writer)
{
    input_close(&writer->file);
    row_set_release(&writer->paths);
}

/* As much as the window holds, valid until the next call. */
static bool read_part(struct id_writer *writer, uint64_t offset, uint64_t size, struct cursor *part,
                      struct error *error)
{
    *part = cursor_over(writer->window, min_u64(size, WINDOW_BYTES));
    return input_read(&writer->file, offset, writer->window, part->size, error);
}

static bool write_at(const struct id_writer *writer, uint64_t offset, const void *bytes,
                     size_t size, struct error *error)
{
    return pwrite(writer->file.descriptor, bytes, size, (off_t)offset) == (ssize_t)size ||
           failure_errno(error, "cannot write");
}

static bool note_path(struct id_writer *writer, struct recorded_text path, struct build_id id)
{
    size_t known = writer->paths.count;
    struct path_row *row =
        row_set_upsert(&writer->paths, &(uint64_t){XXH3_64bits(path.text, path.length)});

    if (row) {
        bool agrees = writer->paths.count > known || memcmp(&row->id, &id, sizeof(id)) == 0;

        row->id = agrees ? id : (struct build_id){0};
    }
    return row;
}

/* One write, so that the flag and what it describes change together. */
static bool write_map_id(const struct id_writer *writer, uint64_t offset, const uint8_t *record,
                         uint16_t misc, const struct build_id *id, struct error *error)
{
    uint8_t changed[MAP_IDENTITY_OFFSET + sizeof(uint32_t) + BUILD_ID_BYTES] = {0};

    misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    memcpy(changed, record, MAP_IDENTITY_OFFSET);
    memcpy(changed + MISC_OFFSET, &misc, sizeof(misc));
    changed[MAP_IDENTITY_OFFSET] = id->size;
    memcpy(changed + MAP_IDENTITY_OFFSET + sizeof(uint32_t), id->bytes, id->size);
    return write_at(writer, offset, changed, sizeof(changed), error);
}

static bool identify_map(struct id_writer *writer, uint64_t offset, uint16_t misc,
                         struct cursor body, struct error *error)
{
    pid_t pid = (pid_t)cursor_u32(&body);

    cursor_seek(&body, MAP_IDENTITY_OFFSET - RECORD_HEADER_BYTES);
    uint64_t device = (uint64_t)cursor_u32(&body) << 32;
    device |= cursor_u32(&body);
    uint64_t inode = cursor_u64(&body);
    cursor_skip(&body, sizeof(uint64_t)); /* generation */
    bool is_code = cursor_u32(&body) & PROT_EXEC;
    cursor_skip(&body, sizeof(uint32_t)); /* flags */
    struct recorded_text path = text_field_terminated(&body);
    if (body.overrun || inode == 0 || misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        return true;
    }
    struct held_match match = held_files_find(writer->held, device, inode, pid);
    struct build_id id = match.file ? match.file->build_id : (struct build_id){0};
    if (is_code && (match.state != HELD_UNSEEN || writer->held->missed_some) &&
        !note_path(writer, path, id)) {
        return failure_memory(error);
    }
    if (id.size > 0) {
        return write_map_id(writer, offset, body.bytes - RECORD_HEADER_BYTES, misc, &id, error);
    }
    /* The inode is still there, but no longer says which code ran. */
    if (held_files_find(writer->held, device, inode, 0).state == HELD_UNCLEAR ||
        (match.file && held_file_has_changed(match.file))) {
        return write_at(writer, offset + MAP_GENERATION_OFFSET,
                        &(uint64_t){INODE_GENERATION_UNCLEAR}, sizeof(uint64_t), error);
    }
    return true;
}

/* Moves `offset` past the records that the window holds whole. */
static bool identify_some_maps(struct id_writer *writer, uint64_t *offset, uint64_t end,
                               struct error *error)
{
    uint64_t start = *offset;
    struct cursor records;

    if (!read_part(writer, start, end - start, &records, error)) {
        return false;
    }
    while (*offset - start < records.size) {
        cursor_seek(&records, *offset - start);
        struct record_header header = record_take_header(&records);
        struct cursor body = record_take_body(&records, header);

        if (records.overrun) {
            return *offset > start || failure(error, "a record is cut short");
        }
        if (header.type == PERF_RECORD_MMAP2 &&
            !identify_map(writer, *offset, header.misc, body, error)) {
            return false;
        }
        uint64_t trace_bytes = header.type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
        *offset = add_saturating(*offset + header.size, trace_bytes);
    }
    return true;
}

static bool correct_table(struct id_writer *writer, uint64_t offset, uint64_t size,
                          struct error *error)
{
    for (uint64_t end = offset + size; offset < end;) {
        struct cursor entry;

        if (!read_part(writer, offset, min_u64(end - offset, UINT16_MAX), &entry, error)) {
            return false;
        }
        struct record_header header = record_take_header(&entry);
        struct cursor body = record_take_body(&entry, header);
        uint8_t listed[BUILD_ID_BYTES + sizeof(uint32_t)] = {0}; /* the id, then its size */
        cursor_skip(&body, LISTED_ID_OFFSET - RECORD_HEADER_BYTES + sizeof(listed));
        if (entry.overrun || body.overrun) {
            return failure(error, "the table of build-ids is cut short");
        }
        struct recorded_text path = text_field_terminated(&body);
        const struct path_row *row =
            row_set_find(&writer->paths, &(uint64_t){XXH3_64bits(path.text, path.length)});
        if (row) {
            memcpy(listed, row->id.bytes, row->id.size);
            listed[BUILD_ID_BYTES] = row->id.size;
            if (!write_at(writer, offset + LISTED_ID_OFFSET, listed, sizeof(listed), error)) {
                return false;
            }
        }
        offset += header.size;
    }
    return true;
}

static bool write_ids(struct id_writer *writer, struct error *error)
{
    struct cursor part;

    if (!read_part(writer, 0, FILE_HEADER_BYTES, &part, error)) {
        return false;
    }
    cursor_seek(&part, DATA_SECTION_OFFSET);
    uint64_t offset = cursor_u64(&part);
    uint64_t end = add_saturating(offset, cursor_u64(&part));
    cursor_seek(&part, FEATURELESS_HEADER_BYTES);
    uint64_t features = cursor_u64(&part);
    while (offset < end) {
        if (!identify_some_maps(writer, &offset, end, error)) {
            return false;
        }
    }
    if (!(features >> FEATURE_BUILD_ID & 1)) {
        return true;
    }
    /* The index of features follows the data, with an entry for each that is there. */
    uint64_t earlier = (uint64_t)__builtin_popcountll(features & ((1U << FEATURE_BUILD_ID) - 1));
    if (!read_part(writer, end + earlier * SECTION_BYTES, SECTION_BYTES, &part, error)) {
        return false;
    }
    uint64_t table_offset = cursor_u64(&part);
    return correct_table(writer, table_offset, cursor_u64(&part), error);
}

bool build_ids_write(const char *path, const struct held_files *held, struct error *error)
{
    AUTO_FREE uint8_t *window = array_new(WINDOW_BYTES, 1);

    if (!window) {
        return failure_memory(error);
    }
    CLEANUP(id_writer_release)
    struct id_writer writer = {
        .held = held,
        .window = window,
        .paths = ROW_SET_OF(struct path_row, words),
        .file.descriptor = open(path, O_RDWR | O_CLOEXEC),
    };

    if (writer.file.descriptor < 0) {
        return failure_errno(error, "%s: cannot open it to add build-ids", path);
    }
    return write_ids(&writer, error) || failure_within(error, "%s: adding build-ids", path);
}
