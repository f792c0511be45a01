#include "collector/spool/last_receipt.h"

#include <inttypes.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <xxhash.h>

/* NULL if there is none. It lives in `arena`. */
static Wire__HostLocation *read_note(const char *spool, const char *name, struct arena *arena)
{
    uint8_t *bytes = arena_alloc(arena, XATTR_SIZE_MAX, 1);
    ssize_t size = bytes ? getxattr(spool, name, bytes, XATTR_SIZE_MAX) : -1;
    struct error ignored;

    if (size <= 0) {
        return NULL;
    }
    return wire_unpack(&wire__host_location__descriptor, bytes, (size_t)size, arena, &ignored);
}

static bool show_to_shard(struct client *client, const struct shard_address *shard,
                          Wire__HostLocation *note)
{
    Wire__HostLocations request = WIRE__HOST_LOCATIONS__INIT;
    const struct call call = {OPERATION_NOTE_LOCATIONS, &request.base, NULL, 0};
    AUTO_REPLY struct reply reply = {0};
    struct error ignored;

    request.locations = &note;
    request.n_locations = 1;
    return client_call(client, shard, &call, &reply, &ignored) == OUTCOME_DONE;
}

void last_receipt_update(const char *spool, struct client *client,
                         const struct shard_address *shard, const struct upload_info *info,
                         const Wire__Receipt *receipt)
{
    CLEANUP(arena_release) struct arena arena = {0};
    CLEANUP(buffer_release) struct buffer packed = {0};
    Wire__HostLocation note = WIRE__HOST_LOCATION__INIT;
    struct error ignored;
    /* By its key, since another cluster that the spool is pointed at has lost nothing. */
    const char *name =
        arena_printf(&arena, "user.hitmap.receipt.%016" PRIx64,
                     XXH3_64bits(shard->public_key.text, strlen(shard->public_key.text)));

    if (!receipt->has_run || !name) {
        return;
    }
    Wire__HostLocation *earlier = read_note(spool, name, &arena);
    if (earlier && earlier->run != receipt->run && !show_to_shard(client, shard, earlier)) {
        return;
    }
    note.host = wire_text(info->host);
    note.shard = shard->number;
    note.labels = wire_bytes(info->labels.bytes, info->labels.size);
    note.has_run = note.has_serial = note.has_first_ns = true;
    note.run = receipt->run;
    note.serial = receipt->serial;
    note.first_ns = note.filed_ns = receipt->filed_ns;
    if (earlier) {
        note.first_ns = min_u64(note.first_ns, earlier->first_ns);
        note.filed_ns = max_u64(note.filed_ns, earlier->filed_ns);
        note.serial =
            earlier->run == note.run ? max_u64(note.serial, earlier->serial) : note.serial;
    }
    if (wire_pack(&note.base, &packed, &ignored)) {
        (void)setxattr(spool, name, packed.bytes, packed.size, 0);
    }
}
