/* From the archive to the store. */
#include <inttypes.h>
#include <string.h>

#include "aggregator/server/archive_link.h"
#include "aggregator/store/damage.h"
#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "common/util/timestamp.h"

static void show_stage(struct archive_link *link)
{
    meter_set(link->state, METER_REFILLING,
              link->stage == ARCHIVE_UNSEEN_EMPTY || link->stage == ARCHIVE_REFILLING);
    atomic_fetch_add(&link->state->changes, 1);
}

bool refill_begin(struct archive_link *link, struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};

    if (!recovery_take_loan(link->state, &link->store, &loan, error) ||
        !archive_queue_begin(&link->store, buffer_text(&link->objects->address), &link->stage,
                             error)) {
        return false;
    }
    show_stage(link);
    return true;
}

static bool set_stage(struct archive_link *link, enum archive_stage stage, struct error *error)
{
    if (!archive_queue_set_stage(&link->store, stage, error)) {
        return false;
    }
    link->stage = stage;
    show_stage(link);
    return true;
}

/* A history that cannot be read covers nothing, so the cluster reports a loss. */
static bool fetch_history(struct archive_link *link, run_list *runs, struct error *error)
{
    AUTO_TRANSFER struct object_transfer get = {OBJECT_GET, .name = ARCHIVE_HISTORY_OBJECT};
    CLEANUP(arena_release) struct arena arena = {0};

    if (!object_store_run(link->objects, &get, 1, error)) {
        return false;
    }
    buffer_release(&link->history);
    buffer_append(&link->history, get.bytes.bytes, get.bytes.size);

    const Wire__History *history = wire_unpack(&wire__history__descriptor, buffer_text(&get.bytes),
                                               get.bytes.size, &arena, error);
    return ((history && history_unpack(history, runs, error)) || error->kind != ERROR_NO_MEMORY) &&
           buffer_check(&link->history, error);
}

static bool shares_a_run(struct archive_link *link, const run_list *archived, bool *shares,
                         struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};
    AUTO_ARRAY run_list own = {0};

    if (!recovery_take_loan(link->state, &link->store, &loan, error) ||
        !history_read(&link->store, &own, error)) {
        return false;
    }
    *shares = false;
    for (size_t i = 0; i < own.count; i++) {
        *shares |= history_covers(archived, (struct run){own.items[i].id, 0});
    }
    return true;
}

/* Two clusters on one archive would take each other's recordings, and then expire them. */
static bool claim_archive(struct archive_link *link, const run_list *archived, struct error *error)
{
    AUTO_TRANSFER struct object_transfer owner = {OBJECT_GET, .name = ARCHIVE_OWNER_OBJECT};
    bool has_changed_key;

    if (!object_store_run(link->objects, &owner, 1, error)) {
        return false;
    }
    if (strcmp(buffer_text(&owner.bytes), link->owner.text) == 0) {
        return true;
    }
    if (!shares_a_run(link, archived, &has_changed_key, error)) {
        return false;
    }
    if (!owner.is_absent && !has_changed_key) {
        return failure(error,
                       "%s is the archive of a shard with another key: choose another place, or if "
                       "this shard is to take it over, delete '" ARCHIVE_OWNER_OBJECT "' there",
                       buffer_text(&link->objects->address));
    }
    owner.action = OBJECT_PUT;
    buffer_truncate(&owner.bytes, 0);
    buffer_append_text(&owner.bytes, link->owner.text);
    return object_store_run(link->objects, &owner, 1, error);
}

/* What was fetched for one copy, once it has been looked at. */
struct fetched {
    struct upload_info info;
    struct blob profile;
    bool is_damaged;
};

/*
 * Without a readable profile the name is all there is, and reports tell of the recording by that.
 */
static bool examine(const struct archived_copy *archived, const struct buffer *bytes,
                    struct fetched *fetched, struct error *error)
{
    struct upload_info *info = &fetched->info;
    bool is_read = upload_info_read(bytes->bytes, bytes->size, UPLOAD_CHECK_CHECKSUMS, info, error);

    fetched->profile = (struct blob){bytes->bytes, bytes->size};
    if (is_read && fingerprint_compare(info->id, archived->copy.id) == 0 &&
        fingerprint_compare(info->digest, archived->copy.digest) == 0 &&
        (info->start_ns ? info->start_ns : archived->copy.arrived_ns) == archived->filed_ns) {
        return true;
    }
    if (!is_read && error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    fetched->is_damaged = is_read || error->kind != ERROR_TOO_NEW;
    fetched->profile.size = fetched->is_damaged ? 0 : bytes->size;
    upload_info_release(info);
    *info = (struct upload_info){.id = archived->copy.id,
                                 .digest = archived->copy.digest,
                                 .start_ns = archived->filed_ns,
                                 .host = LEDGER_UNKNOWN_HOST};
    return true;
}

static void fetched_release(struct fetched *fetched)
{
    upload_info_release(&fetched->info);
}

static bool file_one(struct archive_link *link, const struct archived_copy *archived,
                     const struct buffer *bytes, struct error *error)
{
    CLEANUP(fetched_release) struct fetched fetched = {0};
    bool is_deleted;
    struct receipt receipt;

    if (!examine(archived, bytes, &fetched, error) ||
        !archive_queue_is_deleted(&link->store, archived, &is_deleted, error)) {
        return false;
    }
    if (is_deleted) {
        return true;
    }
    const struct arrival arrival = {
        .info = &fetched.info,
        .profile = fetched.profile,
        .arrived_ns = archived->copy.arrived_ns,
        .replaces = archived->copy.replaces,
        .adopted = true,
        .from_archive = true,
    };
    if (!ledger_add(&link->store, &arrival, &receipt, error) ||
        !store_check_room(&link->store, bytes->size, error)) {
        return false;
    }
    if (receipt.filing != FILING_STORED) {
        return archive_queue_drop_if_unused(&link->store, archived, error);
    }
    meter_add(link->state, METER_REFILLED, fetched.is_damaged ? 0 : 1);
    return archive_queue_remove(&link->store, receipt.serial, error) &&
           (!fetched.is_damaged || damage_mark(&link->store, receipt.serial, error));
}

bool refill_file(struct archive_link *link, const struct archived_copy *copies,
                 const struct object_transfer *transfers, size_t count, struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};
    bool filed = true;

    if (!recovery_take_loan(link->state, &link->store, &loan, error) ||
        !store_begin_writing(&link->store, error)) {
        return false;
    }
    for (size_t i = 0; filed && i < count; i++) {
        filed = file_one(link, &copies[i], &transfers[i].bytes, error);
    }
    filed = store_end(&link->store, filed, error);
    atomic_fetch_add(&link->state->changes, 1);
    return filed;
}

static bool fetch_batch(struct archive_link *link, const struct archived_copy *copies, size_t count,
                        struct error *error)
{
    AUTO_BATCH struct object_batch batch = {0};

    for (size_t i = 0; i < count; i++) {
        batch.transfers[i].action = OBJECT_GET;
        archived_copy_name(&copies[i], &batch.transfers[i]);
    }
    return object_store_run(link->objects, batch.transfers, count, error) &&
           refill_file(link, copies, batch.transfers, count, error);
}

static bool fetch_all(struct archive_link *link, const archived_copy_list *lacking,
                      struct error *error)
{
    uint64_t started_ns = timestamp_monotonic();

    state_log(link->state, LOG_NOTICE, "refilling %zu recordings from %s", lacking->count,
              buffer_text(&link->objects->address));
    state_set_failure(link->state, FAILURE_OF_ARCHIVE, NULL);
    for (size_t done = 0; done < lacking->count; done += OBJECT_TRANSFERS_AT_ONCE) {
        size_t left = lacking->count - done;

        meter_set(link->state, METER_AWAITING_REFILL, left);
        if (atomic_load(&link->state->stopping)) {
            return failure(error, "the refill goes on when the shard starts again");
        }
        if (!fetch_batch(link, lacking->items + done, min_u64(left, OBJECT_TRANSFERS_AT_ONCE),
                         error)) {
            return false;
        }
    }
    state_log(link->state, LOG_NOTICE, "refilled %zu recordings in %s", lacking->count,
              timestamp_format_duration(timestamp_monotonic() - started_ns, DURATION_PRECISE).text);
    return true;
}

static bool note_object(void *listed, const char *name, struct error *error)
{
    struct archived_copy archived;

    return !archived_copy_parse(name, &archived) ||
           ARRAY_PUSH((archived_copy_list *)listed, archived) || failure_memory(error);
}

static bool find_lacking(struct archive_link *link, archived_copy_list *lacking,
                         struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};

    return link->objects->list(link->objects, note_object, lacking, error) &&
           recovery_take_loan(link->state, &link->store, &loan, error) &&
           archive_queue_compare(&link->store, lacking, error) &&
           archive_queue_add_damaged(&link->store, error) &&
           (lacking->count == 0 || set_stage(link, ARCHIVE_REFILLING, error));
}

/* A selection by host or label would pass over a recording of an unknown host, in silence. */
static bool take_history(struct archive_link *link, const run_list *runs, struct error *error)
{
    AUTO_LOAN struct store_loan loan = {0};
    uint64_t has_unknown;

    meter_set(link->state, METER_AWAITING_REFILL, 0);
    return recovery_take_loan(link->state, &link->store, &loan, error) &&
           store_number(&link->store,
                        "SELECT count(*) FROM recordings WHERE host = '" LEDGER_UNKNOWN_HOST "'",
                        &has_unknown, error) &&
           (has_unknown || history_adopt(&link->store, runs, error)) &&
           set_stage(link, ARCHIVE_FOLLOWING, error);
}

bool refill_compare(struct archive_link *link, struct error *error)
{
    AUTO_ARRAY archived_copy_list lacking = {0};
    AUTO_ARRAY run_list runs = {0};

    return fetch_history(link, &runs, error) && claim_archive(link, &runs, error) &&
           find_lacking(link, &lacking, error) &&
           (lacking.count == 0 || fetch_all(link, &lacking, error)) &&
           take_history(link, &runs, error);
}
