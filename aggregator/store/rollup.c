#include "aggregator/store/rollup.h"

#include "aggregator/store/rollup_groups.h"
#include "common/cluster/limits.h"
#include "common/util/timestamp.h"

enum {
    BATCHES_AT_ONCE = 4, /* a backlog is sealed in larger batches */
    /* A roll-up is merged again with what has at least this part of its members, so each recording
     * is merged a few times, and a group has a few roll-ups. */
    MERGING_PARTS = 2,
};

/* These bound the memory of a merge, and the work that forgetting one recording causes. */
#define BATCH_BYTES (32 * MIB)   /* of recordings */
#define SERVICE_BYTES (2 * MIB)  /* a roll-up with more for each service is merged no further */
#define ROLLUPS_BYTES (64 * MIB) /* of those that are merged at once */

#define DAMAGED UINT64_MAX /* -1 in SQL */
#define TOO_NEW (UINT64_MAX - 1)

static bool must_pause(const struct rollup_policy *policy)
{
    return (policy->cancel && atomic_load(policy->cancel)) ||
           timestamp_monotonic() > policy->deadline_ns;
}

/* `marked` counts those that were still there, and still in no roll-up. */
static bool mark(struct store *store, enum rollup_kind kind, const serial_list *serials,
                 uint64_t rollup, size_t *marked, struct error *error)
{
    AUTO_STATEMENT struct statement update = statement_prepare(
        store,
        kind == ROLLUP_SHARING
            ? "UPDATE recordings SET sharing_rollup = ? WHERE serial = ? AND sharing_rollup = 0"
            : "UPDATE recordings SET full_rollup = ? WHERE serial = ? AND full_rollup = 0");

    *marked = 0;
    for (size_t i = 0; i < serials->count; i++) {
        statement_bind_number(&update, rollup);
        statement_bind_number(&update, serials->items[i]);
        if (!statement_run(&update, error)) {
            return false;
        }
        *marked += (size_t)sqlite3_changes(store->database);
    }
    return true;
}

static bool list_members(struct store *store, uint64_t rollup, serial_list *members,
                         struct error *error)
{
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT serial FROM recordings WHERE sharing_rollup = ?1 OR full_rollup = ?1");

    statement_bind_number(&query, rollup);
    return statement_numbers(&query, members, error);
}

/* Lists their members, who then wait. `deleted` counts those that were still there. */
static bool delete_rollups(struct store *store, const serial_list *rollups, serial_list *members,
                           size_t *deleted, struct error *error)
{
    AUTO_STATEMENT struct statement removal =
        statement_prepare(store, "DELETE FROM rollups WHERE rollup = ?");

    *deleted = 0;
    for (size_t i = 0; i < rollups->count; i++) {
        statement_bind_number(&removal, rollups->items[i]);
        if (!list_members(store, rollups->items[i], members, error) ||
            !statement_run(&removal, error)) {
            return false;
        }
        *deleted += (size_t)sqlite3_changes(store->database);
    }
    return true;
}

/* `is_whole` is whether no member was replaced or forgotten while they were merged. */
static bool insert_rollup(struct store *store, struct rollup_merge *merge, bool *is_whole,
                          struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        store, "INSERT INTO rollups (kind, recordings, profile, format) VALUES (?, ?, ?, ?)");
    size_t deleted;
    size_t marked;

    if (!delete_rollups(store, &merge->rollups, &merge->recordings, &deleted, error)) {
        return false;
    }
    statement_bind_number(&insert, merge->kind);
    statement_bind_number(&insert, merge->recordings.count);
    statement_bind_blob(&insert, merge->profile.bytes, merge->profile.size);
    statement_bind_number(&insert, PROFILE_FORMAT);
    if (!statement_run(&insert, error) ||
        !mark(store, merge->kind, &merge->recordings,
              (uint64_t)sqlite3_last_insert_rowid(store->database), &marked, error)) {
        return false;
    }
    *is_whole = deleted == merge->rollups.count && marked == merge->recordings.count;
    return true;
}

static bool note_unreadable(struct store *store, const struct rollup_merge *merge,
                            struct error *error)
{
    AUTO_ARRAY serial_list members = {0};
    size_t count;

    if (merge->damaged.count + merge->too_new.count + merge->unreadable_rollups.count == 0) {
        return true;
    }
    if (!store_begin_writing(store, error)) {
        return false;
    }
    bool noted = mark(store, merge->kind, &merge->damaged, DAMAGED, &count, error) &&
                 mark(store, merge->kind, &merge->too_new, TOO_NEW, &count, error) &&
                 delete_rollups(store, &merge->unreadable_rollups, &members, &count, error);
    return store_end(store, noted, error);
}

static bool seal(struct store *store, struct rollup_merge *merge, uint64_t *sealed,
                 struct error *error)
{
    bool is_whole = false;

    if (!rollup_merge_run(store, merge, error)) {
        return merge->cancel && atomic_load(merge->cancel);
    }
    if (!note_unreadable(store, merge, error)) {
        return false;
    }
    if (merge->recordings.count == 0) {
        return true;
    }
    if (!store_begin_writing(store, error)) {
        return false;
    }
    bool inserted = insert_rollup(store, merge, &is_whole, error);
    bool committed = store_end(store, inserted && is_whole, error);
    *sealed += committed ? 1 : 0;
    return committed || (inserted && !is_whole);
}

/* Takes up to `limit` recordings from `*next` on. */
static bool fill_batch(struct store *store, const serial_list *waiting, size_t *next, size_t limit,
                       struct rollup_merge *merge, struct error *error)
{
    for (uint64_t bytes = 0;
         *next < waiting->count && merge->recordings.count < limit && bytes < BATCH_BYTES;
         ++*next) {
        struct profile_file file = {0};

        if (!stored_profile_open(store, IN_LEDGER, waiting->items[*next], &file, error) &&
            !stored_profile_is_at_fault(store, error)) {
            return false;
        }
        if (!ARRAY_PUSH(&merge->recordings, waiting->items[*next])) {
            return failure_memory(error);
        }
        bytes += file.size;
    }
    return true;
}

/* The size of a roll-up, or 0 if it is to be merged no further. */
static bool measure_rollup(struct store *store, uint64_t rollup, uint64_t *bytes,
                           struct error *error)
{
    CLEANUP(profile_header_release) struct profile_header header = {0};
    AUTO_STATEMENT struct statement query =
        statement_prepare(store, "SELECT format FROM rollups WHERE rollup = ?");
    struct profile_file file;

    *bytes = 0;
    statement_bind_number(&query, rollup);
    if (!statement_next(&query) || statement_number(&query, 0) != PROFILE_FORMAT) {
        return statement_check(&query, error);
    }
    if (!stored_profile_open(store, IN_ROLLUPS, rollup, &file, error) ||
        !profile_file_header(&file, &header, error)) {
        return stored_profile_is_at_fault(store, error);
    }
    size_t parts = header.has_parts ? header.services.services.count : 1;
    *bytes = file.size / parts <= SERVICE_BYTES ? file.size : 0;
    return true;
}

static bool add_small_rollups(struct store *store, const struct rollup_group *group,
                              struct rollup_merge *merge, struct error *error)
{
    uint64_t members = merge->recordings.count;
    uint64_t total_bytes = 0;

    for (size_t i = 0; i < group->rollups.count; i++) {
        const struct sealed_rollup *rollup = &group->rollups.items[i];
        uint64_t bytes;

        if (rollup->members > members * MERGING_PARTS) {
            break;
        }
        if (!measure_rollup(store, rollup->rollup, &bytes, error)) {
            return false;
        }
        if (bytes == 0 || total_bytes + bytes > ROLLUPS_BYTES) {
            continue;
        }
        if (!ARRAY_PUSH(&merge->rollups, rollup->rollup)) {
            return failure_memory(error);
        }
        members += rollup->members;
        total_bytes += bytes;
    }
    return true;
}

static bool is_due(const struct rollup_group *group, const struct rollup_policy *policy)
{
    bool is_quiet = group->last_arrival_ns < policy->quiet_before_ns;

    return group->waiting.count >= policy->batch || (is_quiet && group->waiting.count >= 2);
}

/* Seals one batch of each group that is due. `has_more` is whether one left recordings waiting. */
static bool seal_day(struct store *store, uint64_t day, const struct rollup_policy *policy,
                     uint64_t *sealed, bool *has_more, struct error *error)
{
    CLEANUP(rollup_groups_release) struct rollup_groups groups = {0};

    *has_more = false;
    if (!rollup_groups_find(store, day, &groups, error)) {
        return false;
    }
    for (size_t i = 0; i < groups.list.count; i++) {
        const struct rollup_group *group = &groups.list.items[i];
        AUTO_ROLLUP_MERGE struct rollup_merge merge = {ROLLUP_SHARING, .cancel = policy->cancel};
        size_t next = 0;

        if (!is_due(group, policy)) {
            continue;
        }
        if (!fill_batch(store, &group->waiting, &next, policy->batch * BATCHES_AT_ONCE, &merge,
                        error) ||
            !add_small_rollups(store, group, &merge, error) ||
            !seal(store, &merge, sealed, error)) {
            return false;
        }
        *has_more |= next < group->waiting.count || merge.unreadable_rollups.count > 0;
        if (must_pause(policy)) {
            break;
        }
    }
    return true;
}

bool rollup_seal_due(struct store *store, const struct rollup_policy *policy, uint64_t *sealed,
                     struct error *error)
{
    AUTO_ARRAY serial_list days = {0};
    uint64_t before = *sealed;

    if (!rollup_groups_list_days(store, &days, error)) {
        return false;
    }
    for (size_t i = 0; i < days.count && !(*sealed > before && must_pause(policy));) {
        bool has_more;

        if (!seal_day(store, days.items[i], policy, sealed, &has_more, error)) {
            return false;
        }
        i += has_more && !must_pause(policy) ? 0 : 1;
    }
    return true;
}

bool rollup_seal_full(struct store *store, uint64_t sharing_rollup, const atomic_bool *cancel,
                      uint64_t *sealed, struct error *error)
{
    AUTO_ARRAY serial_list waiting = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT serial FROM recordings"
               " WHERE sharing_rollup = ? AND +full_rollup = 0 ORDER BY arrived_ns");

    statement_bind_number(&query, sharing_rollup);
    if (!statement_numbers(&query, &waiting, error)) {
        return false;
    }
    for (size_t next = 0; next + 1 < waiting.count && !(cancel && atomic_load(cancel));) {
        AUTO_ROLLUP_MERGE struct rollup_merge merge = {ROLLUP_FULL, .cancel = cancel};

        if (!fill_batch(store, &waiting, &next, SIZE_MAX, &merge, error) ||
            !seal(store, &merge, sealed, error)) {
            return false;
        }
    }
    return true;
}

bool rollup_merge_members(struct store *store, uint64_t rollup, enum rollup_kind kind,
                          struct buffer *out, struct error *error)
{
    AUTO_ROLLUP_MERGE struct rollup_merge merge = {.kind = kind};

    if (!list_members(store, rollup, &merge.recordings, error) ||
        !rollup_merge_run(store, &merge, error)) {
        return false;
    }
    if (merge.damaged.count + merge.too_new.count == 0) {
        buffer_append(out, merge.profile.bytes, merge.profile.size);
    }
    return buffer_check(out, error);
}

/* One with a damaged member is the last good copy of it, and keeps its contents. */
static bool renew(struct store *store, uint64_t rollup, enum rollup_kind kind, struct error *error)
{
    CLEANUP(buffer_release) struct buffer profile = {0};
    AUTO_STATEMENT struct statement update = statement_prepare(
        store,
        "UPDATE rollups SET format = ?1, profile = iif(length(?2), ?2, profile) WHERE rollup = ?3");

    if (!rollup_merge_members(store, rollup, kind, &profile, error)) {
        return false;
    }
    statement_bind_number(&update, PROFILE_FORMAT);
    statement_bind_blob(&update, profile.bytes, profile.size);
    statement_bind_number(&update, rollup);
    return store_begin_writing(store, error) &&
           store_end(store, statement_run(&update, error), error);
}

bool rollup_renew(struct store *store, enum rollup_kind kind, const struct rollup_policy *policy,
                  uint64_t *sealed, struct error *error)
{
    AUTO_ARRAY serial_list rollups = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT rollup FROM rollups WHERE kind = ? AND format < ? ORDER BY rollup DESC");

    statement_bind_number(&query, kind);
    statement_bind_number(&query, PROFILE_FORMAT);
    if (!statement_numbers(&query, &rollups, error)) {
        return false;
    }
    for (size_t i = 0; i < rollups.count && !must_pause(policy); i++) {
        if (!renew(store, rollups.items[i], kind, error)) {
            return false;
        }
        ++*sealed;
    }
    return true;
}

bool rollup_retry_too_new(struct store *store, struct error *error)
{
    static const char retry[] =
        "UPDATE recordings SET sharing_rollup = 0 WHERE sharing_rollup = -2;"
        "UPDATE recordings SET full_rollup = 0 WHERE full_rollup = -2;";

    return store_begin_writing(store, error) &&
           store_end(store, store_execute(store, retry, error), error);
}
