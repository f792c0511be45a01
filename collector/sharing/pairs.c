/* Joins an instance's reading functions with its writing ones, for the function view. */
#include "collector/sharing/instance.h"

enum {
    PAIRED_LIMIT = 32
};

struct function_sum {
    row_id function;
    uint64_t loads;
    uint64_t weight;
    uint64_t stores;
};

struct pairing {
    const struct instance *instance;
    struct row_set functions; /* in the order of their first site, which no worker's ids affect */
    size_t limit;
    const struct function_sum *writers[PAIRED_LIMIT];
    size_t writer_count;
    uint64_t stores;
    row_id others;
};

static void pairing_release(struct pairing *pairing)
{
    row_set_release(&pairing->functions);
}

static bool add_up_functions(struct pairing *pairing, struct error *error)
{
    const struct instance *instance = pairing->instance;

    for (size_t i = 0; i < instance->site_count; i++) {
        const struct site_sum *site = &instance->sites[i];

        if (!site->shown) {
            continue;
        }
        struct code *code = block_sums_code(instance->sums, site->earliest, error);
        if (!code) {
            return false;
        }
        if (!code->location.symbol) {
            continue;
        }
        if (!code_need_function(instance->worker, code, error)) {
            return false;
        }
        struct function_sum *function =
            row_set_upsert(&pairing->functions, &(row_id){code->function});
        if (!function) {
            return failure_memory(error);
        }
        for (size_t u = 0; u < site->by_thread_count; u++) {
            function->loads += access_counts_loads(&site->by_thread[u].counts);
            function->weight += access_counts_load_weight(&site->by_thread[u].counts);
        }
        function->stores += site->stores;
        pairing->stores += site->stores;
    }
    return true;
}

static bool add_pair(const struct pairing *pairing, struct pair_row *row, struct error *error)
{
    const struct instance *instance = pairing->instance;

    row->service = row->line ? 0 : instance->sums->service;
    return profile_add_row(instance->worker->profile, instance_table(instance, TABLE_PAIRS), row,
                           NULL, error);
}

static bool add_other_writers(struct pairing *pairing, struct pair_row *row, struct error *error)
{
    if (!pairing->others &&
        !code_add_other_functions(pairing->instance->worker, &pairing->others, error)) {
        return false;
    }
    row->writer = pairing->others;
    return add_pair(pairing, row, error);
}

static bool add_reader(struct pairing *pairing, const struct function_sum *reader, bool lesser,
                       struct error *error)
{
    row_id line = lesser ? 0 : pairing->instance->line;
    struct pair_row rest = {line, reader->function, .writer_stores = pairing->stores};

    if (!add_pair(pairing,
                  &(struct pair_row){line, reader->function, .reader_weight = reader->weight},
                  error)) {
        return false;
    }
    for (size_t i = 0; !lesser && i < pairing->writer_count; i++) {
        const struct function_sum *writer = pairing->writers[i];
        struct pair_row row = {line, reader->function, writer->function,
                               .writer_stores = writer->stores};

        rest.writer_stores -= writer->stores;
        if (!add_pair(pairing, &row, error)) {
            return false;
        }
    }
    return !rest.writer_stores || add_other_writers(pairing, &rest, error);
}

bool instance_add_pairs(struct instance *instance, struct error *error)
{
    CLEANUP(pairing_release)
    struct pairing pairing = {
        .instance = instance,
        .functions = ROW_SET_OF(struct function_sum, loads),
        .limit = min_u64(instance->named_count, PAIRED_LIMIT),
    };

    if (!add_up_functions(&pairing, error)) {
        return false;
    }
    const struct function_sum *functions = (const struct function_sum *)pairing.functions.words;
    size_t count = pairing.functions.count;
    struct indexed_key *order = arena_alloc(instance->names, 2 * count, sizeof(*order));
    if (!order) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct indexed_key){~functions[i].stores, i};
    }
    key_sort(order, order + count, count);
    for (size_t i = 0; i < min_u64(count, pairing.limit) && functions[order[i].index].stores; i++) {
        pairing.writers[pairing.writer_count++] = &functions[order[i].index];
    }

    size_t reader_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (functions[i].loads) {
            order[reader_count++] = (struct indexed_key){~functions[i].weight, i};
        }
    }
    key_sort(order, order + count, reader_count);
    for (size_t rank = 0; rank < reader_count; rank++) {
        if (!add_reader(&pairing, &functions[order[rank].index], rank >= pairing.limit, error)) {
            return false;
        }
    }
    return true;
}
