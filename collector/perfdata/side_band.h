/* The records that are not samples: maps, threads, losses, and what a pipe has for a header. */
#ifndef COLLECTOR_PERFDATA_SIDE_BAND_H
#define COLLECTOR_PERFDATA_SIDE_BAND_H

#include "collector/perfdata/contents.h"
#include "collector/perfdata/trace_data.h"

struct record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
    struct file_extent place;    /* where its bytes lie, header included */
    struct file_extent reported; /* the same, or its carrier's place if it was compressed */
    uint64_t position;
};

/* Passes over types that it has no use for. A record too short for its type is noted as damage. */
MUST_CHECK bool side_band_read(struct recording *recording, struct trace_data *trace,
                               struct record *record, struct error *error);

#endif
