#include "aggregator/admin/merge_backup.h"

#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "common/cluster/host_locations.h"
#include "common/cluster/losses.h"

struct merging {
    struct store backup;
    struct host_locations locations;
    const struct shard_address *shard;
    struct merge_backup_result *result;
    bool is_incomplete;
    bool shard_keeps_history;
};

static void merging_release(struct merging *merging)
{
    host_locations_finish(&merging->locations);
    store_close(&merging->backup);
}

void merge_backup_result_release(struct merge_backup_result *result)
{
    gaps_release(&result->left_out);
}

static bool leave_out(struct merging *merging, const struct ledger_entry *entry,
                      struct error *error)
{
    struct error cause = *error;

    return cause.kind != ERROR_NO_MEMORY &&
           gaps_add(&merging->result->left_out, error, "recording %s of %s was not restored: %s",
                    fingerprint_format(entry->copy.id).text, entry->host, cause.message);
}

static bool send_recording(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct merging *merging = context;
    Wire__Upload request = WIRE__UPLOAD__INIT;
    const struct call call = {OPERATION_ADOPT, &request.base, &wire__receipt__descriptor, 0};
    CLEANUP(buffer_release) struct buffer profile = {0};
    AUTO_UPLOAD_INFO struct upload_info info = {0};
    AUTO_REPLY struct reply reply = {0};

    if (!ledger_fetch(&merging->backup, entry->copy.serial, &profile, error) ||
        !upload_info_read(profile.bytes, profile.size, UPLOAD_CHECK_CHECKSUMS, &info, error)) {
        merging->is_incomplete = true;
        return leave_out(merging, entry, error);
    }
    request.profile = wire_bytes(profile.bytes, profile.size);
    request.replace = entry->copy.replaces;
    request.has_arrived_ns = true;
    request.arrived_ns = entry->copy.arrived_ns;

    enum outcome outcome =
        client_ask(merging->locations.client, merging->shard, &call, &reply, error);
    if (outcome != OUTCOME_DONE) {
        merging->is_incomplete |= outcome == OUTCOME_TOO_NEW;
        return (outcome == OUTCOME_REFUSED || outcome == OUTCOME_TOO_NEW) &&
               leave_out(merging, entry, error);
    }
    const Wire__Receipt *receipt = reply.message;
    merging->shard_keeps_history = receipt->has_run;
    if (receipt->duplicate) {
        merging->result->duplicates++;
    } else {
        merging->result->restored++;
        host_locations_note(&merging->locations, merging->shard, &info, receipt);
    }
    return true;
}

bool merge_backup(const char *path, struct client *client, const struct shard_address *shard,
                  struct merge_backup_result *result, struct error *error)
{
    CLEANUP(merging_release)
    struct merging merging = {.locations.client = client, .shard = shard, .result = result};
    AUTO_ARRAY run_list runs = {0};

    if (!store_open_file(&merging.backup, path, STORE_BACKUP, error) ||
        !history_read(&merging.backup, &runs, error) ||
        !ledger_scan(&merging.backup, &(struct selection){0}, send_recording, &merging, error)) {
        return false;
    }
    return merging.is_incomplete || !merging.shard_keeps_history ||
           losses_settle(client, shard, &runs, error);
}
