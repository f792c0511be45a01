/* The hash table and its sort agree with the plain way of doing the same. */
#include "common/util/row_set_sort.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    MOST_KEY_WORDS = 5,
    KEYS = 40 * ROW_SET_BATCH
};

/* Narrow, wide and constant words, so that keys repeat and the sort must pack them in pieces. */
static void random_key(uint64_t *state, uint64_t *key, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        uint64_t choice = random_below(state, i == 0 ? 40 : 5);

        key[i] = i == 2 ? 7 : i % 2 ? random_next(&choice) : choice << 20;
    }
}

static int compare_keys(const uint64_t *a, const uint64_t *b, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        if (a[i] != b[i]) {
            return compare_u64(a[i], b[i]);
        }
    }
    return 0;
}

static size_t search(const struct row_set *set, const uint64_t *key)
{
    size_t index = 0;

    while (index < set->count && compare_keys(row_set_at(set, index), key, set->key_words) != 0) {
        index++;
    }
    return index;
}

static void fill(uint64_t *state, struct row_set *batched, struct row_set *single)
{
    for (size_t done = 0; done < KEYS;) {
        uint64_t keys[ROW_SET_BATCH][MOST_KEY_WORDS] = {{0}};
        uint32_t indexes[ROW_SET_BATCH];
        size_t count = 1 + random_below(state, ROW_SET_BATCH);

        for (size_t i = 0; i < count; i++) {
            random_key(state, keys[i], single->key_words);
        }
        require(row_set_upsert_batch(batched, keys, MOST_KEY_WORDS, count, indexes));
        for (size_t i = 0; i < count; i++) {
            size_t expected = search(single, keys[i]);
            uint64_t *row = row_set_upsert(single, keys[i]);

            require(row);
            row[single->key_words] = expected;
            assert_int_equal(row_set_index_of(single, row), expected);
            assert_int_equal(indexes[i], expected);
        }
        done += count;
    }
}

static void check_sort(struct row_set *set)
{
    uint32_t new_index[KEYS + ROW_SET_BATCH];

    require(row_set_sort(set, 0, set->count, new_index));
    require(row_set_build_index(set));
    for (size_t i = 0; i < set->count; i++) {
        const uint64_t *row = row_set_at(set, i);

        assert_true(i == 0 || compare_keys(row - set->row_words, row, set->key_words) < 0);
        assert_int_equal(new_index[row[set->key_words]], i);
        assert_ptr_equal(row_set_find(set, row), row);
    }
}

static void batches_single_lookups_and_a_search_agree(void **unused)
{
    (void)unused;
    for (size_t words = 1; words <= MOST_KEY_WORDS; words++) {
        uint64_t state = words;
        struct row_set batched = row_set_empty(words, words + 1);
        struct row_set single = batched;

        for (int round = 0; round < 2; round++) {
            fill(&state, &batched, &single);
            assert_int_equal(batched.count, single.count);
            check_sort(&single);
            row_set_clear(&batched);
            row_set_clear(&single);
        }
        row_set_release(&batched);
        row_set_release(&single);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_single_lookups_and_a_search_agree),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
