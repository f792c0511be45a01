#include "collector/jvm/capture.h"

#include "collector/jvm/code_cache.h"
#include "collector/jvm/image.h"
#include "collector/jvm/votes.h"

enum {
    SITE_LIMIT = 1 << 18,
    RECIPE_LIMIT = 1 << 14,
    /* Decoded instructions take some thirty times the room of their bytes. */
    DECODED_LIMIT_BYTES = 256 << 10,
    /* A busy site's first probes all vote, and then one in this many. */
    EAGER_PROBES = 32,
    LATER_PROBE_PARTS = 8,
};

/* How long a site is taken to stay in the same method. */
#define RECHECK_NS (NS_PER_SECOND / 10)

struct probed_method {
    struct jvm_blob blob;
    /* Values */
    struct jvm_code code;
    uint64_t first_ns; /* when it was seen to be there */
    uint64_t last_ns;
    struct image *image; /* owned; NULL unless it is in the cache of decoded code */
};

struct probed_site {
    uint64_t ip;
    /* Values */
    uint64_t method; /* its index plus one; 0 outside the code cache */
    uint64_t check_at_ns;
    uint64_t probes;
    const struct jvm_ballot *ballot; /* NULL until its second probe */
};

struct jvm_capture {
    const struct hotspot *vm;
    struct jvm_snapshot *snapshot;
    struct row_set methods;
    struct row_set sites;
    struct jvm_votes votes;
    struct code_cache *decoded;
    size_t decoded_bytes;
    size_t recipe_count;
};

bool jvm_capture_new(const struct hotspot *vm, struct jvm_snapshot *snapshot,
                     struct jvm_capture **capture, struct error *error)
{
    snapshot->program = jvm_snapshot_keep_text(snapshot, hotspot_program(vm).text);
    *capture = snapshot->program ? malloc(sizeof(**capture)) : NULL;
    if (!*capture) {
        return failure_memory(error);
    }
    **capture = (struct jvm_capture){
        .vm = vm,
        .snapshot = snapshot,
        .methods = ROW_SET_OF(struct probed_method, code),
        .sites = ROW_SET_OF(struct probed_site, method),
    };
    jvm_votes_init(&(*capture)->votes, vm, snapshot);
    return true;
}

static void forget_decoded(struct jvm_capture *capture)
{
    code_cache_free(TAKE(capture->decoded));
    capture->decoded_bytes = 0;
    for (size_t i = 0; i < capture->methods.count; i++) {
        struct probed_method *method = row_set_at(&capture->methods, i);

        image_free(TAKE(method->image));
    }
}

void jvm_capture_free(struct jvm_capture *capture)
{
    if (capture) {
        forget_decoded(capture);
        jvm_votes_release(&capture->votes);
        row_set_release(&capture->methods);
        row_set_release(&capture->sites);
        free(capture);
    }
}

/* Gives the method's index plus one, or 0. False when memory runs out. */
static bool find_method(struct jvm_capture *capture, uint64_t ip, uint64_t now_ns, uint64_t *number)
{
    struct jvm_blob blob;

    *number = 0;
    if (!jvm_blob_find(capture->vm, ip, &blob)) {
        return true;
    }
    struct probed_method *method = row_set_find(&capture->methods, &blob);
    if (!method && !jvm_snapshot_is_full(capture->snapshot)) {
        method = row_set_upsert(&capture->methods, &blob);
        capture->snapshot->kept_bytes += sizeof(*method);
        if (!method || !jvm_blob_copy(capture->vm, blob, capture->snapshot, &method->code)) {
            return false;
        }
        method->first_ns = now_ns;
    }
    if (method) {
        method->last_ns = now_ns;
        *number = row_set_index_of(&capture->methods, method) + 1;
    }
    return true;
}

static bool make_ballot(struct jvm_capture *capture, struct probed_method *method,
                        struct probed_site *site, struct error *error)
{
    if (!method->image) {
        if (capture->decoded_bytes > DECODED_LIMIT_BYTES) {
            forget_decoded(capture);
        }
        capture->decoded_bytes += method->code.size;
        if (!jvm_image_of_code(&method->code, JVM_PROBE_MACHINE, &method->image, error)) {
            return false;
        }
    }
    capture->recipe_count++;
    return (capture->decoded || code_cache_new(&capture->decoded, error)) &&
           jvm_votes_new_ballot(&capture->votes, capture->decoded, method->image, site->ip,
                                &site->ballot, error);
}

static bool vote(struct jvm_capture *capture, struct probed_site *site,
                 const struct jvm_probe *probe, struct error *error)
{
    struct probed_method *method = row_set_at(&capture->methods, site->method - 1);

    site->probes++;
    if (!method->code.bytes ||
        (site->probes > EAGER_PROBES && site->probes % LATER_PROBE_PARTS != 0)) {
        return true;
    }
    /* Most sites are probed only once, and those are not worth decoding their methods for. */
    if (!site->ballot && (site->probes > 1 || method->image) &&
        capture->recipe_count < RECIPE_LIMIT && !make_ballot(capture, method, site, error)) {
        return false;
    }
    return !site->ballot ||
           jvm_votes_cast(&capture->votes, site->ballot, site->method - 1, probe, error);
}

bool jvm_capture_add_probe(struct jvm_capture *capture, const struct jvm_probe *probe,
                           uint64_t now_ns, struct error *error)
{
    if (capture->sites.count == SITE_LIMIT) {
        row_set_clear(&capture->sites);
    }
    struct probed_site *site = row_set_upsert(&capture->sites, &probe->ip);
    if (!site) {
        return failure_memory(error);
    }
    if (now_ns >= site->check_at_ns) {
        uint64_t method;

        if (!find_method(capture, probe->ip, now_ns, &method)) {
            return failure_memory(error);
        }
        if (method != site->method) {
            *site = (struct probed_site){.ip = probe->ip, .method = method};
        }
        site->check_at_ns = now_ns + RECHECK_NS;
    }
    return !site->method || vote(capture, site, probe, error);
}

/* In the order of their addresses at run time. */
struct placed_method {
    uint64_t start;
    size_t index;
};

static int compare_placed(const void *a, const void *b)
{
    return compare_u64(((const struct placed_method *)a)->start,
                       ((const struct placed_method *)b)->start);
}

/*
 * Moves a method to the generation after those that were in its memory before. It takes over half
 * way between their last sight and its first. Methods are in the order of their first sight.
 */
static void follow_predecessors(const struct jvm_capture *capture,
                                const struct placed_method *placed, size_t index,
                                uint64_t *generations)
{
    struct probed_method *method = row_set_at(&capture->methods, index);
    struct jvm_code *code = &method->code;
    size_t at =
        ARRAY_COUNT_UP_TO(placed, capture->methods.count, start, code->start + code->size - 1);

    while (at-- > 0 && placed[at].start + JVM_BLOB_LIMIT_BYTES > code->start) {
        const struct probed_method *earlier = row_set_at(&capture->methods, placed[at].index);

        if (placed[at].index < index && earlier->code.start + earlier->code.size > code->start) {
            generations[index] =
                max_u64(generations[index],
                        min_u64(generations[placed[at].index] + 1, JVM_GENERATION_LIMIT));
            code->from_ns = max_u64(code->from_ns, earlier->last_ns / 2 + method->first_ns / 2);
        }
    }
}

static int compare_code(const void *a, const void *b)
{
    return compare_u64(((const struct jvm_code *)a)->start, ((const struct jvm_code *)b)->start);
}

bool jvm_capture_finish(struct jvm_capture *capture, struct error *error)
{
    struct jvm_snapshot *snapshot = capture->snapshot;
    size_t count = capture->methods.count;
    AUTO_FREE struct placed_method *placed = array_new(count, sizeof(*placed));
    AUTO_FREE uint64_t *generations = array_new(count, sizeof(*generations));

    if (!placed || !generations || !ARRAY_RESERVE(&snapshot->code, count)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        placed[i] = (struct placed_method){
            ((struct probed_method *)row_set_at(&capture->methods, i))->code.start, i};
    }
    array_sort(placed, count, sizeof(*placed), compare_placed);
    for (size_t i = 0; i < count; i++) {
        const struct probed_method *method = row_set_at(&capture->methods, i);

        if (method->code.size) {
            follow_predecessors(capture, placed, i, generations);
        }
        if (method->code.size && generations[i] < JVM_GENERATION_LIMIT) {
            snapshot->code.items[snapshot->code.count] = method->code;
            snapshot->code.items[snapshot->code.count++].start |= generations[i]
                                                                  << JVM_GENERATION_SHIFT;
        }
    }
    ARRAY_SORT(&snapshot->code, compare_code);
    if (jvm_snapshot_is_full(snapshot)) {
        snapshot->problem = "the JVM ran more code than a capture holds";
    }
    return jvm_votes_count(&capture->votes, generations, error);
}
