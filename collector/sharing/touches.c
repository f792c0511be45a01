#include "collector/sharing/touches.h"

#include <errno.h>

#include "common/util/arena.h"
#include "common/util/file.h"

enum {
    PAGE_TOUCHES = 256,
    PAGE_BYTES = PAGE_TOUCHES * sizeof(struct touch),
    MEMORY_BUDGET_BYTES = 64 << 20,
};

struct page {
    struct touch *touches; /* NULL: it is in the scratch file */
    uint64_t file_offset;
};

/* One writer's part of one partition. */
struct shelf {
    ARRAY_OF(struct page) full;
    struct touch *open;
    size_t open_count;
};

struct writer {
    struct shelf *shelves;
    struct arena pages;
    size_t pages_left; /* of its share of the budget */
    int scratch;
    uint64_t scratch_bytes;
};

struct touch_store {
    struct writer *writers;
    size_t writer_count;
    size_t partition_count;
};

bool touch_store_new(size_t writer_count, size_t partition_count, struct touch_store **store,
                     struct error *error)
{
    struct touch_store *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    made->partition_count = partition_count;
    made->writers = array_new(writer_count, sizeof(*made->writers));
    while (made->writers && made->writer_count < writer_count) {
        struct writer *writer = &made->writers[made->writer_count];

        writer->scratch = -1;
        writer->pages_left = MEMORY_BUDGET_BYTES / PAGE_BYTES / writer_count;
        writer->shelves = array_new(partition_count, sizeof(*writer->shelves));
        if (!writer->shelves) {
            break;
        }
        made->writer_count++;
    }
    if (made->writer_count < writer_count) {
        touch_store_free(made);
        return failure_memory(error);
    }
    *store = made;
    return true;
}

void touch_store_free(struct touch_store *store)
{
    if (!store) {
        return;
    }
    for (size_t i = 0; i < store->writer_count; i++) {
        struct writer *writer = &store->writers[i];

        for (size_t partition = 0; partition < store->partition_count; partition++) {
            free(writer->shelves[partition].full.items);
        }
        free(writer->shelves);
        arena_release(&writer->pages);
        close_descriptor_at(&writer->scratch);
    }
    free(store->writers);
    free(store);
}

static bool spill(struct writer *writer, const struct touch *touches, struct error *error)
{
    if (writer->scratch < 0 && !file_open_scratch(&writer->scratch, error)) {
        return false;
    }
    writer->scratch_bytes += PAGE_BYTES;
    return file_write_all(writer->scratch, touches, PAGE_BYTES) ||
           failure_errno(error, "%s: cannot write a scratch file", file_temporary_folder());
}

static bool turn_page(struct writer *writer, struct shelf *shelf, struct error *error)
{
    bool spills = shelf->open && writer->pages_left == 0;
    struct page full = {spills ? NULL : shelf->open, writer->scratch_bytes};

    if (shelf->open && !ARRAY_PUSH(&shelf->full, full)) {
        return failure_memory(error);
    }
    shelf->open_count = 0;
    if (spills) {
        return spill(writer, shelf->open, error);
    }
    writer->pages_left -= writer->pages_left ? 1 : 0;
    shelf->open = arena_alloc(&writer->pages, PAGE_TOUCHES, sizeof(struct touch));
    return shelf->open || failure_memory(error);
}

bool touch_store_add(struct touch_store *store, size_t writer, const struct touch *touch,
                     struct error *error)
{
    struct writer *own = &store->writers[writer];
    struct shelf *shelf = &own->shelves[touch->block % (uint32_t)store->partition_count];

    if ((!shelf->open || shelf->open_count == PAGE_TOUCHES) && !turn_page(own, shelf, error)) {
        return false;
    }
    shelf->open[shelf->open_count++] = *touch;
    return true;
}

static void list_touches(struct touch_partition *partition, const struct touch *touches,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        partition->touches.items[partition->touches.count++] = &touches[i];
    }
}

static bool load_shelf(const struct writer *writer, const struct shelf *shelf,
                       struct touch_partition *partition, struct error *error)
{
    for (size_t i = 0; i < shelf->full.count; i++) {
        const struct page *page = &shelf->full.items[i];
        struct touch *touches = page->touches;

        if (!touches) {
            touches = partition->loaded.items + partition->loaded.count;
            partition->loaded.count += PAGE_TOUCHES;
            errno = EIO; /* for a short read, which sets none */
            if (pread(writer->scratch, touches, PAGE_BYTES, (off_t)page->file_offset) !=
                PAGE_BYTES) {
                return failure_errno(error, "%s: cannot read a scratch file",
                                     file_temporary_folder());
            }
        }
        list_touches(partition, touches, PAGE_TOUCHES);
    }
    list_touches(partition, shelf->open, shelf->open_count);
    return true;
}

bool touch_store_load(const struct touch_store *store, size_t number,
                      struct touch_partition *partition, struct error *error)
{
    size_t total = 0;
    size_t spilled = 0;

    for (size_t i = 0; i < store->writer_count; i++) {
        const struct shelf *shelf = &store->writers[i].shelves[number];

        total += shelf->full.count * PAGE_TOUCHES + shelf->open_count;
        for (size_t page = 0; page < shelf->full.count; page++) {
            spilled += shelf->full.items[page].touches ? 0 : PAGE_TOUCHES;
        }
    }
    partition->touches.count = 0;
    partition->loaded.count = 0;
    if (!ARRAY_RESERVE(&partition->touches, total) || !ARRAY_RESERVE(&partition->loaded, spilled)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < store->writer_count; i++) {
        const struct writer *writer = &store->writers[i];

        if (!load_shelf(writer, &writer->shelves[number], partition, error)) {
            return false;
        }
    }
    return true;
}

void touch_partition_release(struct touch_partition *partition)
{
    free(partition->touches.items);
    free(partition->loaded.items);
    *partition = (struct touch_partition){0};
}
