#include "common/profile/columns.h"

#include "common/util/array.h"

/* A column is stored sparse if at most one value in this many is not zero. */
enum {
    SPARSE_PARTS = 6
};

/* What the encoder knows of a table; bit i stands for word i. A wrong guess costs only size. */
struct guesses {
    uint64_t sum_of[WIDEST_ROW_WORDS];     /* the word is usually the sum of these */
    uint64_t only_where[WIDEST_ROW_WORDS]; /* it is zero wherever this one is */
    uint64_t times[WIDEST_ROW_WORDS];      /* the sum is to be multiplied by this word */
    uint64_t over[WIDEST_ROW_WORDS];       /* and divided by this one */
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

static void guess(enum table_id table, struct guesses *guesses)
{
    const size_t access_base = WORD(access_row, counts);

    switch (table) {
    case TABLE_SITES:
        guesses->sum_of[WORD(site_row, address)] = BIT(site_row, symbol_offset);
        break;
    case TABLE_HISTS:
        guesses->sum_of[WORD(hist_row, period_weight)] =
            BIT(hist_row, weight) | BIT(hist_row, weightless);
        guesses->times[WORD(hist_row, period_weight)] = WORD(hist_row, period);
        guesses->over[WORD(hist_row, period_weight)] = WORD(hist_row, samples);
        break;
    case TABLE_LINES:
    case TABLE_DOUBLE_LINES:
        guess_c2c_counts(guesses, WORD(line_row, counts));
        break;
    case TABLE_INSTANCES:
    case TABLE_DOUBLE_INSTANCES:
        guess_c2c_counts(guesses, WORD(instance_row, counts));
        break;
    case TABLE_ACCESSES:
    case TABLE_DOUBLE_ACCESSES:
        guess_access_counts(guesses, access_base);
        guesses->sum_of[WORD(access_row, reads)] = (BIT(access_counts, weight) - 1) << access_base;
        guesses->sum_of[WORD(access_row, writes)] =
            guesses->sum_of[access_base + WORD(access_counts, stores)];
        break;
    case TABLE_INSTANCE_ACCESSES:
        guess_access_counts(guesses, WORD(instance_access_row, counts));
        break;
    default:
        break;
    }
}

static uint64_t predict(const Hitmap__Column *column, const uint64_t *row)
{
    uint64_t sum = 0;

    for (uint64_t words = column->plus; words; words &= words - 1) {
        sum += row[__builtin_ctzll(words)];
    }
    return column->has_times ? sum * row[column->times] / max_u64(row[column->over], 1) : sum;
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
    return value ? (size_t)(64 - __builtin_clzll(value)) : 0;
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

static void list_columns(struct column_set *set, const struct guesses *guesses,
                         const uint64_t *rows, size_t row_count, size_t row_words)
{
    uint64_t any[WIDEST_ROW_WORDS] = {0};
    uint64_t present = 0;

    for (size_t i = 0; i < row_count; i++) {
        for (size_t word = 0; word < row_words; word++) {
            any[word] |= rows[i * row_words + word];
        }
    }
    for (size_t word = 0; word < row_words; word++) {
        present |= (uint64_t)(any[word] != 0) << word;
    }
    for (uint32_t word = 0; word < row_words; word++) {
        if (any[word]) {
            Hitmap__Column *column = &set->columns[set->count];

            hitmap__column__init(column);
            column->index = word;
            column->plus = guesses->sum_of[word] & present;
            column->has_plus = column->plus != 0;
            column->times = (uint32_t)guesses->times[word];
            column->over = (uint32_t)guesses->over[word];
            column->has_times = column->has_over = column->over != 0;
            set->pointers[set->count++] = column;
        }
    }
}

bool columns_from_rows(struct column_set *set, enum table_id table, const uint64_t *rows,
                       size_t row_count)
{
    size_t row_words = schema_of(table)->row_words;
    size_t gap_room = row_count / SPARSE_PARTS;
    struct guesses guesses = {0};

    guess(table, &guesses);
    list_columns(set, &guesses, rows, row_count, row_words);
    set->values = array_new(set->count * row_count, sizeof(*set->values));
    set->gaps = array_new(set->count * gap_room, sizeof(*set->gaps));
    if (!set->values || !set->gaps) {
        return false;
    }
    for (size_t i = 0; i < row_count; i++) {
        const uint64_t *row = rows + i * row_words;

        for (size_t c = 0; c < set->count; c++) {
            const Hitmap__Column *column = &set->columns[c];

            set->values[c * row_count + i] = column->plus
                                                 ? zigzag(row[column->index] - predict(column, row))
                                                 : row[column->index];
        }
    }
    for (size_t c = 0; c < set->count; c++) {
        Hitmap__Column *column = &set->columns[c];
        uint64_t guide = guesses.only_where[column->index];

        column->values = set->values + c * row_count;
        column->n_values = row_count;
        column->gaps = set->gaps + c * gap_room;
        if (guide && follow_guide(column, rows + __builtin_ctzll(guide), row_words)) {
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

static bool spread_by_guide(const Hitmap__Column *column, uint64_t *rows, size_t count,
                            size_t row_words)
{
    size_t used = 0;

    for (uint64_t *row = rows; row < rows + count * row_words; row += row_words) {
        if (!row[column->only_where]) {
            continue;
        }
        if (used == column->n_values) {
            return false;
        }
        row[column->index] = column->values[used++];
    }
    return used == column->n_values;
}

static bool spread(const Hitmap__Column *column, uint64_t *rows, size_t count, size_t row_words)
{
    uint64_t *cells = rows + column->index;
    bool all_zero = column->n_values == 0 && column->n_gaps == 0;
    size_t at = 0;
    uint64_t sum = 0;

    if (!all_zero && column->n_values != (column->n_gaps ? column->n_gaps : count)) {
        return false;
    }
    for (size_t i = 0; i < column->n_values; i++, at++) {
        at += column->n_gaps ? column->gaps[i] : 0;
        if (at >= count) {
            return false;
        }
        cells[at * row_words] = column->values[i];
    }
    for (size_t i = 0; column->delta && i < count; i++) {
        sum += unzigzag(cells[i * row_words]);
        cells[i * row_words] = sum;
    }
    return true;
}

bool columns_to_rows(const Hitmap__Rows *message, uint64_t *rows, size_t row_words)
{
    for (size_t c = 0; c < message->n_columns; c++) {
        const Hitmap__Column *column = message->columns[c];

        if (column->index >= row_words || column->only_where >= row_words ||
            column->times >= row_words || column->over >= row_words ||
            bit_length(column->plus) > row_words ||
            !(column->has_only_where ? spread_by_guide : spread)(column, rows, message->count,
                                                                 row_words)) {
            return false;
        }
    }
    for (size_t c = 0; c < message->n_columns; c++) {
        const Hitmap__Column *column = message->columns[c];

        for (size_t i = 0; column->plus && i < message->count; i++) {
            uint64_t *row = rows + i * row_words;

            row[column->index] = unzigzag(row[column->index]) + predict(column, row);
        }
    }
    return true;
}
