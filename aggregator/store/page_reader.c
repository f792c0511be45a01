#include "aggregator/store/page_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/cluster/limits.h"
#include "common/profile/codec.h"
#include "common/util/cursor.h"

enum {
    SECTOR_BYTES = 4096,
    LINK_BYTES = 4, /* a page's number */

    HEADER_PAGE_COUNT_OFFSET = 28, /* the first trunk of the free list follows */

    PAGE_INDEX_INTERIOR = 2,
    PAGE_INDEX_LEAF = 10,
    PAGE_TABLE_LEAF = 13,
    CELL_COUNT_OFFSET = 3,
    LEAF_HEADER_BYTES = 8,

    /* How much of a row stays on its page, before the rest goes to a chain of overflow pages. */
    MOST_IN_TABLE_BYTES = STORE_PAGE_BYTES - 35,
    MOST_IN_INDEX_BYTES = (STORE_PAGE_BYTES - 12) * 64 / 255 - 23,
    LEAST_ON_PAGE_BYTES = (STORE_PAGE_BYTES - 12) * 32 / 255 - 23,

    FIRST_MAP_PAGE = 2,
    MAP_ENTRY_BYTES = 5,
    MAP_ENTRIES = STORE_PAGE_BYTES / MAP_ENTRY_BYTES,
    MAP_SAYS_FREE = 2,

    TYPE_REAL = 7,
    TYPE_ONE = 9,
    TYPE_FIRST_BLOB = 12,

    LONGEST_PROFILE_PREFIX_BYTES = 24, /* a row's size, its serial and its header */
};

#define ROW_LIMIT_BYTES (UPLOAD_LIMIT_BYTES + LONGEST_PROFILE_PREFIX_BYTES)

struct page {
    uint8_t bytes[STORE_PAGE_BYTES];
};

struct page_reader {
    const char *path;
    int descriptor;
    uint64_t page_count;
    bool is_cut_short;
    bool *has_no_rows; /* by page number */
    struct page page;
    struct page overflow;
    struct buffer payload;
    raw_row_visitor *visit;
    void *context;
};

static struct cursor cursor_at(const struct page *page, size_t offset)
{
    struct cursor cursor = cursor_over(page->bytes, sizeof(page->bytes));

    cursor.big_endian = true;
    cursor_seek(&cursor, offset);
    return cursor;
}

static bool read_page(const struct page_reader *reader, uint64_t number, struct page *page,
                      struct error *error)
{
    memset(page, 0, sizeof(*page));
    for (size_t offset = 0; offset < STORE_PAGE_BYTES; offset += SECTOR_BYTES) {
        off_t position = (off_t)((number - 1) * STORE_PAGE_BYTES + offset);
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(reader->descriptor, page->bytes + offset, SECTOR_BYTES, position));

        /* The last two are how file systems report a failed checksum. */
        if (got < 0 && errno != EIO && errno != EBADMSG && errno != EUCLEAN) {
            return failure_errno(error, "%s: cannot read", reader->path);
        }
    }
    return true;
}

static bool is_page(const struct page_reader *reader, uint64_t number)
{
    return number > FIRST_MAP_PAGE && number <= reader->page_count;
}

static bool follow_free_list(struct page_reader *reader, uint64_t trunk, struct error *error)
{
    while (is_page(reader, trunk) && !reader->has_no_rows[trunk]) {
        if (!read_page(reader, trunk, &reader->page, error)) {
            return false;
        }
        struct cursor cursor = cursor_at(&reader->page, 0);

        reader->has_no_rows[trunk] = true;
        trunk = cursor_u32(&cursor);
        for (uint32_t left = cursor_u32(&cursor); left > 0 && !cursor.overrun; left--) {
            uint64_t leaf = cursor_u32(&cursor);

            if (is_page(reader, leaf)) {
                reader->has_no_rows[leaf] = true;
            }
        }
    }
    return true;
}

static bool read_pointer_maps(struct page_reader *reader, struct error *error)
{
    for (uint64_t map = FIRST_MAP_PAGE; map <= reader->page_count; map += MAP_ENTRIES + 1) {
        if (!read_page(reader, map, &reader->page, error)) {
            return false;
        }
        reader->has_no_rows[map] = true;
        for (size_t i = 0; i < MAP_ENTRIES && is_page(reader, map + 1 + i); i++) {
            struct cursor entry = cursor_at(&reader->page, i * MAP_ENTRY_BYTES);

            reader->has_no_rows[map + 1 + i] |= cursor_u8(&entry) == MAP_SAYS_FREE;
        }
    }
    return true;
}

/* A free page keeps rows that were deleted. Two structures name those pages, and either will do. */
static bool find_free_pages(struct page_reader *reader, struct error *error)
{
    struct stat status;

    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0) {
        return failure_errno(error, "%s: cannot open", reader->path);
    }
    reader->page_count = ((uint64_t)status.st_size + STORE_PAGE_BYTES - 1) / STORE_PAGE_BYTES;
    reader->has_no_rows = array_new(reader->page_count + 1, sizeof(bool));
    if (!reader->has_no_rows) {
        return failure_memory(error);
    }
    if (!read_page(reader, 1, &reader->page, error)) {
        return false;
    }
    struct cursor header = cursor_at(&reader->page, HEADER_PAGE_COUNT_OFFSET);
    reader->is_cut_short = cursor_u32(&header) > reader->page_count;
    return follow_free_list(reader, cursor_u32(&header), error) && read_pointer_maps(reader, error);
}

bool page_reader_open(const char *path, struct page_reader **reader, struct error *error)
{
    struct page_reader *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    opened->path = path;
    opened->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (!find_free_pages(opened, error)) {
        page_reader_close(opened);
        return false;
    }
    *reader = opened;
    return true;
}

void page_reader_close(struct page_reader *reader)
{
    if (reader) {
        close_descriptor_at(&reader->descriptor);
        free(reader->has_no_rows);
        buffer_release(&reader->payload);
        free(reader);
    }
}

bool page_reader_is_cut_short(const struct page_reader *reader)
{
    return reader->is_cut_short;
}

/* Up to eight bytes give seven bits each, high ones first, and a ninth gives eight. */
static uint64_t read_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (size_t i = 0; i < 8; i++) {
        uint8_t byte = cursor_u8(cursor);

        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80) {
            return value;
        }
    }
    return value << 8 | cursor_u8(cursor);
}

/* Returns its letter in a shape. */
static char read_value(struct cursor *body, uint64_t type, struct raw_value *value)
{
    static const uint8_t widths[TYPE_FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8};

    *value = (struct raw_value){.number = type == TYPE_ONE};
    if (type >= TYPE_FIRST_BLOB) {
        value->bytes.size = (type - TYPE_FIRST_BLOB) / 2;
        value->bytes.bytes = cursor_bytes(body, value->bytes.size);
        return type % 2 ? 't' : 'b';
    }
    for (size_t i = 0; i < widths[type]; i++) {
        uint8_t byte = cursor_u8(body);
        bool is_negative = i == 0 && byte >= 0x80;

        value->number = (is_negative ? UINT64_MAX : value->number) << 8 | byte;
    }
    if (type == 0) {
        return 'n';
    }
    return type == TYPE_REAL ? 'r' : 'i';
}

/* False if the payload is not exactly one record. */
static bool decode_record(const struct buffer *payload, struct raw_row *row)
{
    struct cursor header = cursor_over(payload->bytes, payload->size);
    struct cursor body = header;
    uint64_t header_bytes = read_varint(&header);

    cursor_seek(&body, header_bytes);
    for (size_t i = 0; i < RAW_COLUMN_LIMIT && header.position < header_bytes; i++) {
        row->shape[i] = read_value(&body, read_varint(&header), &row->values[i]);
    }
    return header.position == header_bytes && !body.overrun && cursor_left(&body) == 0;
}

static size_t bytes_on_page(uint64_t size, bool in_index)
{
    size_t most = in_index ? MOST_IN_INDEX_BYTES : MOST_IN_TABLE_BYTES;

    if (size <= most) {
        return size;
    }
    size_t filling_the_chain =
        LEAST_ON_PAGE_BYTES + (size - LEAST_ON_PAGE_BYTES) % (STORE_PAGE_BYTES - LINK_BYTES);
    return filling_the_chain <= most ? filling_the_chain : LEAST_ON_PAGE_BYTES;
}

/* Leaves the payload short if the chain is broken. */
static bool read_overflow(struct page_reader *reader, uint64_t next, uint64_t size,
                          struct error *error)
{
    struct buffer *payload = &reader->payload;

    while (payload->size < size && is_page(reader, next) && !payload->failed) {
        if (!read_page(reader, next, &reader->overflow, error)) {
            return false;
        }
        struct cursor cursor = cursor_at(&reader->overflow, 0);
        size_t part = min_u64(size - payload->size, STORE_PAGE_BYTES - LINK_BYTES);

        next = cursor_u32(&cursor);
        buffer_append(payload, cursor_bytes(&cursor, part), part);
    }
    return buffer_check(payload, error);
}

/* Passes over what is no whole row. */
static bool visit_cell(struct page_reader *reader, size_t offset, bool in_index,
                       struct error *error)
{
    struct cursor cell = cursor_at(&reader->page, offset);
    uint64_t size = read_varint(&cell);
    struct raw_row row = {.in_index = in_index, .rowid = in_index ? 0 : read_varint(&cell)};
    size_t on_page = bytes_on_page(size, in_index);
    const uint8_t *start = cursor_bytes(&cell, on_page);
    uint64_t next = on_page < size ? cursor_u32(&cell) : 0;

    if (cell.overrun || size == 0 ||
        size > min_u64(ROW_LIMIT_BYTES, reader->page_count * STORE_PAGE_BYTES)) {
        return true;
    }
    buffer_truncate(&reader->payload, 0);
    buffer_append(&reader->payload, start, on_page);
    if (!read_overflow(reader, next, size, error)) {
        return false;
    }
    return reader->payload.size < size || !decode_record(&reader->payload, &row) ||
           reader->visit(reader->context, &row, error);
}

static bool visit_listed_cells(struct page_reader *reader, struct error *error)
{
    struct cursor list = cursor_at(&reader->page, 0);
    uint8_t kind = cursor_u8(&list);
    /* An index has rows on its inner pages too, each after the link to a child. */
    size_t link_bytes = kind == PAGE_INDEX_INTERIOR ? LINK_BYTES : 0;

    if (kind != PAGE_TABLE_LEAF && kind != PAGE_INDEX_LEAF && kind != PAGE_INDEX_INTERIOR) {
        return true;
    }
    cursor_seek(&list, CELL_COUNT_OFFSET);
    size_t count = cursor_u16(&list);
    cursor_seek(&list, LEAF_HEADER_BYTES + link_bytes);
    for (size_t i = 0; i < count && !list.overrun; i++) {
        size_t offset = cursor_u16(&list);

        if (offset >= list.position &&
            !visit_cell(reader, offset + link_bytes, kind != PAGE_TABLE_LEAF, error)) {
            return false;
        }
    }
    return true;
}

static bool visit_cells_before_magic(struct page_reader *reader, struct error *error)
{
    for (size_t offset = 0; offset < STORE_PAGE_BYTES; offset++) {
        if (!profile_sniff(reader->page.bytes + offset, STORE_PAGE_BYTES - offset)) {
            continue;
        }
        for (size_t back = 1; back <= min_u64(offset, LONGEST_PROFILE_PREFIX_BYTES); back++) {
            if (!visit_cell(reader, offset - back, false, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool visit_pages(struct page_reader *reader,
                        bool (*visit_page)(struct page_reader *, struct error *),
                        struct error *error)
{
    for (uint64_t number = FIRST_MAP_PAGE + 1; number <= reader->page_count; number++) {
        if (!reader->has_no_rows[number] &&
            !(read_page(reader, number, &reader->page, error) && visit_page(reader, error))) {
            return false;
        }
    }
    return true;
}

bool page_reader_visit_listed(struct page_reader *reader, raw_row_visitor *visit, void *context,
                              struct error *error)
{
    reader->visit = visit;
    reader->context = context;
    return visit_pages(reader, visit_listed_cells, error);
}

bool page_reader_visit_profiles(struct page_reader *reader, raw_row_visitor *visit, void *context,
                                struct error *error)
{
    reader->visit = visit;
    reader->context = context;
    return visit_pages(reader, visit_cells_before_magic, error);
}
