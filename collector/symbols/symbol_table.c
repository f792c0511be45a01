#include "collector/symbols/symbol_table.h"

#include <string.h>
#include <xxhash.h>

#include "collector/symbols/demangle.h"
#include "common/util/key_sort.h"
#include "common/util/row_set.h"
#include "common/util/text.h"

enum {
    PAGE_BYTES = 4096,
    GROUP_SYMBOLS = 8,
};

uint64_t symbol_table_default_end(uint64_t start)
{
    return add_saturating(start, 2 * PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1);
}

static bool is_sorted(const symbol_candidates *candidates)
{
    for (size_t i = 1; i < candidates->count; i++) {
        if (candidates->items[i].symbol.start < candidates->items[i - 1].symbol.start) {
            return false;
        }
    }
    return true;
}

/* Stable, since the choice among aliases depends on the order in which they were listed. */
static bool sort_by_start(symbol_candidates *candidates, struct error *error)
{
    size_t count = candidates->count;

    if (is_sorted(candidates)) {
        return true;
    }
    AUTO_FREE struct indexed_key *keys = array_new(count, 2 * sizeof(*keys));
    struct symbol_candidate *sorted = keys ? array_new(count, sizeof(*sorted)) : NULL;
    if (!sorted) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = (struct indexed_key){candidates->items[i].symbol.start, i};
    }
    key_sort(keys, keys + count, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = candidates->items[keys[i].index];
    }
    free(candidates->items);
    *candidates = (symbol_candidates){.items = sorted, .count = count, .capacity = count};
    return true;
}

/* Of several aliases with no size only the last gets one, which is how perf comes to prefer it. */
static void extend_unsized(symbol_candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        struct symbol *symbol = &candidates->items[i].symbol;

        if (symbol->end == symbol->start) {
            symbol->end = i + 1 < candidates->count ? candidates->items[i + 1].symbol.start
                                                    : symbol_table_default_end(symbol->start);
        }
    }
}

static bool has_better_name(const char *challenger, const char *holder)
{
    int by_underscores = compare_u64(strspn(holder, "_"), strspn(challenger, "_"));
    int by_length = compare_u64(strlen(challenger), strlen(holder));

    if (by_underscores != 0 || by_length != 0) {
        return (by_underscores != 0 ? by_underscores : by_length) > 0;
    }
    /* Old kernels define each system call under two names. */
    return text_starts_with(holder, "SyS") || text_starts_with(holder, "compat_SyS");
}

/* The variants of a C++ constructor differ in one digit. They are many, and demangle alike. */
static bool are_variants(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same]) {
        same++;
    }
    if (!a[same] || !b[same]) {
        return a[same] == b[same];
    }
    return same > 2 && strchr("CD", a[same - 1]) && strcmp(a + same + 1, b + same + 1) == 0;
}

static bool has_better_demangled_name(const char *challenger, const char *holder, bool *failed)
{
    CLEANUP(buffer_release) struct buffer shown_challenger = {0};
    CLEANUP(buffer_release) struct buffer shown_holder = {0};

    if (are_variants(challenger, holder)) {
        return false;
    }
    if (demangle(challenger, &shown_challenger)) {
        challenger = buffer_text(&shown_challenger);
    }
    if (demangle(holder, &shown_holder)) {
        holder = buffer_text(&shown_holder);
    }
    *failed |= shown_challenger.failed || shown_holder.failed;
    return has_better_name(challenger, holder);
}

/* Sets `*failed` if memory runs out. */
static bool replaces(const struct symbol_candidate *challenger,
                     const struct symbol_candidate *holder, enum alias_rule rule, bool *failed)
{
    const struct symbol *new = &challenger->symbol;
    const struct symbol *old = &holder->symbol;

    if (rule == ALIAS_LAST_LISTED) {
        return true;
    }
    if ((new->end > new->start) != (old->end > old->start)) {
        return new->end > new->start;
    }
    /* perf lets a linker's marker, such as __TMC_END__, hide the variable that lies there. */
    if ((new->is_data || old->is_data) && new->is_label != old->is_label) {
        return old->is_label;
    }
    if (challenger->strength != holder->strength) {
        return challenger->strength > holder->strength;
    }
    return rule == ALIAS_BEST_RAW_NAME
               ? has_better_name(new->raw_name, old->raw_name)
               : has_better_demangled_name(new->raw_name, old->raw_name, failed);
}

bool symbol_candidates_settle(symbol_candidates *candidates, enum alias_rule rule,
                              struct error *error)
{
    size_t kept = 0;
    bool failed = false;

    if (!sort_by_start(candidates, error)) {
        return false;
    }
    extend_unsized(candidates);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct symbol_candidate *candidate = &candidates->items[i];
        struct symbol_candidate *holder = kept > 0 ? &candidates->items[kept - 1] : NULL;

        if (!holder || holder->symbol.start != candidate->symbol.start) {
            candidates->items[kept++] = *candidate;
        } else if (replaces(candidate, holder, rule, &failed)) {
            *holder = *candidate;
        }
    }
    candidates->count = kept;
    return !failed || failure_memory(error);
}

static int compare_start(const void *start, const void *candidate)
{
    return compare_u64(*(const uint64_t *)start,
                       ((const struct symbol_candidate *)candidate)->symbol.start);
}

const struct symbol *symbol_candidates_find(const symbol_candidates *candidates, uint64_t start)
{
    if (candidates->count == 0) {
        return NULL;
    }
    const struct symbol_candidate *found =
        bsearch(&start, candidates->items, candidates->count, sizeof(*found), compare_start);
    return found ? &found->symbol : NULL;
}

struct name_count {
    uint64_t name_hash;
    uint64_t count;
};

/*
 * Static functions may share a raw name, so those are counted. Different mangled names may be
 * shown alike (destructors, Rust generics), so those start from their hash: that spares us
 * demangling them all.
 */
static bool number_namesakes(struct symbol_table *table, struct error *error)
{
    CLEANUP(row_set_release) struct row_set names = ROW_SET_OF(struct name_count, count);

    if (!row_set_reserve(&names, table->count)) {
        return failure_memory(error);
    }
    for (size_t first = 0; first < table->count; first += ROW_SET_BATCH) {
        struct symbol *symbols = &table->symbols[first];
        size_t count = min_u64(table->count - first, ROW_SET_BATCH);
        uint64_t hashes[ROW_SET_BATCH];
        uint32_t indexes[ROW_SET_BATCH];

        for (size_t i = 0; i < count; i++) {
            prefetch(symbols[i].raw_name);
        }
        for (size_t i = 0; i < count; i++) {
            hashes[i] = XXH3_64bits(symbols[i].raw_name, strlen(symbols[i].raw_name));
        }
        if (!row_set_upsert_batch(&names, hashes, 1, count, indexes)) {
            return failure_memory(error);
        }
        for (size_t i = 0; i < count; i++) {
            struct name_count *name = row_set_at(&names, indexes[i]);

            symbols[i].ordinal =
                (uint32_t)(name->count++ +
                           (demangle_is_needed(symbols[i].raw_name) ? hashes[i] : 0));
        }
    }
    return true;
}

/* 1 + the last of the first `count` symbols that ends after the address, or 0. */
static size_t last_ending_after(const struct symbol_table *table, size_t count, uint64_t address)
{
    while (count > 0 && table->symbols[count - 1].end <= address) {
        count = table->enclosing[count - 1];
    }
    return count;
}

bool symbol_table_finish(struct symbol_table *table, const symbol_candidates *candidates,
                         struct error *error)
{
    size_t count = min_u64(candidates->count, SYMBOL_TABLE_LIMIT);
    uint64_t variables_end = 0;

    table->symbols = array_new(count, sizeof(*table->symbols));
    table->enclosing = array_new(count, sizeof(*table->enclosing));
    table->group_starts = array_new(count / GROUP_SYMBOLS + 1, sizeof(*table->group_starts));
    if (!table->symbols || !table->enclosing || !table->group_starts) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        struct symbol symbol = candidates->items[i].symbol;

        symbol.end = min_u64(symbol.end, candidates->items[i].limit);
        /* A variable is not broken up by names for its parts. */
        bool is_part = symbol.is_label ? symbol.start < variables_end : symbol.end <= variables_end;
        if (symbol.end <= symbol.start || is_part) {
            continue;
        }
        if (symbol.is_data && !symbol.is_label) {
            variables_end = max_u64(variables_end, symbol.end);
        }
        table->enclosing[table->count] =
            (uint32_t)last_ending_after(table, table->count, symbol.end);
        if (table->count % GROUP_SYMBOLS == 0) {
            table->group_starts[table->count / GROUP_SYMBOLS] = symbol.start;
        }
        table->symbols[table->count++] = symbol;
    }
    return number_namesakes(table, error);
}

void symbol_table_release(struct symbol_table *table)
{
    free(table->symbols);
    free(table->enclosing);
    free(table->group_starts);
    *table = (struct symbol_table){0};
}

static size_t count_starting_by(const struct symbol_table *table, uint64_t address)
{
    size_t groups =
        array_count_up_to(table->group_starts, (table->count + GROUP_SYMBOLS - 1) / GROUP_SYMBOLS,
                          sizeof(*table->group_starts), 0, address);
    size_t first = groups ? (groups - 1) * GROUP_SYMBOLS : 0;
    size_t count = first;

    for (size_t i = first; i < min_u64(first + GROUP_SYMBOLS, table->count); i++) {
        count += table->symbols[i].start <= address;
    }
    return count;
}

struct symbol_span symbol_table_span(const struct symbol_table *table, uint64_t address)
{
    size_t position = count_starting_by(table, address);
    struct symbol_span span = {
        .from = position > 0 ? table->symbols[position - 1].start : 0,
        .until = position < table->count ? table->symbols[position].start : UINT64_MAX,
    };

    for (; position > 0; position = table->enclosing[position - 1]) {
        const struct symbol *symbol = &table->symbols[position - 1];

        if (address < symbol->end) {
            span.symbol = symbol;
            span.until = min_u64(span.until, symbol->end);
            break;
        }
        span.from = symbol->end;
    }
    return span;
}

const struct symbol *symbol_table_range(const struct symbol_table *table, uint64_t start,
                                        uint64_t end, size_t *count)
{
    size_t first = count_starting_by(table, start);

    while (first > 0 && table->symbols[first - 1].end > start) {
        first--;
    }
    *count = start < end ? count_starting_by(table, end - 1) - first : 0;
    return *count > 0 ? &table->symbols[first] : NULL;
}
