#include "aggregator/store/answer.h"

#include "aggregator/store/rollup.h"
#include "aggregator/store/stored_profile.h"
#include "common/profile/completeness.h"
#include "common/profile/schema.h"

enum {
    NAMED_PROBLEM_LIMIT = 100
};

struct wanted {
    uint64_t rollup; /* 0 if none will do */
    uint64_t serial;
};

struct work {
    struct store *store;
    const struct question *question;
    struct answer *answer;
    ARRAY_OF(struct wanted) wanted;
    struct profile_sum sum;
    size_t gone;
    size_t left_out;
};

static void work_release(struct work *work)
{
    free(work->wanted.items);
    profile_sum_release(&work->sum);
}

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted *a = left;
    const struct wanted *b = right;

    return a->rollup != b->rollup ? compare_u64(a->rollup, b->rollup)
                                  : compare_u64(a->serial, b->serial);
}

static bool look_up_wanted(struct work *work, struct error *error)
{
    const struct question *question = work->question;
    uint64_t tables = schema_with_prerequisites(question->needs.tables, PROFILE_FORMAT);
    bool sharing_will_do = (tables & ~rollup_contents(ROLLUP_SHARING).tables) == 0;
    uint64_t dimensions = tables & TABLE_BIT(TABLE_HISTS) ? question->needs.dimensions : 0;
    AUTO_STATEMENT struct statement query =
        statement_prepare(work->store, "SELECT max(sharing_rollup, 0), max(full_rollup, 0),"
                                       " dimensions FROM recordings WHERE serial = ?");

    for (size_t i = 0; i < question->serial_count && !query.failed; i++) {
        statement_bind_number(&query, question->serials[i]);
        if (!statement_next(&query)) {
            work->gone++;
        } else {
            struct wanted wanted = {statement_number(&query, sharing_will_do ? 0 : 1),
                                    question->serials[i]};

            dimensions &= statement_number(&query, 2) | DIMENSION_HOST;
            if (!ARRAY_PUSH(&work->wanted, wanted)) {
                return failure_memory(error);
            }
        }
        statement_reset(&query);
    }
    /* A dimension that every recording can give is in no roll-up. */
    for (size_t i = 0; dimensions != 0 && i < work->wanted.count; i++) {
        work->wanted.items[i].rollup = 0;
    }
    ARRAY_SORT(&work->wanted, compare_wanted);
    for (size_t i = 1; i < work->wanted.count; i++) {
        if (work->wanted.items[i].serial == work->wanted.items[i - 1].serial) {
            return failure_refused(error, "a recording was asked for twice");
        }
    }
    return statement_check(&query, error);
}

/* As stored_profile_read. */
static bool read_stored(const struct work *work, enum stored_in place, uint64_t number,
                        struct profile **profile, struct error *error)
{
    const struct question *question = work->question;

    if (question->cancel && atomic_load(question->cancel)) {
        return failure(error, "the query was cancelled");
    }
    return stored_profile_read(work->store, place, number, question->needs, question->reader_format,
                               profile, error);
}

static bool add_from_ledger(struct work *work, uint64_t serial, struct error *error)
{
    struct profile *part;

    if (!read_stored(work, IN_LEDGER, serial, &part, error)) {
        return false;
    }
    work->answer->recordings_read++;
    if (part) {
        return profile_sum_add(&work->sum, &part, error);
    }
    if (error->kind != ERROR_TOO_NEW && !ARRAY_PUSH(&work->answer->damaged_recordings, serial)) {
        return failure_memory(error);
    }
    if (work->left_out++ >= NAMED_PROBLEM_LIMIT) {
        return true;
    }
    struct error cause = *error;
    error_prefix(&cause, "%s",
                 cause.kind == ERROR_TOO_NEW ? "kept in the store, but left out"
                                             : "damaged in the store, and left out");
    ledger_name_in_error(work->store, serial, &cause);
    return gaps_add(&work->answer->problems, error, "%s", cause.message);
}

/* `used` stays false if some member is not wanted, or the ledger would give more. */
static bool try_rollup(struct work *work, uint64_t rollup, size_t wanted_members, bool *used,
                       struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(work->store, "SELECT recordings FROM rollups WHERE rollup = ?");
    AUTO_PROFILE struct profile *part = NULL;

    statement_bind_number(&query, rollup);
    if (!statement_next(&query) || statement_number(&query, 0) != wanted_members) {
        return true;
    }
    if (!read_stored(work, IN_ROLLUPS, rollup, &part, error)) {
        return false;
    }
    if (!part && error->kind != ERROR_TOO_NEW &&
        !ARRAY_PUSH(&work->answer->damaged_rollups, rollup)) {
        return failure_memory(error);
    }
    /* An older shard skipped what it did not know, and one of format 1 what any member lacked. */
    *used = part && (part->newest_format >= PROFILE_FORMAT ||
                     completeness_is_whole(part, work->question->needs.tables));
    return !*used || profile_sum_add(&work->sum, &part, error);
}

static bool add_wanted(struct work *work, struct error *error)
{
    const struct wanted *wanted = work->wanted.items;

    for (size_t first = 0, end = 0; first < work->wanted.count; first = end) {
        uint64_t rollup = wanted[first].rollup;
        bool used = false;

        while (end < work->wanted.count && wanted[end].rollup == rollup) {
            end++;
        }
        if (rollup && !try_rollup(work, rollup, end - first, &used, error)) {
            return false;
        }
        work->answer->rollups_read += used ? 1 : 0;
        for (size_t i = first; !used && i < end; i++) {
            if (!add_from_ledger(work, wanted[i].serial, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_snapshot(struct work *work, struct error *error)
{
    if (!look_up_wanted(work, error)) {
        return false;
    }
    work->answer->is_stale = work->gone > 0 && work->question->exact;
    return work->answer->is_stale || add_wanted(work, error);
}

bool answer_question(struct store *store, const struct question *question, struct answer *answer,
                     struct error *error)
{
    CLEANUP(work_release)
    struct work work = {.store = store,
                        .question = question,
                        .answer = answer,
                        .sum = stored_profile_sum(question->needs)};

    if (!store_begin_reading(store, error) ||
        !store_end(store, read_snapshot(&work, error), error)) {
        return false;
    }
    if (answer->is_stale) {
        return true;
    }
    if (work.gone > 0 &&
        !gaps_add(&answer->problems, error,
                  "%zu recordings were replaced or removed while the query ran", work.gone)) {
        return false;
    }
    if (work.left_out > NAMED_PROBLEM_LIMIT &&
        !gaps_add(&answer->problems, error, "%zu more recordings in the store are left out",
                  work.left_out - NAMED_PROBLEM_LIMIT)) {
        return false;
    }
    return stored_profile_encode(&work.sum, question->reader_format, &answer->profile, error);
}

void answer_release(struct answer *answer)
{
    buffer_release(&answer->profile);
    gaps_release(&answer->problems);
    free(answer->damaged_recordings.items);
    free(answer->damaged_rollups.items);
}
