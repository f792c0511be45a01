/* Reads the ring buffer of a perf event that hitmap opened itself. */
#ifndef COLLECTOR_RECORD_RING_H
#define COLLECTOR_RECORD_RING_H

#include "collector/perfdata/record_header.h"
#include "common/util/basics.h"

static inline uint64_t ring_head(const struct perf_event_mmap_page *ring)
{
    return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/*
 * Takes the oldest record before `head`; false if there is none. It may wrap around the ring's end,
 * so `body` is over a copy, which overruns if the record is larger than `size`.
 */
bool ring_take(struct perf_event_mmap_page *ring, uint64_t head, uint8_t *copy, size_t size,
               struct record_header *header, struct cursor *body);

#endif
