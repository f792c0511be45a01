#include "collector/sharing/leading_reads.h"

#include "collector/code/paths.h"
#include "collector/collect/collection.h"

enum {
    BUSIEST_SITES = 64,      /* only these are looked at, to keep the work linear */
    NEARBY_CODE_BYTES = 512, /* taken as one function where there are no symbols */
    RARE_WRITE_PARTS = 64,
};

/* The read's place, and its instruction if that is known for certain. */
struct reader {
    struct location location;
    enum library_role role;
    const struct function *function;
    const struct instruction *read;
};

struct line_writes {
    uint64_t all;
    uint64_t own;    /* by the reader's function */
    bool hits_bytes; /* one of all is to the bytes that are read */
};

static bool in_one_function(const struct location *a, const struct location *b)
{
    uint64_t distance = max_u64(a->address, b->address) - min_u64(a->address, b->address);

    return a->object == b->object && a->symbol == b->symbol &&
           (a->symbol || distance < NEARBY_CODE_BYTES);
}

/* A library's locks branch on their settings in ways that never skip the write in practice. */
static bool is_in_lock(const struct reader *reader)
{
    return reader->role == LIBRARY_LOCK || (reader->role && !reader->location.symbol);
}

static bool find_reader(const struct instance *instance, const struct site_sum *site,
                        struct reader *reader, struct error *error)
{
    const struct collection *collection = instance->worker->collection;
    struct code *code = block_sums_code(instance->sums, site->earliest, error);

    if (!code) {
        return false;
    }
    *reader = (struct reader){.location = code->location, .role = code_role(code)};
    if (!reader->location.image || collection->ip_skids || is_in_lock(reader)) {
        return true;
    }
    if (!code_function_at(type_cache_code(collection->types), reader->location.image,
                          reader->location.address, &reader->function, error)) {
        return false;
    }
    if (reader->function) {
        reader->read = function_instruction_at(reader->function, reader->location.address);
    }
    return true;
}

static bool count_writes(const struct instance *instance, const struct site_sum *site,
                         const struct reader *reader, struct line_writes *writes,
                         struct error *error)
{
    for (size_t rank = 0; rank < min_u64(instance->site_count, BUSIEST_SITES); rank++) {
        const struct site_sum *other = instance_ranked_site(instance, rank);

        if (!other->writes) {
            continue;
        }
        const struct code *code = block_sums_code(instance->sums, other->earliest, error);
        if (!code) {
            return false;
        }
        writes->all += other->writes;
        writes->hits_bytes |= other->offset == site->offset;
        writes->own += in_one_function(&reader->location, &code->location) ? other->writes : 0;
    }
    return true;
}

bool leading_reads_check(const struct instance *instance, const struct site_sum *site,
                         const struct memory_operand *operand, bool *leads, struct error *error)
{
    struct line_writes writes = {0};
    struct reader reader;

    if (!find_reader(instance, site, &reader, error) ||
        !count_writes(instance, site, &reader, &writes, error)) {
        return false;
    }
    /* One write after a long loop of reads, as when a reference is dropped, excuses none. */
    bool writes_too =
        writes.own && writes.own * RARE_WRITE_PARTS >= min_u64(site->contended, writes.all);

    if (writes.hits_bytes && !operand->only_probes) {
        *leads = false;
    } else if (is_in_lock(&reader)) {
        /* The timer may have seen the writes of only one of a lock's functions. */
        *leads = writes_too || block_sums_are_inferred(instance->sums);
    } else {
        *leads =
            writes_too && !(reader.read && paths_may_skip_writes(reader.function, reader.read));
    }
    return true;
}
