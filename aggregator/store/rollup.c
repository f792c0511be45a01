#include "aggregator/store/rollup.h"

#include "aggregator/store/stored_profile.h"
#include "common/profile/schema.h"
#include "common/util/timestamp.h"

enum {
    BATCHES_AT_ONCE = 4 /* a backlog is sealed in larger batches */
};

#define ROLLUP_MEMORY_BYTES (96 * MIB) /* a batch is cut short when its rows take this much */
#define DAMAGED UINT64_MAX             /* -1 in SQL */
#define TOO_NEW (UINT64_MAX - 1)

struct group {
    uint64_t day;
    struct blob labels;
    uint64_t waiting;
    bool is_quiet;
};

struct sealer {
    struct store *store;
    enum rollup_kind kind;
    const struct rollup_policy *policy;
    ARRAY_OF(struct group) groups;
    struct arena labels;
};

struct rollup_batch {
    struct profile_sum sum;
    serial_list members;
    serial_list damaged;
    serial_list too_new;
};

struct profile_needs rollup_contents(enum rollup_kind kind)
{
    const uint64_t sharing = TABLE_BIT(TABLE_FACTS) | TABLE_BIT(TABLE_TALLIES) |
                             TABLE_BIT(TABLE_BINARIES) | TABLE_BIT(TABLE_COUNTS) |
                             TABLE_BIT(TABLE_LINES) | TABLE_BIT(TABLE_LINE_HOSTS) |
                             TABLE_BIT(TABLE_LINE_LATENCIES) | TABLE_BIT(TABLE_ACCESSES) |
                             TABLE_BIT(TABLE_MEMBERS) | TABLE_BIT(TABLE_PAIRS);

    return (struct profile_needs){.tables = kind == ROLLUP_SHARING
                                                ? schema_with_prerequisites(sharing, PROFILE_FORMAT)
                                                : ALL_TABLES};
}

static const char *rollup_column(enum rollup_kind kind)
{
    return kind == ROLLUP_SHARING ? "sharing_rollup" : "full_rollup";
}

static void sealer_release(struct sealer *sealer)
{
    free(sealer->groups.items);
    arena_release(&sealer->labels);
}

static void batch_release(struct rollup_batch *batch)
{
    profile_sum_release(&batch->sum);
    free(batch->members.items);
    free(batch->damaged.items);
    free(batch->too_new.items);
}

/* Prepares SQL in which this kind's column stands between the two parts. */
static struct statement prepare_for_kind(const struct sealer *sealer, const char *before,
                                         const char *after)
{
    CLEANUP(buffer_release) struct buffer sql = {0};

    buffer_printf(&sql, "%s %s %s", before, rollup_column(sealer->kind), after);
    if (sql.failed) {
        return (struct statement){.store = sealer->store, .failed = true, .cause = "out of memory"};
    }
    return statement_prepare(sealer->store, buffer_text(&sql));
}

static bool is_due(const struct sealer *sealer, const struct group *group)
{
    return group->waiting >= sealer->policy->batch || (group->is_quiet && group->waiting >= 2);
}

static bool is_cancelled(const struct sealer *sealer)
{
    return sealer->policy->cancel && atomic_load(sealer->policy->cancel);
}

static bool find_due_groups(struct sealer *sealer, struct error *error)
{
    AUTO_STATEMENT struct statement query = prepare_for_kind(
        sealer, "SELECT day, labels, count(*), max(arrived_ns) FROM recordings WHERE",
        "= 0 GROUP BY day, labels HAVING count(*) > 1 ORDER BY day DESC");

    while (statement_next(&query)) {
        struct group group = {
            .day = statement_number(&query, 0),
            .labels = statement_blob(&query, 1),
            .waiting = statement_number(&query, 2),
            .is_quiet = statement_number(&query, 3) < sealer->policy->quiet_before_ns,
        };

        if (!is_due(sealer, &group)) {
            continue;
        }
        group.labels.bytes = arena_strndup(&sealer->labels, group.labels.bytes, group.labels.size);
        if (!group.labels.bytes || !ARRAY_PUSH(&sealer->groups, group)) {
            return failure_memory(error);
        }
    }
    return statement_check(&query, error);
}

static bool find_waiting(const struct sealer *sealer, const struct group *group,
                         serial_list *serials, struct error *error)
{
    AUTO_STATEMENT struct statement query =
        prepare_for_kind(sealer, "SELECT serial FROM recordings WHERE",
                         "= 0 AND day = ? AND labels = ? ORDER BY arrived_ns LIMIT ?");

    statement_bind_number(&query, group->day);
    statement_bind_blob(&query, group->labels.bytes, group->labels.size);
    statement_bind_number(&query, sealer->policy->batch * BATCHES_AT_ONCE);
    return statement_numbers(&query, serials, error);
}

/* Holds no snapshot between members, which would keep the log from being reused. */
static bool fill_batch(const struct sealer *sealer, const struct group *group,
                       struct rollup_batch *batch, struct error *error)
{
    AUTO_ARRAY serial_list waiting = {0};

    if (!find_waiting(sealer, group, &waiting, error)) {
        return false;
    }
    for (size_t i = 0; i < waiting.count && !is_cancelled(sealer); i++) {
        struct profile *part;

        if (!stored_profile_read(sealer->store, IN_LEDGER, waiting.items[i], batch->sum.needs,
                                 PROFILE_FORMAT, &part, error)) {
            return false;
        }
        serial_list *list = &batch->members;
        if (!part) {
            list = error->kind == ERROR_TOO_NEW ? &batch->too_new : &batch->damaged;
        } else if (!profile_sum_add(&batch->sum, &part, error)) {
            return false;
        }
        if (!ARRAY_PUSH(list, waiting.items[i])) {
            return failure_memory(error);
        }
        if (profile_sum_bytes(&batch->sum) > ROLLUP_MEMORY_BYTES) {
            break;
        }
    }
    return true;
}

/* `marked` counts those that were still there, and still in no roll-up. */
static bool mark(const struct sealer *sealer, const serial_list *serials, uint64_t rollup,
                 size_t *marked, struct error *error)
{
    AUTO_STATEMENT struct statement update = statement_prepare(
        sealer->store,
        sealer->kind == ROLLUP_SHARING
            ? "UPDATE recordings SET sharing_rollup = ? WHERE serial = ? AND sharing_rollup = 0"
            : "UPDATE recordings SET full_rollup = ? WHERE serial = ? AND full_rollup = 0");

    *marked = 0;
    for (size_t i = 0; i < serials->count; i++) {
        statement_bind_number(&update, rollup);
        statement_bind_number(&update, serials->items[i]);
        if (!statement_run(&update, error)) {
            return false;
        }
        *marked += (size_t)sqlite3_changes(sealer->store->database);
    }
    return true;
}

static bool insert_rollup(const struct sealer *sealer, const struct rollup_batch *batch,
                          const struct buffer *profile, bool *kept, struct error *error)
{
    AUTO_STATEMENT struct statement insert = statement_prepare(
        sealer->store,
        "INSERT INTO rollups (kind, recordings, profile, format) VALUES (?, ?, ?, ?)");
    AUTO_STATEMENT struct statement withdraw =
        statement_prepare(sealer->store, "DELETE FROM rollups WHERE rollup = ?");
    size_t marked;

    statement_bind_number(&insert, sealer->kind);
    statement_bind_number(&insert, batch->members.count);
    statement_bind_blob(&insert, profile->bytes, profile->size);
    statement_bind_number(&insert, PROFILE_FORMAT);
    if (!statement_run(&insert, error)) {
        return false;
    }
    uint64_t rollup = (uint64_t)sqlite3_last_insert_rowid(sealer->store->database);
    if (!mark(sealer, &batch->members, rollup, &marked, error)) {
        return false;
    }
    /* A member may have been replaced or forgotten while the batch was merged. */
    *kept = marked == batch->members.count;
    statement_bind_number(&withdraw, rollup);
    return *kept || statement_run(&withdraw, error);
}

static bool seal_batch(const struct sealer *sealer, struct group *group, uint64_t *sealed,
                       struct error *error)
{
    CLEANUP(batch_release)
    struct rollup_batch batch = {.sum = stored_profile_sum(rollup_contents(sealer->kind))};
    CLEANUP(buffer_release) struct buffer profile = {0};
    bool kept = false;
    size_t marked;

    if (!fill_batch(sealer, group, &batch, error)) {
        return false;
    }
    size_t taken = batch.members.count + batch.damaged.count + batch.too_new.count;
    group->waiting = taken > 0 ? group->waiting - min_u64(group->waiting, taken) : 0;
    if (taken == 0 || is_cancelled(sealer)) {
        return true;
    }
    if (!stored_profile_encode(&batch.sum, 1, &profile, error) ||
        !store_begin_writing(sealer->store, error)) {
        return false;
    }
    bool written = mark(sealer, &batch.damaged, DAMAGED, &marked, error) &&
                   mark(sealer, &batch.too_new, TOO_NEW, &marked, error) &&
                   (!batch.members.count || insert_rollup(sealer, &batch, &profile, &kept, error));
    if (!store_end(sealer->store, written, error)) {
        return false;
    }
    *sealed += kept ? 1 : 0;
    return true;
}

bool rollup_merge_members(struct store *store, uint64_t rollup, enum rollup_kind kind,
                          struct buffer *out, struct error *error)
{
    AUTO_PROFILE_SUM struct profile_sum sum = stored_profile_sum(rollup_contents(kind));
    AUTO_ARRAY serial_list members = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(
        store, "SELECT serial FROM recordings WHERE sharing_rollup = ?1 OR full_rollup = ?1");

    statement_bind_number(&query, rollup);
    if (!statement_numbers(&query, &members, error)) {
        return false;
    }
    for (size_t i = 0; i < members.count; i++) {
        struct profile *part;

        if (!stored_profile_read(store, IN_LEDGER, members.items[i], sum.needs, PROFILE_FORMAT,
                                 &part, error)) {
            return false;
        }
        if (!part) {
            return true;
        }
        if (!profile_sum_add(&sum, &part, error)) {
            return false;
        }
    }
    return stored_profile_encode(&sum, 1, out, error);
}

/* One with a damaged member is the last good copy of it, and keeps its contents. */
static bool renew(const struct sealer *sealer, uint64_t rollup, struct error *error)
{
    struct store *store = sealer->store;
    CLEANUP(buffer_release) struct buffer profile = {0};
    AUTO_STATEMENT struct statement update = statement_prepare(
        store,
        "UPDATE rollups SET format = ?1, profile = iif(length(?2), ?2, profile) WHERE rollup = ?3");

    if (!rollup_merge_members(store, rollup, sealer->kind, &profile, error)) {
        return false;
    }
    statement_bind_number(&update, PROFILE_FORMAT);
    statement_bind_blob(&update, profile.bytes, profile.size);
    statement_bind_number(&update, rollup);
    return store_begin_writing(store, error) &&
           store_end(store, statement_run(&update, error), error);
}

static bool must_pause(const struct sealer *sealer)
{
    return is_cancelled(sealer) || timestamp_monotonic() > sealer->policy->deadline_ns;
}

static bool renew_older_formats(const struct sealer *sealer, uint64_t *sealed, struct error *error)
{
    AUTO_ARRAY serial_list rollups = {0};
    AUTO_STATEMENT struct statement query = statement_prepare(
        sealer->store,
        "SELECT rollup FROM rollups WHERE kind = ? AND format < ? ORDER BY rollup DESC");

    statement_bind_number(&query, sealer->kind);
    statement_bind_number(&query, PROFILE_FORMAT);
    if (!statement_numbers(&query, &rollups, error)) {
        return false;
    }
    for (size_t i = 0; i < rollups.count && !must_pause(sealer); i++) {
        if (!renew(sealer, rollups.items[i], error)) {
            return false;
        }
        ++*sealed;
    }
    return true;
}

bool rollup_seal_due(struct store *store, enum rollup_kind kind, const struct rollup_policy *policy,
                     uint64_t *sealed, struct error *error)
{
    CLEANUP(sealer_release) struct sealer sealer = {.store = store, .kind = kind, .policy = policy};

    if (!find_due_groups(&sealer, error)) {
        return false;
    }
    for (size_t i = 0; i < sealer.groups.count; i++) {
        while (is_due(&sealer, &sealer.groups.items[i])) {
            if (!seal_batch(&sealer, &sealer.groups.items[i], sealed, error)) {
                return false;
            }
            if (must_pause(&sealer)) {
                return true;
            }
        }
    }
    return renew_older_formats(&sealer, sealed, error);
}

bool rollup_retry_too_new(struct store *store, struct error *error)
{
    static const char retry[] =
        "UPDATE recordings SET sharing_rollup = 0 WHERE sharing_rollup = -2;"
        "UPDATE recordings SET full_rollup = 0 WHERE full_rollup = -2;";

    return store_begin_writing(store, error) &&
           store_end(store, store_execute(store, retry, error), error);
}
