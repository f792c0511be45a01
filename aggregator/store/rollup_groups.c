#include "aggregator/store/rollup_groups.h"

#include <xxhash.h>

#include "common/util/cursor.h"
#include "common/util/row_set.h"
#include "common/util/timestamp.h"

#define SEVERAL_GROUPS UINT64_MAX

struct counted {
    uint64_t key;
    /* Values */
    uint64_t count;
};

struct rollup_members {
    uint64_t rollup;
    /* Values */
    uint64_t members;
    uint64_t group;
};

struct grouper {
    struct rollup_groups *groups;
    struct row_set labels;  /* struct counted, by the hash of K=V */
    struct row_set numbers; /* the hashes of the groups' labels, in the order of the list */
    struct row_set rollups;
};

static void grouper_release(struct grouper *grouper)
{
    row_set_release(&grouper->labels);
    row_set_release(&grouper->numbers);
    row_set_release(&grouper->rollups);
}

bool rollup_groups_list_days(struct store *store, serial_list *days, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT day FROM recordings WHERE sharing_rollup = 0"
                                 " GROUP BY day HAVING count(*) > 1 ORDER BY day DESC");

    return statement_numbers(&query, days, error);
}

static uint64_t hash_next_label(struct cursor *labels)
{
    size_t length;
    const char *label = cursor_until(labels, '\0', &length);

    return XXH3_64bits(label, length);
}

static bool count_labels(struct grouper *grouper, const struct statement *row)
{
    struct blob blob = statement_blob(row, 0);

    for (struct cursor labels = cursor_over(blob.bytes, blob.size); cursor_left(&labels) > 0;) {
        uint64_t hash = hash_next_label(&labels);
        struct counted *label = row_set_upsert(&grouper->labels, &hash);

        if (!label) {
            return false;
        }
        label->count++;
    }
    return true;
}

static uint64_t hash_group(const struct grouper *grouper, struct blob blob)
{
    uint64_t group = 0;

    for (struct cursor labels = cursor_over(blob.bytes, blob.size); cursor_left(&labels) > 0;) {
        uint64_t hash = hash_next_label(&labels);
        const struct counted *label = row_set_find(&grouper->labels, &hash);

        group += label && label->count > 1 ? hash : 0;
    }
    return group;
}

static bool add_to_group(struct grouper *grouper, const struct statement *row)
{
    uint64_t hash = hash_group(grouper, statement_blob(row, 0));
    uint64_t rollup = statement_number(row, 1);
    const void *number = row_set_upsert(&grouper->numbers, &hash);

    if (!number || (grouper->numbers.count > grouper->groups->list.count &&
                    !ARRAY_PUSH(&grouper->groups->list, (struct rollup_group){0}))) {
        return false;
    }
    size_t index = row_set_index_of(&grouper->numbers, number);
    struct rollup_group *group = &grouper->groups->list.items[index];
    if (rollup == 0) {
        group->last_arrival_ns = statement_number(row, 3);
        return ARRAY_PUSH(&group->waiting, statement_number(row, 2));
    }
    struct rollup_members *sealed = row_set_upsert(&grouper->rollups, &rollup);
    if (sealed) {
        sealed->group = sealed->members++ == 0 || sealed->group == index ? index : SEVERAL_GROUPS;
    }
    return sealed != NULL;
}

static bool scan_day(struct store *store, uint64_t day, struct grouper *grouper,
                     bool (*visit)(struct grouper *, const struct statement *), struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT labels, sharing_rollup, serial, arrived_ns FROM recordings"
               " WHERE filed_ns BETWEEN ? AND ? AND +sharing_rollup >= 0 ORDER BY arrived_ns");
    uint64_t start_ns = min_u64(day, INT64_MAX / NS_PER_DAY) * NS_PER_DAY;

    statement_bind_number(&query, start_ns);
    statement_bind_number(&query, min_u64(start_ns + NS_PER_DAY - 1, INT64_MAX));
    while (statement_next(&query)) {
        if (!visit(grouper, &query)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

static int compare_rollups(const void *left, const void *right)
{
    const struct sealed_rollup *a = left;
    const struct sealed_rollup *b = right;

    return a->members != b->members ? compare_u64(a->members, b->members)
                                    : compare_u64(a->rollup, b->rollup);
}

bool rollup_groups_find(struct store *store, uint64_t day, struct rollup_groups *groups,
                        struct error *error)
{
    CLEANUP(grouper_release)
    struct grouper grouper = {
        .groups = groups,
        .labels = ROW_SET_OF(struct counted, count),
        .numbers = row_set_empty(1, 1),
        .rollups = ROW_SET_OF(struct rollup_members, members),
    };

    if (!scan_day(store, day, &grouper, count_labels, error) ||
        !scan_day(store, day, &grouper, add_to_group, error)) {
        return false;
    }
    for (size_t i = 0; i < grouper.rollups.count; i++) {
        const struct rollup_members *sealed = row_set_at(&grouper.rollups, i);

        if (sealed->group != SEVERAL_GROUPS &&
            !ARRAY_PUSH(&groups->list.items[sealed->group].rollups,
                        (struct sealed_rollup){sealed->rollup, sealed->members})) {
            return failure_memory(error);
        }
    }
    for (size_t i = 0; i < groups->list.count; i++) {
        ARRAY_SORT(&groups->list.items[i].rollups, compare_rollups);
    }
    return true;
}

void rollup_groups_release(struct rollup_groups *groups)
{
    for (size_t i = 0; i < groups->list.count; i++) {
        free(groups->list.items[i].waiting.items);
        free(groups->list.items[i].rollups.items);
    }
    free(groups->list.items);
}
