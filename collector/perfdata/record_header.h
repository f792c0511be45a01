/* The eight bytes that start every record. */
#ifndef COLLECTOR_PERFDATA_RECORD_HEADER_H
#define COLLECTOR_PERFDATA_RECORD_HEADER_H

#include "collector/perfdata/format.h"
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

#endif
