/* Arm's Statistical Profiling Extension: packets, and the records that they make up. */
#ifndef COLLECTOR_PERFDATA_SPE_PACKETS_H
#define COLLECTOR_PERFDATA_SPE_PACKETS_H

#include "common/util/cursor.h"

enum spe_operation {
    SPE_OTHER, /* also branches */
    SPE_LOAD,
    SPE_STORE,
    SPE_VECTOR_ARITHMETIC, /* which perf counts among the memory operations */
};

/* Bits of spe_record.events. */
enum spe_event {
    SPE_L1_ACCESS = 1 << 2,
    SPE_L1_MISS = 1 << 3,
    SPE_TLB_ACCESS = 1 << 4,
    SPE_TLB_WALK = 1 << 5,
    SPE_LLC_ACCESS = 1 << 8,
    SPE_LLC_MISS = 1 << 9,
    SPE_REMOTE = 1 << 10,
    SPE_L2_ACCESS = 1 << 19,
    SPE_L2_MISS = 1 << 20,
    SPE_MODIFIED = 1 << 21,
    SPE_RECENTLY_FETCHED = 1 << 22,
    SPE_SNOOPED = 1 << 23,
};

/* One sampled operation. Fields whose packet was absent are zero. */
struct spe_record {
    uint64_t ip;
    uint64_t data_address;
    uint64_t physical_address;
    uint64_t timestamp;
    uint64_t events;
    uint32_t context;
    uint16_t latency;
    uint16_t source;
    enum spe_operation operation;
    bool has_context;
};

/* Starts zeroed. It holds the record so far, so a stream may arrive in pieces of any size. */
struct spe_decoder {
    struct spe_record record;
    bool has_packets;
    uint64_t offset;       /* in the stream */
    uint64_t padding_left; /* of an alignment packet */
};

enum {
    SPE_LONGEST_PACKET_BYTES = 10
};

enum spe_outcome {
    SPE_NEEDS_MORE, /* what is left at the cursor is the start of a packet; offer it again */
    SPE_RECORD,
    SPE_BROKEN_RECORD, /* a byte that starts no packet cut it off; `record` has what came before */
};

/* Consumes packets up to the end of the next record. */
enum spe_outcome spe_decode(struct spe_decoder *decoder, struct cursor *stream,
                            struct spe_record *record);

#endif
