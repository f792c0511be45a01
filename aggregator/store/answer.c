#include "aggregator/store/answer.h"

#include "aggregator/store/ledger.h"
#include "aggregator/store/rollup.h"
#include "common/cluster/limits.h"
#include "common/profile/completeness.h"
#include "common/profile/schema.h"
#include "common/profile/sum.h"

enum {
    NAMED_PROBLEM_LIMIT = 100
};

struct wanted {
    uint64_t rollup;   /* 0 if none will do */
    uint64_t unsealed; /* its ROLLUP_SHARING, if it lacks the full one that would do */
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

    int order = compare_u64(a->rollup, b->rollup);

    order = order ? order : compare_u64(a->unsealed, b->unsealed);
    return order ? order : compare_u64(a->serial, b->serial);
}

static bool look_up_wanted(struct work *work, struct error *error)
{
    const struct question *question = work->question;
    const struct profile_needs needs = question->scope.needs;
    uint64_t tables = schema_with_prerequisites(needs.tables, PROFILE_FORMAT);
    bool sharing_will_do = (tables & ~rollup_merge_contents(ROLLUP_SHARING).tables) == 0;
    uint64_t dimensions =
        tables & TABLE_BIT(TABLE_HISTS) ? needs.dimensions & ~(uint64_t)DIMENSION_SERVICE : 0;
    AUTO_STATEMENT struct statement query = statement_prepare(
        work->store, "SELECT max(sharing_rollup, 0), max(full_rollup, 0), dimensions,"
                     " full_rollup = 0 FROM recordings WHERE serial = ?");

    work->wanted.count = 0;
    work->gone = 0;
    for (size_t i = 0; i < question->serial_count && !query.failed; i++) {
        statement_bind_number(&query, question->serials[i]);
        if (!statement_next(&query)) {
            work->gone++;
        } else {
            bool is_unsealed = !sharing_will_do && statement_number(&query, 3);
            struct wanted wanted = {statement_number(&query, sharing_will_do ? 0 : 1),
                                    is_unsealed ? statement_number(&query, 0) : 0,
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
        work->wanted.items[i].unsealed = 0;
    }
    ARRAY_SORT(&work->wanted, compare_wanted);
    for (size_t i = 1; i < work->wanted.count; i++) {
        if (work->wanted.items[i].serial == work->wanted.items[i - 1].serial) {
            return failure_refused(error, "a recording was asked for twice");
        }
    }
    return statement_check(&query, error);
}

/* What one stored profile adds to the answer. It is added only once all of it has been read. */
struct contribution {
    struct profile_header header;
    struct profile_file file;
    struct profile *profile;
    struct service_list services;
    struct finding_totals totals;
};

static void contribution_release(struct contribution *contribution)
{
    profile_header_release(&contribution->header);
    profile_free(contribution->profile);
    service_list_release(&contribution->services);
    finding_totals_release(&contribution->totals);
}

static bool open_stored(const struct work *work, enum stored_in place, uint64_t number,
                        struct contribution *part, struct error *error)
{
    uint32_t reader_format = work->question->reader_format;

    if (!stored_profile_open(work->store, place, number, &part->file, error) ||
        !profile_file_header(&part->file, &part->header, error)) {
        return false;
    }
    if (part->header.required_format > reader_format) {
        error_set(error, ERROR_TOO_NEW,
                  "profile format %u is newer than the reporter, which reads up to %u: upgrade it",
                  part->header.required_format, reader_format);
        return false;
    }
    return true;
}

static bool read_stored(const struct work *work, struct contribution *part, struct error *error)
{
    const struct question *question = work->question;

    switch (question->kind) {
    case ASK_SERVICES:
        return profile_file_list_services(&part->file, &part->services, error);
    case ASK_FINDING_TOTALS:
        part->totals = finding_totals_empty(question->span);
        return finding_totals_add_file(&part->totals, &part->file, &question->scope, error);
    default:
        return profile_file_read(&part->file, &question->scope, &part->profile, error);
    }
}

static bool contribute(struct work *work, struct contribution *part, struct error *error)
{
    const struct question *question = work->question;

    if (question->cancel && atomic_load(question->cancel)) {
        return failure(error, "the query was cancelled");
    }
    if (!service_list_add_list(&work->answer->services, &part->services,
                               &question->scope.services)) {
        return failure_memory(error);
    }
    return finding_totals_add(&work->answer->totals, &part->totals, error) &&
           (!part->profile || profile_sum_add(&work->sum, &part->profile, error));
}

static bool add_from_ledger(struct work *work, uint64_t serial, struct error *error)
{
    CLEANUP(contribution_release) struct contribution part = {0};

    work->answer->recordings_read++;
    if (open_stored(work, IN_LEDGER, serial, &part, error) && read_stored(work, &part, error)) {
        return contribute(work, &part, error);
    }
    if (!stored_profile_is_at_fault(work->store, error)) {
        return false;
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

/* Whether the recordings that it would bring are just the wanted ones. */
static bool has_just_the_wanted(const struct work *work, const struct profile_header *header,
                                uint64_t members, uint64_t wanted_members)
{
    const struct profile_scope *scope = &work->question->scope;

    if (!header->has_services) {
        /* An older shard dropped what its members say of their services. */
        return wanted_members == members && work->question->kind == ASK_PROFILE &&
               !(scope_input_needs(scope).dimensions & DIMENSION_SERVICE);
    }
    const struct listed_service *part =
        scope->rows == SCOPE_PART ? service_list_find(&header->services, scope->part) : NULL;
    return wanted_members == (part ? part->recordings : members);
}

static bool pass_over_rollup(struct work *work, uint64_t rollup, struct error *error)
{
    return stored_profile_is_at_fault(work->store, error) &&
           (error->kind == ERROR_TOO_NEW || ARRAY_PUSH(&work->answer->damaged_rollups, rollup) ||
            failure_memory(error));
}

/* `used` stays false if some member is not wanted, or the ledger would give more. */
static bool try_rollup(struct work *work, uint64_t rollup, size_t wanted_members, bool *used,
                       struct error *error)
{
    AUTO_STATEMENT struct statement query =
        statement_prepare(work->store, "SELECT recordings FROM rollups WHERE rollup = ?");
    CLEANUP(contribution_release) struct contribution part = {0};

    statement_bind_number(&query, rollup);
    if (!statement_next(&query)) {
        return true;
    }
    if (!open_stored(work, IN_ROLLUPS, rollup, &part, error)) {
        return pass_over_rollup(work, rollup, error);
    }
    if (!has_just_the_wanted(work, &part.header, statement_number(&query, 0), wanted_members)) {
        return true;
    }
    if (!read_stored(work, &part, error)) {
        return pass_over_rollup(work, rollup, error);
    }
    /* An older shard skipped what it did not know, and one of format 1 what any member lacked. */
    *used =
        part.header.format >= PROFILE_FORMAT ||
        (part.profile && completeness_is_whole(part.profile, work->question->scope.needs.tables));
    return !*used || contribute(work, &part, error);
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

static bool has_several_services(struct store *store, uint64_t rollup)
{
    CLEANUP(profile_header_release) struct profile_header header = {0};
    struct profile_file file;
    struct error ignored;

    return !stored_profile_open(store, IN_ROLLUPS, rollup, &file, &ignored) ||
           !profile_file_header(&file, &header, &ignored) || header.services.services.count != 1;
}

/* Whether the query would read about as much as sealing the members of that roll-up does. */
static bool is_worth_sealing(struct work *work, uint64_t sharing_rollup, size_t wanted_members)
{
    const struct profile_scope *scope = &work->question->scope;
    AUTO_STATEMENT struct statement query = statement_prepare(
        work->store,
        "SELECT count(*) FROM recordings WHERE sharing_rollup = ? AND +full_rollup = 0");

    /* Parts are asked for in turn, and would each decode a recording of many services again. */
    if (scope->rows == SCOPE_PART) {
        return has_several_services(work->store, sharing_rollup);
    }
    statement_bind_number(&query, sharing_rollup);
    return scope->rows == SCOPE_ALL_ROWS && scope->services.count == 0 && statement_next(&query) &&
           statement_number(&query, 0) == wanted_members;
}

/* The ledger gives the same answer, so a store that cannot take them is no failure. */
static bool seal_full_rollups(struct work *work, struct error *error)
{
    const struct wanted *wanted = work->wanted.items;
    struct store_space space;

    for (size_t first = 0, end = 0; first < work->wanted.count; first = end) {
        uint64_t rollup = wanted[first].unsealed;

        while (end < work->wanted.count && wanted[end].unsealed == rollup) {
            end++;
        }
        if (!rollup || !is_worth_sealing(work, rollup, end - first)) {
            continue;
        }
        if (!store_measure(work->store, &space, error)) {
            return error->kind != ERROR_NO_MEMORY;
        }
        if (space.room_bytes > 0 && !work->store->is_damaged &&
            !rollup_seal_full(work->store, rollup, work->question->cancel,
                              &work->answer->rollups_sealed, error)) {
            return error->kind != ERROR_NO_MEMORY;
        }
    }
    return true;
}

static bool may_need_sealing(const struct question *question)
{
    return question->may_seal && question->kind == ASK_PROFILE &&
           question->scope.needs.tables & ~rollup_merge_contents(ROLLUP_SHARING).tables;
}

static bool read_snapshot(struct work *work, struct error *error)
{
    if (!look_up_wanted(work, error)) {
        return false;
    }
    work->answer->is_stale = work->gone > 0 && work->question->exact;
    return work->answer->is_stale || add_wanted(work, error);
}

static bool encode_sum(struct work *work, struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;

    return profile_sum_take(&work->sum, &profile, error) &&
           profile_encode_for(profile, work->question->reader_format, COMPRESS_FAST,
                              &work->answer->profile, error);
}

bool answer_question(struct store *store, const struct question *question, struct answer *answer,
                     struct error *error)
{
    CLEANUP(work_release)
    struct work work = {
        .store = store,
        .question = question,
        .answer = answer,
        .sum = {scope_result_needs(&question->scope),
                .memory_limit_bytes = MERGE_MEMORY_LIMIT_BYTES},
    };

    answer->totals = finding_totals_empty(question->span);
    if (may_need_sealing(question) && !(store_begin_reading(store, error) &&
                                        store_end(store, look_up_wanted(&work, error), error) &&
                                        seal_full_rollups(&work, error))) {
        return false;
    }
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
    return question->kind != ASK_PROFILE || encode_sum(&work, error);
}

void answer_release(struct answer *answer)
{
    buffer_release(&answer->profile);
    service_list_release(&answer->services);
    finding_totals_release(&answer->totals);
    gaps_release(&answer->problems);
    free(answer->damaged_recordings.items);
    free(answer->damaged_rollups.items);
}
