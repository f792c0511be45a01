/*
 * The order of a tally's rows. It is total, and where perf's is defined it is perf's.
 *
 * All entries are sorted by one word, then each run of ties by the next word, and so on.
 */
#include "common/util/key_sort.h"
#include "reporter/hists/tally.h"

enum word_source {
    WORD_OF_KEYS,
    WORD_UPPER_OF_SUM,
    WORD_LOWER_OF_SUM,
    WORD_DEEPEST_CHAIN,
};

struct sort_word {
    enum word_source source;
    size_t index; /* in the entry's keys, or in its sums for all members */
    bool is_descending;
};

struct tie {
    uint32_t first;
    uint32_t count;
};

struct ordering {
    const struct tally *tally;
    size_t level;
    struct indexed_key *keys; /* the entries in their order so far, then as many again */
    size_t count;
    ARRAY_OF(struct tie) ties;
    bool failed;
};

static void ordering_release(struct ordering *ordering)
{
    free(ordering->keys);
    free(ordering->ties.items);
}

static uint64_t word_of(const struct ordering *ordering, struct sort_word word, size_t entry)
{
    const struct entry_level *level = &ordering->tally->entries.levels[ordering->level];
    const uint128 *sums = tally_slots(ordering->tally, ordering->level, entry, 0);

    switch (word.source) {
    case WORD_OF_KEYS:
        return ((const uint64_t *)row_set_at(&level->keys, entry))[word.index];
    case WORD_UPPER_OF_SUM:
        return (uint64_t)(sums[word.index] >> 64);
    case WORD_LOWER_OF_SUM:
        return (uint64_t)sums[word.index];
    default:
        return level->entries.items[entry].deepest_chain;
    }
}

static void sort_by_word(struct ordering *ordering, struct sort_word word)
{
    AUTO_FREE struct tie *ties = TAKE(ordering->ties.items);
    size_t tie_count = ordering->ties.count;

    ordering->ties.count = 0;
    ordering->ties.capacity = 0;
    for (size_t i = 0; i < tie_count; i++) {
        struct indexed_key *keys = ordering->keys + ties[i].first;
        uint32_t count = ties[i].count;

        for (size_t k = 0; k < count; k++) {
            keys[k].key = word_of(ordering, word, keys[k].index) ^ -(uint64_t)word.is_descending;
        }
        key_sort(keys, ordering->keys + ordering->count, count);
        for (uint32_t start = 0, end = 0; start < count; start = end) {
            while (end < count && keys[end].key == keys[start].key) {
                end++;
            }
            const struct tie tie = {ties[i].first + start, end - start};
            ordering->failed |= tie.count > 1 && !ARRAY_PUSH(&ordering->ties, tie);
        }
    }
}

static void sort_by_member(struct ordering *ordering, size_t member, enum measure_sum sum)
{
    size_t index = member * ordering->tally->sums_per_member + ordering->tally->slot_of_sum[sum];

    sort_by_word(ordering, (struct sort_word){WORD_UPPER_OF_SUM, index, true});
    sort_by_word(ordering, (struct sort_word){WORD_LOWER_OF_SUM, index, true});
}

/* By the leading member, then by the others. With --group-sort-idx the leader has no say. */
static void sort_by_sum(struct ordering *ordering, enum measure_sum sum)
{
    const struct event_group *group = ordering->tally->group;
    const struct call_graph_style *graph = &ordering->tally->context->graph;

    sort_by_member(ordering, group->leading_member, sum);
    for (size_t member = group->first_tie_breaker; member < group->member_count; member++) {
        sort_by_member(ordering, member, sum);
    }
    if (sum == SUM_CHILDREN && graph->rows_by_depth) {
        /* Callers above their callees. */
        sort_by_word(ordering, (struct sort_word){WORD_DEEPEST_CHAIN, 0, graph->callers_first});
    }
}

static void sort_by_key(struct ordering *ordering, const struct report_column *field, size_t first,
                        size_t end)
{
    for (size_t word = first; field->level == ordering->level && word < end; word++) {
        sort_by_word(ordering,
                     (struct sort_word){WORD_OF_KEYS, 1 + field->first_word + word, false});
    }
}

static void sort_entries(struct ordering *ordering)
{
    const struct report_layout *layout = &ordering->tally->context->layout;

    sort_by_word(ordering, (struct sort_word){WORD_OF_KEYS, 0, false}); /* the parent */
    for (size_t i = 0; i < layout->order_count; i++) {
        const struct report_column *field = &layout->fields[layout->order[i]];

        if (field->measure) {
            sort_by_sum(ordering, field->measure->sum);
        } else {
            sort_by_key(ordering, field, 0, field->key->word_count - field->key->tie_words);
        }
    }
    for (size_t i = 0; i < layout->order_count; i++) {
        const struct report_column *field = &layout->fields[layout->order[i]];

        if (field->key) {
            sort_by_key(ordering, field, field->key->word_count - field->key->tie_words,
                        field->key->word_count);
        }
    }
}

static bool sort_level(struct tally *tally, size_t index)
{
    struct tally_level *level = &tally->levels[index];
    size_t parents = index == 0 ? 1 : tally->entries.levels[index - 1].entries.count;
    uint32_t count = (uint32_t)tally->entries.levels[index].entries.count;
    CLEANUP(ordering_release)
    struct ordering ordering = {
        tally, index, array_new(2 * (size_t)count, sizeof(struct indexed_key)), .count = count};

    level->order = array_new(count, sizeof(*level->order));
    level->first_child = array_new(parents + 1, sizeof(size_t));
    if (!ordering.keys || !level->order || !level->first_child ||
        !ARRAY_PUSH(&ordering.ties, (struct tie){0, count})) {
        return false;
    }
    for (uint32_t entry = 0; entry < count; entry++) {
        ordering.keys[entry].index = entry;
        level->first_child[entries_parent_of(&tally->entries, index, entry) + 1]++;
    }
    for (size_t parent = 0; parent < parents; parent++) {
        level->first_child[parent + 1] += level->first_child[parent];
    }
    sort_entries(&ordering);
    for (size_t i = 0; i < count; i++) {
        level->order[i] = (uint32_t)ordering.keys[i].index;
    }
    return !ordering.failed;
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
