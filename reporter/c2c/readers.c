#include "reporter/c2c/readers.h"

#include "reporter/c2c/pareto.h"

static const struct function_row *function_at(const struct readers *readers, row_id id)
{
    return profile_row(readers->ranking->profile, TABLE_FUNCTIONS, id);
}

/* Borrowed until the next call. NULL when memory runs out. */
static struct viewed_function *find_function(struct readers *readers, row_id id,
                                             uint64_t code_address)
{
    const struct function_row *row = function_at(readers, id);
    struct viewed_function key = {
        .object = row->object,
        .name = row->name,
        .ordinal = row->ordinal,
        .start = readers->ranking->is_fleet ? 0 : row->start,
    };
    struct viewed_function *function = row_set_upsert(&readers->functions, &key);

    if (function && function->id == 0) {
        function->id = id;
        function->code_address = code_address;
    }
    return function;
}

/* Adds to the run of writes that `run` is gathering, in which a function appears once. */
static bool add_write(struct readers *readers, struct line_read *run,
                      struct viewed_function *function, uint64_t stores, uint64_t code_address)
{
    if (function->last_write <= run->first_write) {
        struct line_write write = {row_set_index_of(&readers->functions, function), 0,
                                   code_address};

        if (!ARRAY_PUSH(&readers->writes, write)) {
            return false;
        }
        function->last_write = readers->writes.count;
        run->write_count++;
    }
    struct line_write *write = &readers->writes.items[function->last_write - 1];

    write->stores = add_saturating(write->stores, stores);
    run->stores = add_saturating(run->stores, stores);
    return true;
}

static bool tally_row(struct readers *readers, const struct pareto_row *row, struct line_read *run,
                      struct row_set *line_readers)
{
    const struct site_row *site = profile_row(readers->ranking->profile, TABLE_SITES, row->site);

    if (function_at(readers, site->function)->name == 0) {
        return true;
    }
    struct viewed_function *function =
        find_function(readers, site->function, site->runtime_address - site->symbol_offset);
    if (!function) {
        return false;
    }
    if (access_counts_loads(&row->counts) > 0) {
        uint64_t number = row_set_index_of(&readers->functions, function);

        function->cycles =
            add_saturating(function->cycles, access_counts_load_weight(&row->counts));
        if (!row_set_upsert(line_readers, &number)) {
            return false;
        }
    }
    return row->counts.stores == 0 ||
           add_write(readers, run, function, row->counts.stores, site->runtime_address);
}

static bool tally_instance(struct readers *readers, size_t line, const struct pareto *pareto)
{
    CLEANUP(row_set_release) struct row_set line_readers = row_set_empty(1, 1);
    struct line_read run = {.line = line, .first_write = readers->writes.count};

    for (size_t i = 0; i < pareto->rows.count; i++) {
        if (!tally_row(readers, &pareto->rows.items[i], &run, &line_readers)) {
            return false;
        }
    }
    for (size_t i = 0; run.write_count > 0 && i < line_readers.count; i++) {
        run.function_number = *(const uint64_t *)row_set_at(&line_readers, i);
        if (!ARRAY_PUSH(&readers->reads, run)) {
            return false;
        }
    }
    return true;
}

static bool tally_one_recording(struct readers *readers, struct error *error)
{
    CLEANUP(pareto_release) struct pareto pareto = {0};
    const struct ranking *ranking = readers->ranking;

    for (size_t line = 0; line < ranking->lines.count; line++) {
        if (!pareto_fill(&pareto, ranking, &ranking->lines.items[line], error)) {
            return false;
        }
        if (!tally_instance(readers, line, &pareto)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* The pairs have one line and one reader. */
static bool tally_reader(struct readers *readers, size_t line, const struct pair_row *pairs,
                         size_t count)
{
    const struct function_row *function = function_at(readers, pairs[0].reader);
    struct line_read run = {.line = line, .first_write = readers->writes.count};

    if (function->name == 0) {
        return true;
    }
    struct viewed_function *reader = find_function(readers, pairs[0].reader, function->start);
    if (!reader) {
        return false;
    }
    run.function_number = row_set_index_of(&readers->functions, reader);
    if (pairs[0].writer == 0) {
        reader->cycles = add_saturating(reader->cycles, pairs[0].reader_weight);
    }
    for (const struct pair_row *pair = pairs; pair < pairs + count; pair++) {
        function = function_at(readers, pair->writer);
        if (function->name == 0 || pair->writer_stores == 0) {
            continue;
        }
        struct viewed_function *writer = find_function(readers, pair->writer, function->start);
        if (!writer || !add_write(readers, &run, writer, pair->writer_stores, function->start)) {
            return false;
        }
    }
    return run.write_count == 0 || ARRAY_PUSH(&readers->reads, run);
}

static const struct pair_row *pairs_of(const struct ranking *ranking, size_t line, size_t *count)
{
    return profile_rows_of(ranking->profile, ranking_table(ranking, TABLE_PAIRS),
                           line == NO_LINE ? 0 : ranking->lines.items[line].line, count);
}

static bool tally_fleet_line(struct readers *readers, size_t line)
{
    size_t count;
    const struct pair_row *pairs = pairs_of(readers->ranking, line, &count);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pairs[end].reader == pairs[first].reader) {
            end++;
        }
        if (!tally_reader(readers, line, &pairs[first], end - first)) {
            return false;
        }
    }
    return true;
}

static bool tally_fleet(struct readers *readers)
{
    const struct ranking *ranking = readers->ranking;

    for (size_t line = 0; line < ranking->lines.count; line++) {
        if (!tally_fleet_line(readers, line)) {
            return false;
        }
    }
    /* Pairs with no line cannot be held to the cut-off, so they count only where there is none. */
    if (c2c_line_cutoff(ranking->options) == 0) {
        return tally_fleet_line(readers, NO_LINE);
    }
    size_t count;
    const struct pair_row *pairs = pairs_of(ranking, NO_LINE, &count);
    for (size_t i = 0; i < count; i++) {
        readers->unplaced_cycles = add_saturating(
            readers->unplaced_cycles, pairs[i].writer == 0 ? pairs[i].reader_weight : 0);
    }
    return true;
}

/* Writes were added line by line, so this also orders a reader's reads by line. */
static int compare_reads(const void *left, const void *right)
{
    const struct line_read *a = left;
    const struct line_read *b = right;
    int order = compare_u64(a->function_number, b->function_number);

    return order != 0 ? order : compare_u64(a->first_write, b->first_write);
}

static int compare_readers(const void *left, const void *right)
{
    const struct reading_function *a = left;
    const struct reading_function *b = right;
    const uint64_t key_a[] = {a->function->cycles, a->function->object, a->start, a->function->id};
    const uint64_t key_b[] = {b->function->cycles, b->function->object, b->start, b->function->id};

    return readers_compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

static bool list_readers(struct readers *readers)
{
    const struct line_read *reads = readers->reads.items;
    size_t count = readers->reads.count;

    ARRAY_SORT(&readers->reads, compare_reads);
    for (size_t i = 0; i < count;) {
        uint64_t number = reads[i].function_number;
        struct reading_function reader = {
            .function = row_set_at(&readers->functions, number),
            .reads = &reads[i],
        };

        for (; i < count && reads[i].function_number == number; i++) {
            reader.stores = add_saturating(reader.stores, reads[i].stores);
            reader.write_count += reads[i].write_count;
            reader.read_count++;
        }
        reader.start = function_at(readers, reader.function->id)->start;
        readers->cycles = add_saturating(readers->cycles, reader.function->cycles);
        if (!ARRAY_PUSH(&readers->listed, reader)) {
            return false;
        }
    }
    ARRAY_SORT(&readers->listed, compare_readers);
    return true;
}

bool readers_find(const struct ranking *ranking, struct readers *readers, struct error *error)
{
    uint64_t all_cycles = 0;

    *readers =
        (struct readers){.ranking = ranking, .functions = ROW_SET_OF(struct viewed_function, id)};
    if (!ranking->is_fleet && !tally_one_recording(readers, error)) {
        return false;
    }
    if ((ranking->is_fleet && !tally_fleet(readers)) || !list_readers(readers)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < readers->functions.count; i++) {
        const struct viewed_function *function = row_set_at(&readers->functions, i);

        all_cycles = add_saturating(all_cycles, function->cycles);
    }
    readers->unpaired_cycles = all_cycles - readers->cycles;
    return true;
}

void readers_release(struct readers *readers)
{
    row_set_release(&readers->functions);
    free(readers->writes.items);
    free(readers->reads.items);
    free(readers->listed.items);
    *readers = (struct readers){0};
}
