#include "common/profile/columns.h"

#include <string.h>

#include "common/util/array.h"

enum {
    /* A column is stored sparse if at most one value in this many is not zero. */
    SPARSE_PARTS = 6,
    TILE_BYTES = 16 << 10,
};

/* What the encoder knows of a table, by column index. A wrong guess costs only size. */
struct guesses {
    uint64_t sum_of[WIDEST_ROW_WORDS];     /* the column is usually the sum of these bits' */
    uint64_t only_where[WIDEST_ROW_WORDS]; /* it is zero wherever this bit's is */
    uint32_t times[WIDEST_ROW_WORDS];      /* the sum is to be multiplied by this column */
    uint32_t over[WIDEST_ROW_WORDS];       /* and divided by this one */
};

#define WORD(type, field) (offsetof(struct type, field) / sizeof(uint64_t))
#define BIT(type, field) (UINT64_C(1) << WORD(type, field))

static void guess_access_counts(struct guesses *guesses, size_t base)
{
    const uint64_t stores = BIT(access_counts, store_l1_hit) | BIT(access_counts, store_l1_miss) |
                            BIT(access_counts, store_no_level);
    const uint64_t loads = (BIT(access_counts, weight) - 1);
    uint64_t *sum_of = guesses->sum_of + base;

    sum_of[WORD(access_counts, stores)] = stores << base;
    sum_of[WORD(access_counts, total_records)] = (loads | stores) << base;
    sum_of[WORD(access_counts, local_hitm)] = BIT(access_counts, loads[LATENCY_LOCAL_HITM]) << base;
    sum_of[WORD(access_counts, remote_hitm)] = BIT(access_counts, loads[LATENCY_REMOTE_HITM])
                                               << base;
    sum_of[WORD(access_counts, local_peer)] = BIT(access_counts, loads[LATENCY_LOCAL_PEER]) << base;
    sum_of[WORD(access_counts, remote_peer)] = BIT(access_counts, loads[LATENCY_REMOTE_PEER])
                                               << base;
    for (size_t class = 0; class < LATENCY_CLASS_COUNT; class ++) {
        guesses->only_where[base + WORD(access_counts, weight) + class] = UINT64_C(1)
                                                                          << (base + class);
    }
}

static void guess_c2c_counts(struct guesses *guesses, size_t base)
{
    const uint64_t stores = BIT(c2c_counts, store_l1_hit) | BIT(c2c_counts, store_l1_miss) |
                            BIT(c2c_counts, store_no_level);
    const uint64_t dram = BIT(c2c_counts, exclusive) | BIT(c2c_counts, shared);
    const uint64_t hitm = BIT(c2c_counts, local_hitm) | BIT(c2c_counts, remote_hitm);
    const uint64_t loads = BIT(c2c_counts, fill_buffer) | BIT(c2c_counts, l1) |
                           BIT(c2c_counts, l2) | BIT(c2c_counts, llc) |
                           BIT(c2c_counts, remote_hit) | hitm | dram;
    uint64_t *sum_of = guesses->sum_of + base;

    sum_of[WORD(c2c_counts, records)] = (loads | stores) << base;
    sum_of[WORD(c2c_counts, loads)] = loads << base;
    sum_of[WORD(c2c_counts, stores)] = stores << base;
    sum_of[WORD(c2c_counts, local_dram)] = dram << base;
    sum_of[WORD(c2c_counts, contended)] =
        (hitm | BIT(c2c_counts, local_peer) | BIT(c2c_counts, remote_peer)) << base;
}

static uint32_t index_of_word(const struct column_map *map, size_t word)
{
    uint32_t index = 0;

    while (map->word_of[index] != word) {
        index++;
    }
    return index;
}

#define INDEX(type, field) index_of_word(&map, WORD(type, field))
#define INDEX_BIT(type, field) (UINT64_C(1) << INDEX(type, field))

static void guess(enum table_id table, struct guesses *guesses)
{
    enum table_id single = schema_of(table)->single_twin;
    struct column_map map;

    schema_map_columns(schema_of(table), &map);
    switch (single ? single : table) {
    case TABLE_SITES:
        guesses->sum_of[INDEX(site_row, address)] = INDEX_BIT(site_row, symbol_offset);
        break;
    case TABLE_HISTS:
        guesses->sum_of[INDEX(hist_row, period_weight)] =
            INDEX_BIT(hist_row, weight) | INDEX_BIT(hist_row, weightless);
        guesses->times[INDEX(hist_row, period_weight)] = INDEX(hist_row, period);
        guesses->over[INDEX(hist_row, period_weight)] = INDEX(hist_row, samples);
        break;
    case TABLE_LINES:
        guess_c2c_counts(guesses, INDEX(line_row, counts));
        break;
    case TABLE_INSTANCES:
        guess_c2c_counts(guesses, INDEX(instance_row, counts));
        break;
    case TABLE_ACCESSES:
        guess_access_counts(guesses, INDEX(access_row, counts));
        guesses->sum_of[INDEX(access_row, reads)] = (BIT(access_counts, weight) - 1)
                                                    << INDEX(access_row, counts);
        guesses->sum_of[INDEX(access_row, writes)] =
            guesses->sum_of[INDEX(access_row, counts.stores)];
        break;
    case TABLE_LINE_SITES:
        guess_access_counts(guesses, INDEX(line_site_row, counts));
        break;
    case TABLE_INSTANCE_ACCESSES:
        guess_access_counts(guesses, INDEX(instance_access_row, counts));
        break;
    default:
        break;
    }
}

static uint64_t predict(const Hitmap__Column *column, const struct column_map *map,
                        const uint64_t *row)
{
    uint64_t sum = 0;

    for (uint64_t indexes = column->plus; indexes; indexes &= indexes - 1) {
        sum += row[map->word_of[__builtin_ctzll(indexes)]];
    }
    if (!column->has_times) {
        return sum;
    }
    return sum * row[map->word_of[column->times]] / max_u64(row[map->word_of[column->over]], 1);
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (difference >> 63 ? UINT64_MAX : 0);
}

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (value & 1 ? UINT64_MAX : 0);
}

static size_t bit_length(uint64_t value)
{
    return (size_t)(64 - __builtin_clzll(value | 1)) - (value == 0);
}

static void make_deltas_if_smaller(Hitmap__Column *column)
{
    size_t plain_bits = 0;
    size_t delta_bits = 0;
    uint64_t previous = 0;

    for (size_t i = 0; i < column->n_values; i++) {
        plain_bits += bit_length(column->values[i]);
        delta_bits += bit_length(zigzag(column->values[i] - previous));
        previous = column->values[i];
    }
    /* Differences of unrelated values are a little shorter, but they compress worse. */
    if (3 * delta_bits >= 2 * plain_bits) {
        return;
    }
    column->has_delta = true;
    column->delta = true;
    for (size_t i = column->n_values; i-- > 0;) {
        column->values[i] = zigzag(column->values[i] - (i ? column->values[i - 1] : 0));
    }
}

static void make_sparse_if_smaller(Hitmap__Column *column)
{
    size_t present = 0;
    uint32_t gap = 0;

    for (size_t i = 0; i < column->n_values; i++) {
        present += column->values[i] != 0;
    }
    if (present * SPARSE_PARTS > column->n_values) {
        return;
    }
    for (size_t i = 0; i < column->n_values; i++) {
        if (column->values[i] == 0) {
            gap++;
            continue;
        }
        column->values[column->n_gaps] = column->values[i];
        column->gaps[column->n_gaps++] = gap;
        gap = 0;
    }
    column->n_values = present;
}

/* Keeps the values of the rows in which `guide` is not zero, if the others are all zero. */
static bool follow_guide(Hitmap__Column *column, const uint64_t *guide, size_t row_words)
{
    size_t count = column->n_values;

    for (size_t i = 0; i < count; i++) {
        if (column->values[i] && !guide[i * row_words]) {
            return false;
        }
    }
    column->n_values = 0;
    for (size_t i = 0; i < count; i++) {
        if (guide[i * row_words]) {
            column->values[column->n_values++] = column->values[i];
        }
    }
    return true;
}

/* Columns are copied a few rows at a time, so that those stay cached. */
static size_t rows_of_tile(const struct column_map *map)
{
    return TILE_BYTES / sizeof(uint64_t) / map->row_words;
}

static void list_columns(struct column_set *set, const struct guesses *guesses,
                         const struct column_map *map, const uint64_t *rows, size_t row_count)
{
    uint64_t any[WIDEST_ROW_WORDS] = {0};
    uint64_t present = 0;

    for (size_t first = 0; first < row_count; first += rows_of_tile(map)) {
        size_t end = min_u64(first + rows_of_tile(map), row_count);

        for (size_t word = 0; word < map->row_words; word++) {
            for (size_t i = first; !any[word] && i < end; i++) {
                any[word] = rows[i * map->row_words + word];
            }
        }
    }
    for (size_t index = 0; index < min_u64(map->count, 64); index++) {
        present |= (uint64_t)(any[map->word_of[index]] != 0) << index;
    }
    hitmap__rows__init(&set->message);
    set->message.count = (uint32_t)row_count;
    for (uint32_t index = 0; index < map->count; index++) {
        if (any[map->word_of[index]]) {
            Hitmap__Column *column = &set->columns[set->count];

            hitmap__column__init(column);
            column->index = index;
            column->plus = guesses->sum_of[index] & present;
            column->has_plus = column->plus != 0;
            column->times = guesses->times[index];
            column->over = guesses->over[index];
            column->has_times = column->has_over = column->over != 0;
            set->pointers[set->count++] = column;
            set->message.n_columns += index < map->original_count;
        }
    }
    set->message.columns = set->pointers;
    set->message.later_columns = set->pointers + set->message.n_columns;
    set->message.n_later_columns = set->count - set->message.n_columns;
}

static void gather(const Hitmap__Column *column, const struct column_map *map, const uint64_t *rows,
                   size_t count, uint64_t *values)
{
    size_t word = map->word_of[column->index];
    size_t row_words = map->row_words;

    for (size_t i = 0; i < count; i++) {
        values[i] = rows[i * row_words + word];
    }
    for (size_t i = 0; column->plus && i < count; i++) {
        values[i] = zigzag(values[i] - predict(column, map, rows + i * row_words));
    }
}

bool columns_from_rows(struct column_set *set, enum table_id table, const struct schema *schema,
                       const uint64_t *rows, size_t row_count)
{
    size_t row_words = schema->row_words;
    size_t gap_room = row_count / SPARSE_PARTS;
    struct guesses guesses = {0};
    struct column_map map;

    schema_map_columns(schema, &map);
    guess(table, &guesses);
    list_columns(set, &guesses, &map, rows, row_count);
    set->values = array_new(set->count * row_count, sizeof(*set->values));
    set->gaps = array_new(set->count * gap_room, sizeof(*set->gaps));
    if (!set->values || !set->gaps) {
        return false;
    }
    for (size_t first = 0; first < row_count; first += rows_of_tile(&map)) {
        size_t count = min_u64(row_count - first, rows_of_tile(&map));

        for (size_t c = 0; c < set->count; c++) {
            gather(&set->columns[c], &map, rows + first * row_words, count,
                   set->values + c * row_count + first);
        }
    }
    for (size_t c = 0; c < set->count; c++) {
        Hitmap__Column *column = &set->columns[c];
        uint64_t guide = guesses.only_where[column->index];

        column->values = set->values + c * row_count;
        column->n_values = row_count;
        column->gaps = set->gaps + c * gap_room;
        if (guide && follow_guide(column, rows + map.word_of[__builtin_ctzll(guide)], row_words)) {
            column->has_only_where = true;
            column->only_where = (uint32_t)__builtin_ctzll(guide);
        } else {
            make_deltas_if_smaller(column);
            make_sparse_if_smaller(column);
        }
    }
    return true;
}

void column_set_release(struct column_set *set)
{
    free(set->values);
    free(set->gaps);
}

/* How far a column has been read. */
struct column_reader {
    const Hitmap__Column *column;
    size_t word;
    size_t used;     /* values */
    size_t next_row; /* of a sparse column: the one after its last value */
    uint64_t sum;    /* of its differences */
};

struct row_tile {
    uint64_t *rows; /* of the whole chunk */
    size_t first;
    size_t end;
};

static bool spread_by_guide(struct column_reader *reader, const struct column_map *map,
                            struct row_tile tile)
{
    const Hitmap__Column *column = reader->column;
    size_t guide = map->word_of[column->only_where];

    for (size_t i = tile.first; i < tile.end; i++) {
        uint64_t *row = tile.rows + i * map->row_words;

        if (!row[guide]) {
            continue;
        }
        if (reader->used == column->n_values) {
            return false;
        }
        row[reader->word] = column->values[reader->used++];
    }
    return true;
}

static void spread(struct column_reader *reader, size_t row_words, struct row_tile tile)
{
    const Hitmap__Column *column = reader->column;
    const uint64_t *values = column->values;
    uint64_t *cells = tile.rows + reader->word;
    uint64_t sum = reader->sum;

    if (column->n_gaps) {
        while (reader->used < column->n_values &&
               reader->next_row + column->gaps[reader->used] < tile.end) {
            reader->next_row += column->gaps[reader->used];
            cells[reader->next_row++ * row_words] = values[reader->used++];
        }
    } else if (column->n_values) {
        for (size_t i = tile.first; i < tile.end; i++) {
            cells[i * row_words] = values[i];
        }
        reader->used = tile.end;
    }
    if (column->delta) {
        for (size_t i = tile.first; i < tile.end; i++) {
            sum += unzigzag(cells[i * row_words]);
            cells[i * row_words] = sum;
        }
        reader->sum = sum;
    }
}

static bool fill_tile(struct column_reader *readers, size_t count, const struct column_map *map,
                      struct row_tile tile)
{
    memset(tile.rows + tile.first * map->row_words, 0,
           (tile.end - tile.first) * map->row_words * sizeof(*tile.rows));
    for (size_t c = 0; c < count; c++) {
        if (!readers[c].column->has_only_where) {
            spread(&readers[c], map->row_words, tile);
        } else if (!spread_by_guide(&readers[c], map, tile)) {
            return false;
        }
    }
    for (const struct column_reader *reader = readers; reader < readers + count; reader++) {
        for (size_t i = tile.first; reader->column->plus && i < tile.end; i++) {
            uint64_t *row = tile.rows + i * map->row_words;

            row[reader->word] = unzigzag(row[reader->word]) + predict(reader->column, map, row);
        }
    }
    return true;
}

static bool has_value_count(const Hitmap__Column *column, size_t row_count)
{
    if (column->has_only_where) {
        return true;
    }
    return column->n_gaps ? column->n_values == column->n_gaps
                          : column->n_values == row_count || column->n_values == 0;
}

static bool refers_to_known(const Hitmap__Column *column, const struct column_map *map)
{
    return column->only_where < map->count && column->times < map->count &&
           column->over < map->count && bit_length(column->plus) <= map->count;
}

static const Hitmap__Column *column_at(const Hitmap__Rows *message, size_t position)
{
    return position < message->n_columns ? message->columns[position]
                                         : message->later_columns[position - message->n_columns];
}

bool columns_suit_narrow_hists(const Hitmap__Rows *message)
{
    struct column_map map;
    uint64_t held = 0;

    schema_map_columns(schema_of_narrow_hists(), &map);
    for (size_t index = 0; index < map.count; index++) {
        held |= (uint64_t)(map.word_of[index] != NO_WORD) << index;
    }
    for (size_t c = 0; c < message->n_columns + message->n_later_columns; c++) {
        const Hitmap__Column *column = column_at(message, c);

        if (column->index >= map.count || !refers_to_known(column, &map)) {
            return false;
        }
        uint64_t used = column->plus | UINT64_C(1) << column->index |
                        UINT64_C(1) << column->only_where | UINT64_C(1) << column->times |
                        UINT64_C(1) << column->over;
        if (used & ~held) {
            return false;
        }
    }
    return true;
}

bool columns_to_rows(const Hitmap__Rows *message, const struct schema *schema, bool skips_unknown,
                     uint64_t *rows, bool is_stored[WIDEST_ROW_WORDS])
{
    struct column_reader readers[WIDEST_ROW_WORDS];
    size_t count = 0;
    struct column_map map;

    schema_map_columns(schema, &map);
    for (size_t c = 0; c < message->n_columns + message->n_later_columns; c++) {
        const Hitmap__Column *column = column_at(message, c);

        if (column->index >= map.count && skips_unknown) {
            continue;
        }
        if (column->index >= map.count || count == map.count || !refers_to_known(column, &map) ||
            !has_value_count(column, message->count)) {
            return false;
        }
        readers[count++] = (struct column_reader){column, .word = map.word_of[column->index]};
        is_stored[column->index] = true;
    }
    for (struct row_tile tile = {.rows = rows}; tile.first < message->count;
         tile.first = tile.end) {
        tile.end = min_u64(tile.first + rows_of_tile(&map), message->count);
        if (!fill_tile(readers, count, &map, tile)) {
            return false;
        }
    }
    for (size_t c = 0; c < count; c++) {
        if (readers[c].used != readers[c].column->n_values) {
            return false;
        }
    }
    return true;
}
