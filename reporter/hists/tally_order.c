/* The order of a tally's rows. It is total, and where perf's is defined it is perf's. */
#include "reporter/hists/tally.h"

struct ordering {
    const struct tally *tally;
    size_t level;
};

static int compare_words(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return compare_u64(a[i], b[i]);
        }
    }
    return 0;
}

static int compare_member(const struct ordering *ordering, size_t a, size_t b, size_t member,
                          enum measure_sum sum)
{
    uint128 left = tally_sums(ordering->tally, ordering->level, a, member)[sum];
    uint128 right = tally_sums(ordering->tally, ordering->level, b, member)[sum];

    return (left < right) - (left > right);
}

/* By the leading member, then by the others. With --group-sort-idx the leader has no say. */
static int compare_sums(const struct ordering *ordering, size_t a, size_t b, enum measure_sum sum)
{
    const struct tally *tally = ordering->tally;
    const struct tally_entry *entries = tally->levels[ordering->level].entries.items;
    int order = compare_member(ordering, a, b, tally->group->leading_member, sum);

    for (size_t member = tally->group->first_tie_breaker;
         order == 0 && member < tally->group->member_count; member++) {
        order = compare_member(ordering, a, b, member, sum);
    }
    if (order == 0 && sum == SUM_CHILDREN && tally->context->graph.rows_by_depth) {
        /* Callers above their callees. */
        order = compare_u64(entries[a].deepest_chain, entries[b].deepest_chain);
        return tally->context->graph.callers_first ? -order : order;
    }
    return order;
}

/* The last resort: every word of every key, taking the keys in their sort order. */
static int compare_grouping(const struct ordering *ordering, const uint64_t *a, const uint64_t *b)
{
    const struct report_layout *layout = &ordering->tally->context->layout;
    int order = 0;

    for (size_t i = 0; order == 0 && i < layout->order_count; i++) {
        const struct report_column *field = &layout->fields[layout->order[i]];

        if (field->key && field->level == ordering->level) {
            order =
                compare_words(a + field->first_word, b + field->first_word, field->key->word_count);
        }
    }
    return order;
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct report_layout *layout = &ordering->tally->context->layout;
    const struct row_set *keys = &ordering->tally->levels[ordering->level].keys;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    const uint64_t *a_key = row_set_at(keys, a);
    const uint64_t *b_key = row_set_at(keys, b);
    int order = compare_u64(a_key[0], b_key[0]);

    for (size_t i = 0; order == 0 && i < layout->order_count; i++) {
        const struct report_column *field = &layout->fields[layout->order[i]];

        if (field->measure) {
            order = compare_sums(ordering, a, b, field->measure->sum);
        } else if (field->level == ordering->level) {
            order = compare_words(a_key + 1 + field->first_word, b_key + 1 + field->first_word,
                                  field->key->word_count - field->key->tie_words);
        }
    }
    return order ? order : compare_grouping(ordering, a_key + 1, b_key + 1);
}

static bool sort_level(struct tally *tally, size_t index)
{
    struct tally_level *level = &tally->levels[index];
    size_t parents = index == 0 ? 1 : tally->levels[index - 1].entries.count;
    struct ordering ordering = {tally, index};

    level->order = array_new(level->entries.count, sizeof(size_t));
    level->first_child = array_new(parents + 1, sizeof(size_t));
    if (!level->order || !level->first_child) {
        return false;
    }
    for (size_t entry = 0; entry < level->entries.count; entry++) {
        const uint64_t *parent = row_set_at(&level->keys, entry);

        level->order[entry] = entry;
        level->first_child[*parent + 1]++;
    }
    for (size_t parent = 0; parent < parents; parent++) {
        level->first_child[parent + 1] += level->first_child[parent];
    }
    qsort_r(level->order, level->entries.count, sizeof(size_t), compare_entries, &ordering);
    return true;
}

bool tally_sort(struct tally *tally)
{
    for (size_t level = 0; level < tally->context->layout.level_count; level++) {
        if (!sort_level(tally, level)) {
            return false;
        }
    }
    return true;
}
