#include "collector/machine/timeline.h"

#include <assert.h>

struct key_row {
    uint64_t key;
    uint64_t latest;
    uint64_t latest_ns;
    uint64_t change_count;
    uint64_t first_change; /* once finished, a key's changes lie together */
};

struct timeline timeline_empty(void)
{
    return (struct timeline){.keys = ROW_SET_OF(struct key_row, latest)};
}

bool timeline_set(struct timeline *timeline, uint64_t key, uint64_t time_ns, uint64_t value)
{
    struct key_row *row = row_set_upsert(&timeline->keys, &key);

    if (!row) {
        return false;
    }
    assert(time_ns >= row->latest_ns);
    struct timeline_change change = {time_ns, value, row_set_index_of(&timeline->keys, row)};
    if (!ARRAY_PUSH(&timeline->changes, change)) {
        return false;
    }
    row->latest = value;
    row->latest_ns = time_ns;
    row->change_count++;
    return true;
}

uint64_t timeline_latest(const struct timeline *timeline, uint64_t key)
{
    const struct key_row *row = row_set_find(&timeline->keys, &key);

    return row ? row->latest : 0;
}

bool timeline_finish(struct timeline *timeline)
{
    struct timeline_change *grouped = array_new(timeline->changes.count, sizeof(*grouped));
    size_t placed = 0;

    if (!grouped) {
        return false;
    }
    for (size_t i = 0; i < timeline->keys.count; i++) {
        struct key_row *row = row_set_at(&timeline->keys, i);

        row->first_change = placed;
        placed += row->change_count;
        row->change_count = 0;
    }
    for (size_t i = 0; i < timeline->changes.count; i++) {
        const struct timeline_change *change = &timeline->changes.items[i];
        struct key_row *row = row_set_at(&timeline->keys, change->key_row);

        grouped[row->first_change + row->change_count++] = *change;
    }
    free(timeline->changes.items);
    timeline->changes.items = grouped;
    timeline->changes.capacity = timeline->changes.count;
    return true;
}

struct timeline_span timeline_at(const struct timeline *timeline, uint64_t key, uint64_t time_ns)
{
    const struct key_row *row = row_set_find(&timeline->keys, &key);
    struct timeline_span span = {.until_ns = UINT64_MAX};

    if (!row) {
        return span;
    }
    /* Most keys settle early, and this saves a cache miss or two. */
    if (time_ns >= row->latest_ns) {
        return (struct timeline_span){row->latest_ns, UINT64_MAX, row->latest};
    }
    const struct timeline_change *changes = timeline->changes.items + row->first_change;
    size_t begun = ARRAY_COUNT_UP_TO(changes, row->change_count, from_ns, time_ns);
    if (begun > 0) {
        span.from_ns = changes[begun - 1].from_ns;
        span.value = changes[begun - 1].value;
    }
    if (begun < row->change_count) {
        span.until_ns = changes[begun].from_ns;
    }
    return span;
}

void timeline_release(struct timeline *timeline)
{
    row_set_release(&timeline->keys);
    free(timeline->changes.items);
    *timeline = timeline_empty();
}
