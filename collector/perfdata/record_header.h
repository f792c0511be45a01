/* The eight bytes that start every record. */
#ifndef COLLECTOR_PERFDATA_RECORD_HEADER_H
#define COLLECTOR_PERFDATA_RECORD_HEADER_H

#include "collector/perfdata/format.h"
#include "common/util/basics.h"
#include "common/util/cursor.h"

struct record_header {
    uint32_t type;
    uint16_t misc;
    uint16_t size; /* of the whole record */
};

static inline struct record_header record_take_header(struct cursor *records)
{
    uint64_t word = cursor_u64(records);

    if (records->big_endian) {
        return (struct record_header){(uint32_t)(word >> 32), (uint16_t)(word >> 16),
                                      (uint16_t)word};
    }
    return (struct record_header){(uint32_t)word, (uint16_t)(word >> 32), (uint16_t)(word >> 48)};
}

/* Overruns if the record is not all there, or is smaller than its own header. */
static inline struct cursor record_take_body(struct cursor *records, struct record_header header)
{
    return cursor_slice(records, (uint64_t)header.size - RECORD_HEADER_BYTES);
}

/*
 * Both of those, in a loop that keeps `*header`. While sizes repeat, the next record's place does
 * not wait for this one's header to be loaded.
 */
static ALWAYS_INLINE struct cursor record_take_next(struct cursor *records,
                                                    struct record_header *header)
{
    struct record_header found = record_take_header(records);
    uint16_t size = header->size;

    /* Without the barrier, the compiler sees that the sizes end up equal and uses the loaded one.
     */
    __asm__("" : "+r"(size));
    if (found.size != header->size) {
        __asm__ volatile("");
        size = found.size;
    }
    *header = (struct record_header){found.type, found.misc, size};
    return record_take_body(records, *header);
}

#endif
