#include "reporter/hists/data_source.h"

enum {
    OPERATION_PREFETCH = 0x8,
    OPERATION_EXECUTE = 0x10,
    /* In level_bits and in tlb, where the places start at FIRST_PLACE_BIT. */
    RESULT_HIT = 0x2,
    RESULT_MISS = 0x4,
    FIRST_PLACE_BIT = 3,
    TLB_L1 = 0x8,
    TLB_L2 = 0x10,
    SNOOP_HIT = 0x4,
    SNOOP_MISS = 0x8,
    SNOOP_HITM = 0x10,
    LOCK_LOCKED = 0x2,
};

enum level_number {
    LEVEL_UNSET,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_L2_BUFFER,
    LEVEL_MEMORY_SIDE_CACHE,
    LEVEL_L0,
    LEVEL_UNCACHED,
    LEVEL_CXL,
    LEVEL_IO,
    LEVEL_ANY_CACHE,
    LEVEL_L1_BUFFER,
    LEVEL_RAM,
    LEVEL_PERSISTENT,
    LEVEL_NOT_AVAILABLE,
};

static unsigned bits_of(uint64_t word, unsigned first, unsigned count)
{
    return (unsigned)(word >> first) & ((1U << count) - 1);
}

struct data_source data_source_decode(uint64_t data_src)
{
    return (struct data_source){
        .operation = bits_of(data_src, 0, 5),
        .level_bits = bits_of(data_src, 5, 14),
        .snoop = bits_of(data_src, 19, 5),
        .lock = bits_of(data_src, 24, 2),
        .tlb = bits_of(data_src, 26, 7),
        .level_number = bits_of(data_src, 33, 4),
        .remote = bits_of(data_src, 37, 1),
        .snoop_extra = bits_of(data_src, 38, 2),
        .blocked = bits_of(data_src, 40, 3),
        .hops = bits_of(data_src, 43, 3),
    };
}

static bool has_level_number(struct data_source source)
{
    return source.level_number != LEVEL_UNSET && source.level_number != LEVEL_NOT_AVAILABLE;
}

static unsigned level_result(struct data_source source)
{
    return (source.level_bits & RESULT_HIT) ? RESULT_HIT : source.level_bits & RESULT_MISS;
}

uint64_t data_source_level_code(struct data_source source)
{
    /* The legacy bits, from FIRST_PLACE_BIT on, that have a numbered level of the same name. */
    static const unsigned numbered_twins[] = {
        LEVEL_L1, LEVEL_L1_BUFFER, LEVEL_L2, LEVEL_L3, 0, 0, 0, 0, 0, LEVEL_IO, LEVEL_UNCACHED,
    };
    unsigned places = source.level_bits >> FIRST_PLACE_BIT;
    uint64_t result = level_result(source);

    if (has_level_number(source)) {
        return source.remote << 12 | source.hops << 8 | source.level_number << 4 | result;
    }
    if (__builtin_popcount(places) == 1 && numbered_twins[__builtin_ctz(places)]) {
        return numbered_twins[__builtin_ctz(places)] << 4 | result;
    }
    return places ? (uint64_t)places << 16 | result : 0;
}

/* Appends the names of the set bits, or "N/A" if none is. */
static void append_alternatives(struct buffer *out, unsigned bits, const char *const *names,
                                size_t name_count)
{
    const char *separator = "";

    for (size_t i = 0; i < name_count; i++) {
        if (bits >> i & 1) {
            buffer_printf(out, "%s%s", separator, names[i]);
            separator = " or ";
        }
    }
    buffer_append_text(out, *separator ? "" : "N/A");
}

void data_source_describe_level(struct buffer *out, struct data_source source)
{
    static const char *const numbered[] = {
        "",     "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        "L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM",
    };
    static const char *const hops[] = {
        "",
        "core, same node ",
        "node, same socket ",
        "socket, same board ",
        "board ",
        "5 hops ",
        "6 hops ",
        "7 hops ",
    };
    static const char *const legacy[] = {
        "L1",
        "LFB/MAB",
        "L2",
        "L3",
        "Local RAM",
        "Remote RAM (1 hop)",
        "Remote RAM (2 hops)",
        "Remote Cache (1 hop)",
        "Remote Cache (2 hops)",
        "I/O",
        "Uncached",
    };
    unsigned places = source.level_bits >> FIRST_PLACE_BIT;

    if (has_level_number(source)) {
        buffer_printf(out, "%s%s%s", source.remote ? "Remote " : "", hops[source.hops],
                      numbered[source.level_number]);
    } else {
        append_alternatives(out, places, legacy, LENGTH_OF(legacy));
    }
    if (level_result(source) && (has_level_number(source) || places)) {
        buffer_append_text(out, level_result(source) == RESULT_HIT ? " hit" : " miss");
    }
}

void data_source_describe_snoop(struct buffer *out, struct data_source source)
{
    static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};

    append_alternatives(out, source.snoop | source.snoop_extra << 5, names, LENGTH_OF(names));
}

void data_source_describe_tlb(struct buffer *out, struct data_source source)
{
    static const char *const names[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault"};

    append_alternatives(out, source.tlb & ~(unsigned)(RESULT_HIT | RESULT_MISS), names,
                        LENGTH_OF(names));
    buffer_append_text(out, (source.tlb & RESULT_HIT) ? " hit" : "");
    buffer_append_text(out, (source.tlb & RESULT_MISS) ? " miss" : "");
}

void data_source_describe_lock(struct buffer *out, struct data_source source)
{
    if (source.lock & SOURCE_NOT_AVAILABLE) {
        buffer_append_text(out, "N/A");
    } else {
        buffer_append_text(out, (source.lock & LOCK_LOCKED) ? "Yes" : "No");
    }
}

void data_source_describe_blocking(struct buffer *out, struct data_source source)
{
    static const char *const names[] = {"N/A", "Data", "Addr", "Data Addr"};

    buffer_append_text(out,
                       names[(source.blocked & SOURCE_NOT_AVAILABLE) ? 0 : source.blocked >> 1]);
}

/* The position of `value`, or `count` if it is not there. */
static size_t position_in(const unsigned *values, size_t count, unsigned value)
{
    size_t position = 0;

    while (position < count && values[position] != value) {
        position++;
    }
    return position;
}

static size_t operation_bucket(struct data_source source)
{
    static const unsigned exact[] = {SOURCE_LOAD, SOURCE_STORE, SOURCE_LOAD | SOURCE_STORE};
    size_t bucket = position_in(exact, LENGTH_OF(exact), source.operation);

    if (bucket < LENGTH_OF(exact) || (source.operation & OPERATION_PREFETCH)) {
        return bucket;
    }
    return bucket + ((source.operation & OPERATION_EXECUTE) ? 1 : 2);
}

static size_t cache_bucket(struct data_source source)
{
    static const unsigned levels[] = {
        LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_L4, LEVEL_L1_BUFFER, LEVEL_L2_BUFFER,
    };

    return position_in(levels, LENGTH_OF(levels), source.level_number);
}

static size_t memory_bucket(struct data_source source)
{
    static const unsigned levels[] = {
        LEVEL_RAM, LEVEL_MEMORY_SIDE_CACHE, LEVEL_UNCACHED, LEVEL_CXL, LEVEL_IO, LEVEL_PERSISTENT,
    };

    return position_in(levels, LENGTH_OF(levels), source.level_number);
}

static size_t snoop_bucket(struct data_source source)
{
    static const unsigned exact[] = {SNOOP_HIT, SNOOP_HITM, SNOOP_MISS};

    return position_in(exact, LENGTH_OF(exact), source.snoop);
}

static size_t tlb_bucket(struct data_source source)
{
    static const unsigned exact[] = {
        TLB_L1 | RESULT_HIT,
        TLB_L2 | RESULT_HIT,
        TLB_L1 | TLB_L2 | RESULT_HIT,
    };
    size_t bucket = position_in(exact, LENGTH_OF(exact), source.tlb);

    return bucket < LENGTH_OF(exact) || (source.tlb & RESULT_MISS) ? bucket : bucket + 1;
}

const struct breakdown data_source_by_operation = {
    operation_bucket, 6, {"Load", "Store", "Ld+St", "Pfetch", "Exec", "Other"}};
const struct breakdown data_source_by_cache = {
    cache_bucket, 7, {"L1", "L2", "L3", "L4", "L1-buf", "L2-buf", "Other"}};
const struct breakdown data_source_by_memory = {
    memory_bucket, 7, {"RAM", "MSC", "Uncach", "CXL", "IO", "PMEM", "Other"}};
const struct breakdown data_source_by_snoop = {snoop_bucket, 4, {"Hit", "HitM", "Miss", "Other"}};
const struct breakdown data_source_by_tlb = {
    tlb_bucket, 5, {"L1-Hit", "L2-Hit", "L?-Hit", "Miss", "Other"}};
