#include "aggregator/store/rollup_merge.h"

#include <string.h>

#include "common/profile/file_set.h"
#include "common/profile/parts.h"
#include "common/profile/schema.h"

struct profile_needs rollup_merge_contents(enum rollup_kind kind)
{
    uint64_t only_in_full = TABLE_BIT(TABLE_HISTS) | TABLE_BIT(TABLE_HIST_LATENCIES) |
                            TABLE_BIT(TABLE_THREADS) | TABLE_BIT(TABLE_INSTANCES) |
                            TABLE_BIT(TABLE_INSTANCE_ACCESSES) | schema_double_tables();

    return (struct profile_needs){ALL_TABLES & ~(kind == ROLLUP_SHARING ? only_in_full : 0),
                                  DIMENSION_SERVICE};
}

void rollup_merge_release(struct rollup_merge *merge)
{
    free(merge->recordings.items);
    free(merge->rollups.items);
    free(merge->damaged.items);
    free(merge->too_new.items);
    free(merge->unreadable_rollups.items);
    buffer_release(&merge->profile);
}

/* The inputs are numbered through the recordings and on through the roll-ups. */
static bool set_aside(const struct store *store, struct rollup_merge *merge, size_t input,
                      struct error *error)
{
    bool is_rollup = input >= merge->recordings.count;
    serial_list *from = is_rollup ? &merge->rollups : &merge->recordings;
    serial_list *to = error->kind == ERROR_TOO_NEW ? &merge->too_new : &merge->damaged;
    size_t index = is_rollup ? input - merge->recordings.count : input;

    if (!stored_profile_is_at_fault(store, error)) {
        return false;
    }
    to = is_rollup ? &merge->unreadable_rollups : to;
    if (!ARRAY_PUSH(to, from->items[index])) {
        return failure_memory(error);
    }
    from->count--;
    memmove(&from->items[index], &from->items[index + 1], (from->count - index) * sizeof(uint64_t));
    return true;
}

static bool list_inputs(struct store *store, struct rollup_merge *merge, struct file_set *set,
                        struct error *error)
{
    for (size_t input = 0; input < merge->recordings.count + merge->rollups.count;) {
        size_t recordings = merge->recordings.count;
        uint64_t number = input < recordings ? merge->recordings.items[input]
                                             : merge->rollups.items[input - recordings];
        struct profile_file file;

        if (stored_profile_open(store, input < recordings ? IN_LEDGER : IN_ROLLUPS, number, &file,
                                error) &&
            file_set_add(set, &file, NULL, error)) {
            input++;
        } else if (!set_aside(store, merge, input, error)) {
            return false;
        }
    }
    return true;
}

static bool encode_set(struct file_set *set, struct profile_needs needs, struct buffer *out,
                       struct error *error)
{
    const struct fleet fleet = file_set_as_fleet(set);
    bool has_parts = service_list_is_worth_parting(&set->services);
    const struct profile_scope scope = {
        needs, .rows = has_parts ? SCOPE_RECORDINGS : SCOPE_ALL_ROWS, .is_for_encoding = true};
    AUTO_PROFILE struct profile *profile = NULL;
    AUTO_PARTS struct parts *parts = NULL;
    struct profile_file file;

    if (!has_parts) {
        return fleet_read(&fleet, &scope, &profile, error) &&
               profile_encode_for(profile, PROFILE_FORMAT, COMPRESS_FAST, out, error);
    }
    return file_set_divide(set, needs, error) && fleet_read(&fleet, &scope, &profile, error) &&
           parts_make(&fleet, profile, &parts, error) &&
           parts_complete(parts, profile, &file, error) && profile_file_contents(&file, out, error);
}

/* Damage that only decoding shows is rare, so it costs least to begin again without that input. */
bool rollup_merge_run(struct store *store, struct rollup_merge *merge, struct error *error)
{
    for (;;) {
        AUTO_FILE_SET struct file_set set = file_set_empty(1);

        set.cancel = merge->cancel;
        if (!list_inputs(store, merge, &set, error)) {
            return false;
        }
        if (set.members.count == 0 ||
            encode_set(&set, rollup_merge_contents(merge->kind), &merge->profile, error)) {
            return true;
        }
        if (!set.unreadable ||
            !set_aside(store, merge, (size_t)(set.unreadable - set.members.items), error)) {
            return false;
        }
    }
}
