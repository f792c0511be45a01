#include "collector/sharing/sample_store.h"

#include <assert.h>
#include <errno.h>

#include "common/util/arena.h"
#include "common/util/file.h"

enum {
    PAGE_BYTES = sizeof(struct sample_page),
    MEMORY_BUDGET_BYTES = 64 << 20,
};

struct page {
    struct sample_page *samples; /* NULL: it is in the scratch file */
    uint64_t file_offset;
};

/* One writer's part of one partition. */
struct page_list {
    ARRAY_OF(struct page) full;
    struct sample_page *open;
    size_t open_count;
};

struct store_writer {
    struct page_list *lists;
    struct arena pages;
    size_t pages_left; /* of its share of the budget */
    int scratch;
    uint64_t scratch_bytes;
};

struct sample_store {
    struct store_writer *writers;
    size_t writer_count;
    size_t partition_count;
};

bool sample_store_new(size_t writer_count, size_t partition_count, struct sample_store **store,
                      struct error *error)
{
    struct sample_store *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    made->partition_count = partition_count;
    made->writers = array_new(writer_count, sizeof(*made->writers));
    while (made->writers && made->writer_count < writer_count) {
        struct store_writer *writer = &made->writers[made->writer_count];

        writer->scratch = -1;
        writer->pages_left = MEMORY_BUDGET_BYTES / PAGE_BYTES / writer_count;
        writer->lists = array_new(partition_count, sizeof(*writer->lists));
        if (!writer->lists) {
            break;
        }
        made->writer_count++;
    }
    if (made->writer_count < writer_count) {
        sample_store_free(made);
        return failure_memory(error);
    }
    *store = made;
    return true;
}

void sample_store_free(struct sample_store *store)
{
    if (!store) {
        return;
    }
    for (size_t i = 0; i < store->writer_count; i++) {
        struct store_writer *writer = &store->writers[i];

        for (size_t partition = 0; partition < store->partition_count; partition++) {
            free(writer->lists[partition].full.items);
        }
        free(writer->lists);
        arena_release(&writer->pages);
        close_descriptor_at(&writer->scratch);
    }
    free(store->writers);
    free(store);
}

static bool spill(struct store_writer *writer, const struct sample_page *samples,
                  struct error *error)
{
    if (writer->scratch < 0 && !file_open_scratch(&writer->scratch, error)) {
        return false;
    }
    writer->scratch_bytes += PAGE_BYTES;
    return file_write_all(writer->scratch, samples, PAGE_BYTES) ||
           failure_errno(error, "%s: cannot write a scratch file", file_temporary_folder());
}

static bool start_page(struct store_writer *writer, struct page_list *list, struct error *error)
{
    bool spills = list->open && writer->pages_left == 0;
    struct page full = {spills ? NULL : list->open, writer->scratch_bytes};

    if (list->open && !ARRAY_PUSH(&list->full, full)) {
        return failure_memory(error);
    }
    list->open_count = 0;
    if (spills) {
        return spill(writer, list->open, error);
    }
    writer->pages_left -= writer->pages_left ? 1 : 0;
    list->open = arena_alloc(&writer->pages, 1, sizeof(*list->open));
    return list->open || failure_memory(error);
}

bool sample_store_add(struct sample_store *store, size_t writer, const struct kept_sample *sample,
                      struct error *error)
{
    struct store_writer *own = &store->writers[writer];
    struct page_list *list = &own->lists[sample->block % (uint32_t)store->partition_count];

    if ((!list->open || list->open_count == SAMPLE_PAGE_SAMPLES) && !start_page(own, list, error)) {
        return false;
    }
    list->open->samples[list->open_count] = *sample;
    list->open->blocks[list->open_count++] = sample->block;
    return true;
}

static void list_samples(struct sample_partition *partition, const struct sample_page *page,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        partition->samples.items[partition->samples.count++] = &page->samples[i];
        partition->blocks.items[partition->blocks.count++] = page->blocks[i];
    }
}

static bool load_pages(const struct store_writer *writer, const struct page_list *list,
                       struct sample_partition *partition, struct error *error)
{
    for (size_t i = 0; i < list->full.count; i++) {
        const struct page *page = &list->full.items[i];
        struct sample_page *samples = page->samples;

        if (!samples) {
            samples = &partition->loaded.items[partition->loaded.count++];
            errno = EIO; /* for a short read, which sets none */
            if (pread(writer->scratch, samples, PAGE_BYTES, (off_t)page->file_offset) !=
                PAGE_BYTES) {
                return failure_errno(error, "%s: cannot read a scratch file",
                                     file_temporary_folder());
            }
        }
        list_samples(partition, samples, SAMPLE_PAGE_SAMPLES);
    }
    list_samples(partition, list->open, list->open_count);
    return true;
}

bool sample_store_load(const struct sample_store *store, size_t number,
                       struct sample_partition *partition, struct error *error)
{
    size_t total = 0;
    size_t spilled = 0;

    assert(number < store->partition_count);
    for (size_t i = 0; i < store->writer_count; i++) {
        const struct page_list *list = &store->writers[i].lists[number];

        total += list->full.count * SAMPLE_PAGE_SAMPLES + list->open_count;
        for (size_t page = 0; page < list->full.count; page++) {
            spilled += list->full.items[page].samples == NULL;
        }
    }
    partition->samples.count = 0;
    partition->blocks.count = 0;
    partition->loaded.count = 0;
    if (!ARRAY_RESERVE(&partition->samples, total) || !ARRAY_RESERVE(&partition->blocks, total) ||
        !ARRAY_RESERVE(&partition->loaded, spilled)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < store->writer_count; i++) {
        const struct store_writer *writer = &store->writers[i];

        if (!load_pages(writer, &writer->lists[number], partition, error)) {
            return false;
        }
    }
    return true;
}

void sample_partition_release(struct sample_partition *partition)
{
    free(partition->samples.items);
    free(partition->blocks.items);
    free(partition->loaded.items);
    *partition = (struct sample_partition){0};
}
