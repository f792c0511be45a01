#include "collector/record/ring.h"

bool ring_take(struct perf_event_mmap_page *ring, uint64_t head, uint8_t *copy, size_t size,
               struct record_header *header, struct cursor *body)
{
    if (ring->data_tail >= head) {
        return false;
    }
    const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
    struct cursor record = cursor_over(copy, min_u64(head - ring->data_tail, size));
    size_t start = ring->data_tail % ring->data_size;
    size_t before_end = min_u64(record.size, ring->data_size - start);

    memcpy(copy, data + start, before_end);
    memcpy(copy + before_end, data, record.size - before_end);
    *header = record_take_header(&record);
    *body = record_take_body(&record, *header);
    /* Pairs with the kernel's check for room. */
    __atomic_store_n(&ring->data_tail, ring->data_tail + header->size, __ATOMIC_RELEASE);
    return true;
}
