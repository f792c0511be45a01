/*
 * From the store to the archive. A round puts the profiles that wait, then the history that
 * accounts for them, and only then takes them off the queue.
 */
#include <string.h>

#include "aggregator/server/archive_link.h"
#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "common/util/timestamp.h"

enum {
    ROUND_LIMIT = 1024
};

/* From one snapshot of the store. Starts zeroed. */
struct archive_round {
    archived_copy_list copies;
    archived_copy_list deletions;
    run_list runs;
};

static void archive_round_release(struct archive_round *round)
{
    free(round->copies.items);
    free(round->deletions.items);
    free(round->runs.items);
}

static bool plan_round(struct archive_link *link, struct archive_round *round, struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};
    struct store *store = &link->store;

    if (!recovery_take_loan(link->state, store, &loan, error) ||
        !store_begin_reading(store, error)) {
        return false;
    }
    bool is_read = archive_queue_next_copies(store, ROUND_LIMIT, &round->copies, error) &&
                   archive_queue_next_deletions(store, ROUND_LIMIT, &round->deletions, error) &&
                   history_read(store, &round->runs, error);
    return store_end(store, is_read, error);
}

static bool check_time(struct archive_link *link, struct error *error)
{
    return timestamp_monotonic() < atomic_load(&link->give_up_ns) ||
           failure(error, "the rest goes there when the shard starts again");
}

static bool delete_batch(struct archive_link *link, const archived_copy_list *copies,
                         struct error *error)
{
    AUTO_BATCH struct object_batch batch = {0};
    AUTO_LOAN struct store_loan loan = {0};

    for (size_t i = 0; i < copies->count; i++) {
        batch.transfers[i].action = OBJECT_DELETE;
        archived_copy_name(&copies->items[i], &batch.transfers[i]);
    }
    return object_store_run(link->objects, batch.transfers, copies->count, error) &&
           recovery_take_loan(link->state, &link->store, &loan, error) &&
           archive_queue_finish_deletions(&link->store, copies, error);
}

/* A profile that is not sound never replaces its object. That is fetched instead. */
static bool load_profile(struct store *store, const struct archived_copy *archived,
                         struct object_transfer *transfer, struct error *error)
{
    AUTO_UPLOAD_INFO struct upload_info info = {0};
    struct buffer *bytes = &transfer->bytes;

    archived_copy_name(archived, transfer);
    if (!ledger_fetch(store, archived->copy.serial, bytes, error)) {
        return false;
    }
    bool is_sound =
        upload_info_read(bytes->bytes, bytes->size, UPLOAD_CHECK_CHECKSUMS, &info, error);
    if (!is_sound && error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    if (!is_sound && error->kind != ERROR_TOO_NEW) {
        transfer->action = OBJECT_GET;
        buffer_release(bytes);
    }
    return true;
}

static bool load_batch(struct archive_link *link, const archived_copy_list *copies,
                       struct object_batch *batch, struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};
    bool loaded = recovery_take_loan(link->state, &link->store, &loan, error);

    for (size_t i = 0; loaded && i < copies->count; i++) {
        loaded = load_profile(&link->store, &copies->items[i], &batch->transfers[i], error);
    }
    return loaded;
}

/*
 * What was damaged before it was copied gets an empty object, so that a refill still tells of it.
 */
static bool mend_from(struct archive_link *link, const struct archived_copy *archived,
                      struct object_transfer *fetched, struct error *error)
{
    if (!fetched->is_absent) {
        return refill_file(link, archived, fetched, 1, error);
    }
    fetched->action = OBJECT_PUT;
    return object_store_run(link->objects, fetched, 1, error);
}

static bool copy_batch(struct archive_link *link, const archived_copy_list *copies,
                       struct error *error)
{
    AUTO_BATCH struct object_batch batch = {0};
    bool copied = load_batch(link, copies, &batch, error) &&
                  object_store_run(link->objects, batch.transfers, copies->count, error);

    for (size_t i = 0; copied && i < copies->count; i++) {
        copied = batch.transfers[i].action == OBJECT_PUT ||
                 mend_from(link, &copies->items[i], &batch.transfers[i], error);
    }
    return copied;
}

typedef bool batch_step(struct archive_link *link, const archived_copy_list *copies,
                        struct error *error);

static bool in_batches(struct archive_link *link, const archived_copy_list *copies,
                       batch_step *step, struct error *error)
{
    for (size_t done = 0; done < copies->count; done += OBJECT_TRANSFERS_AT_ONCE) {
        size_t count = min_u64(copies->count - done, OBJECT_TRANSFERS_AT_ONCE);

        if (!check_time(link, error) ||
            !step(link, &(archived_copy_list){copies->items + done, count, count}, error)) {
            return false;
        }
    }
    return true;
}

static bool put_history(struct archive_link *link, const run_list *runs, struct error *error)
{
    AUTO_TRANSFER struct object_transfer put = {OBJECT_PUT, .name = ARCHIVE_HISTORY_OBJECT};
    CLEANUP(arena_release) struct arena arena = {0};
    Wire__History *history;

    if (!history_pack(runs, &arena, &history, error) ||
        !wire_pack(&history->base, &put.bytes, error)) {
        return false;
    }
    if (put.bytes.size == link->history.size &&
        memcmp(buffer_text(&put.bytes), buffer_text(&link->history), put.bytes.size) == 0) {
        return true;
    }
    if (!object_store_run(link->objects, &put, 1, error)) {
        return false;
    }
    buffer_release(&link->history);
    link->history = put.bytes;
    put.bytes = (struct buffer){0};
    return true;
}

bool archive_round_run(struct archive_link *link, bool *is_behind, struct error *error)
{
    CLEANUP(archive_round_release) struct archive_round round = {0};
    AUTO_LOAN struct store_loan loan = {0};

    if (!plan_round(link, &round, error) ||
        !in_batches(link, &round.deletions, delete_batch, error) ||
        !in_batches(link, &round.copies, copy_batch, error) ||
        (round.copies.count < ROUND_LIMIT && !put_history(link, &round.runs, error))) {
        return false;
    }
    *is_behind = round.copies.count + round.deletions.count > 0;
    if (!*is_behind) {
        return true;
    }
    bool finished = recovery_take_loan(link->state, &link->store, &loan, error) &&
                    archive_queue_finish_copies(&link->store, &round.copies, error);
    atomic_fetch_add(&link->state->changes, 1);
    return finished;
}
