#include "collector/spool/courier.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "collector/spool/spool.h"
#include "common/cluster/backoff.h"
#include "common/cluster/routing.h"
#include "common/cluster/witness.h"
#include "common/util/file.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_SECOND)
/* How long a failing shard is retried by default. What is spooled can wait for the next run. */
#define PERSISTENCE_NS (15 * NS_PER_SECOND)
#define SPOOLED_PERSISTENCE_NS (3 * NS_PER_SECOND)

/* What is known about a shard. One that has been given up on is not called again. */
struct standing {
    enum outcome outcome; /* OUTCOME_DONE until then */
    struct error reason;
    uint64_t waiting; /* profiles that the current flush left for it */
};

struct courier {
    struct courier_options options;
    struct client *client;
    struct spool spool;
    struct standing *standings; /* in the config's order */
    struct witnesses witnesses;
    struct courier_tally tally;
    bool has_backlog; /* the spool has files that this courier has not tried */
};

/* One profile on its way. */
struct parcel {
    const void *bytes;
    size_t size;
    const char *name;
    struct identity identity;
    bool replace;
    struct route route;
    const struct shard_address *shard;
    struct buffer path; /* in the spool; empty if it is not there */
};

static void parcel_release(struct parcel *parcel)
{
    identity_release(&parcel->identity);
    buffer_release(&parcel->path);
}

PRINTF_LIKE(2) static void warn(const struct courier *courier, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    courier->options.warn(courier->options.warn_context,
                          line.failed ? "out of memory" : buffer_text(&line));
}

static void note_loose_end(struct courier *courier, const struct error *error)
{
    warn(courier, "%s", error->message);
    courier->tally.loose_ends++;
}

static struct standing *standing_of(const struct courier *courier,
                                    const struct shard_address *shard)
{
    return &courier->standings[config_index_of(courier->options.config, shard)];
}

static uint64_t persistence_ns(const struct courier *courier)
{
    if (courier->options.timeout_ns) {
        return courier->options.timeout_ns;
    }
    return courier->options.spool ? SPOOLED_PERSISTENCE_NS : PERSISTENCE_NS;
}

static enum outcome call_with_retries(struct courier *courier, const struct shard_address *shard,
                                      const struct call *call, struct reply *reply,
                                      struct error *error)
{
    struct standing *standing = standing_of(courier, shard);
    struct backoff backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS};
    uint64_t deadline_ns = add_saturating(timestamp_monotonic(), persistence_ns(courier));

    while (standing->outcome == OUTCOME_DONE) {
        enum outcome outcome = client_call(courier->client, shard, call, reply, error);
        uint64_t now_ns = timestamp_monotonic();

        if (outcome != OUTCOME_PASSING && outcome != OUTCOME_DENIED) {
            return outcome;
        }
        if (outcome == OUTCOME_DENIED || now_ns >= deadline_ns ||
            !client_pause(courier->client, min_u64(backoff_next(&backoff), deadline_ns - now_ns))) {
            *standing = (struct standing){.outcome = outcome, .reason = *error};
            courier->witnesses.out_of_reach[config_index_of(courier->options.config, shard)] = true;
            courier->tally.denied |= outcome == OUTCOME_DENIED;
        }
    }
    *error = standing->reason;
    return standing->outcome;
}

/* Moves the parcel's file, if it has one, so that its name says where it is going. */
static bool pin_to(struct courier *courier, struct parcel *parcel,
                   const struct shard_address *shard, struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};

    if (parcel->path.size > 0) {
        if (!spool_name(&courier->spool, &parcel->identity,
                        (struct pin){shard->number, parcel->replace}, &path, error) ||
            !spool_rename(buffer_text(&parcel->path), buffer_text(&path), error)) {
            return false;
        }
        struct buffer old = parcel->path;
        parcel->path = path;
        path = old;
    }
    parcel->shard = shard;
    return true;
}

/* A draining shard says that it does not have the recording, so it is safe to go elsewhere. */
static enum outcome upload(struct courier *courier, struct parcel *parcel, struct reply *reply,
                           struct error *error)
{
    Wire__Upload request = WIRE__UPLOAD__INIT;
    struct call call = {OPERATION_UPLOAD, &request.base, &wire__receipt__descriptor, 0};
    const struct shard_address *first = parcel->shard;

    request.profile = wire_bytes(parcel->bytes, parcel->size);
    request.replace = parcel->replace;
    enum outcome outcome = call_with_retries(courier, first, &call, reply, error);
    for (size_t i = 0; outcome == OUTCOME_DRAINING && i < parcel->route.count; i++) {
        const struct shard_address *next = parcel->route.shards[i];

        if (next != first) {
            outcome = pin_to(courier, parcel, next, error)
                          ? call_with_retries(courier, next, &call, reply, error)
                          : OUTCOME_PASSING;
        }
    }
    return outcome;
}

/* The version that it replaces may be anywhere: under another host name, or from before a drain. */
static void supersede_elsewhere(struct courier *courier, const struct parcel *parcel,
                                uint64_t arrived_ns)
{
    Wire__Supersede request = WIRE__SUPERSEDE__INIT;
    struct call call = {OPERATION_SUPERSEDE, &request.base, NULL, 0};

    request.arrived_ns = arrived_ns;
    request.id_high = parcel->identity.id.high;
    request.id_low = parcel->identity.id.low;
    request.digest_high = parcel->identity.digest.high;
    request.digest_low = parcel->identity.digest.low;
    for (size_t i = 0; i < parcel->route.count; i++) {
        const struct shard_address *shard = parcel->route.shards[i];
        AUTO_REPLY struct reply reply = {0};
        struct error error;

        if (shard != parcel->shard &&
            call_with_retries(courier, shard, &call, &reply, &error) != OUTCOME_DONE) {
            error_prefix(&error, "%s: stored, but an older version may remain", parcel->name);
            note_loose_end(courier, &error);
        }
    }
}

static void settle_delivered(struct courier *courier, const struct parcel *parcel,
                             const Wire__Receipt *receipt)
{
    struct error error;

    *(receipt->duplicate ? &courier->tally.duplicates : &courier->tally.stored) += 1;
    if (parcel->replace) {
        supersede_elsewhere(courier, parcel, receipt->arrived_ns);
    }
    if (parcel->path.size > 0 && !spool_remove(buffer_text(&parcel->path), &error)) {
        note_loose_end(courier, &error);
    }
    witnesses_note(&courier->witnesses, parcel->shard, &parcel->identity, receipt->filed_ns);
}

static void set_aside(struct courier *courier, const struct parcel *parcel, const char *subfolder,
                      const struct error *cause)
{
    CLEANUP(buffer_release) struct buffer new_path = {0};
    struct error error;

    if (parcel->path.size == 0) {
        warn(courier, "%s: %s: %s", parcel->name, subfolder, cause->message);
    } else if (spool_set_aside(&courier->spool, buffer_text(&parcel->path), subfolder, &new_path,
                               &error)) {
        warn(courier, "%s: %s: %s; set aside as %s", parcel->name, subfolder, cause->message,
             buffer_text(&new_path));
    } else {
        warn(courier, "%s: %s: %s; %s", parcel->name, subfolder, cause->message, error.message);
    }
}

/* False if it has to wait, with the reason. */
static bool deliver(struct courier *courier, struct parcel *parcel, struct error *error)
{
    AUTO_REPLY struct reply reply = {0};
    enum outcome outcome = upload(courier, parcel, &reply, error);

    if (outcome == OUTCOME_DONE) {
        settle_delivered(courier, parcel, reply.message);
    } else if (outcome == OUTCOME_REFUSED) {
        courier->tally.refused++;
        set_aside(courier, parcel, SPOOL_REFUSED, error);
    }
    return outcome == OUTCOME_DONE || outcome == OUTCOME_REFUSED;
}

static bool identify(const struct courier *courier, struct parcel *parcel, struct error *error)
{
    if (!identity_read(parcel->bytes, parcel->size, SCRUTINY_CHECKSUMS, &parcel->identity, error)) {
        return false;
    }
    route_for_host(courier->options.config, parcel->identity.host, &parcel->route);
    parcel->shard = parcel->route.shards[0];
    return true;
}

static void leave_waiting(struct courier *courier, const struct shard_address *shard,
                          const struct error *reason)
{
    struct standing *standing = standing_of(courier, shard);

    standing->reason = *reason;
    standing->waiting++;
}

static void send_spooled(struct courier *courier, const struct spool_file *file)
{
    const struct shard_address *pinned = config_shard(courier->options.config, file->pin.shard);
    CLEANUP(buffer_release) struct buffer bytes = {0};
    CLEANUP(parcel_release) struct parcel parcel = {.name = file->path};
    struct error error;

    if (pinned && standing_of(courier, pinned)->outcome != OUTCOME_DONE) {
        standing_of(courier, pinned)->waiting++;
        return;
    }
    buffer_append_text(&parcel.path, file->path);
    /* A file that cannot be read now may be fine later; one that is too large never will be. */
    if (!buffer_check(&parcel.path, &error) ||
        (file->bytes <= UPLOAD_LIMIT_BYTES &&
         !file_read(file->path, UPLOAD_LIMIT_BYTES, &bytes, &error))) {
        if (access(file->path, F_OK) == 0) {
            note_loose_end(courier, &error);
        }
        return;
    }
    parcel.bytes = bytes.bytes;
    parcel.size = max_u64(bytes.size, file->bytes > UPLOAD_LIMIT_BYTES ? file->bytes : 0);
    parcel.replace = file->pin.replace;
    if (!identify(courier, &parcel, &error)) {
        if (error.kind == ERROR_NO_MEMORY) {
            note_loose_end(courier, &error);
        } else {
            courier->tally.damaged++;
            set_aside(courier, &parcel, SPOOL_DAMAGED, &error);
        }
        return;
    }
    parcel.shard = pinned ? pinned : parcel.shard;
    if ((!pinned && !pin_to(courier, &parcel, parcel.shard, &error)) ||
        !deliver(courier, &parcel, &error)) {
        leave_waiting(courier, parcel.shard, &error);
    }
}

static void send_backlog(struct courier *courier)
{
    AUTO_SPOOL_FILES struct spool_files files = {0};
    struct error error;

    courier->has_backlog = false;
    for (size_t i = 0; i < courier->options.config->shards.count; i++) {
        courier->standings[i].waiting = 0;
    }
    if (!spool_list(&courier->spool, &files, &error)) {
        note_loose_end(courier, &error);
        return;
    }
    for (size_t i = 0; i < files.list.count; i++) {
        send_spooled(courier, &files.list.items[i]);
    }
}

static void trim_spool(struct courier *courier)
{
    AUTO_SPOOL_FILES struct spool_files dropped = {0};
    struct error error;

    if (!spool_trim(&courier->spool, &dropped, &error)) {
        note_loose_end(courier, &error);
    }
    for (size_t i = 0; i < dropped.list.count; i++) {
        const struct spool_file *file = &dropped.list.items[i];

        courier->tally.dropped += file->is_set_aside ? 0 : 1;
        warn(courier, "the spool is over its limit of %" PRIu64 " MiB or %d files: %s %s",
             courier->spool.limit_bytes / MIB, SPOOL_FILE_LIMIT,
             file->is_set_aside ? "removed" : "DROPPED, and so LOST, the unsent", file->path);
    }
}

/* If the same profile waits already, it keeps the pin that it has. */
static bool put_in_spool(struct courier *courier, struct parcel *parcel, struct error *error)
{
    for (size_t i = parcel->route.count; i-- > 0;) {
        struct pin pin = {parcel->route.shards[i]->number, parcel->replace};

        parcel->shard = parcel->route.shards[i];
        if (!spool_name(&courier->spool, &parcel->identity, pin, &parcel->path, error)) {
            return false;
        }
        if (access(buffer_text(&parcel->path), F_OK) == 0) {
            break;
        }
    }
    return spool_write(&courier->spool, buffer_text(&parcel->path), parcel->bytes, parcel->size,
                       error);
}

void courier_send(struct courier *courier, const void *bytes, size_t size, bool replace,
                  const char *name)
{
    CLEANUP(parcel_release)
    struct parcel parcel = {.bytes = bytes, .size = size, .name = name, .replace = replace};
    struct error error;

    if (!identify(courier, &parcel, &error)) {
        courier->tally.refused++;
        warn(courier, "%s: cannot be sent: %s", name, error.message);
        return;
    }
    if (courier->options.spool && !put_in_spool(courier, &parcel, &error)) {
        warn(courier, "%s; sending %s without the spool", error.message, name);
        buffer_release(&parcel.path);
    }
    /* Older versions of a recording must go first, or --replace would end with the wrong one. */
    if (courier->has_backlog) {
        send_backlog(courier);
        if (parcel.path.size > 0) {
            trim_spool(courier);
            return;
        }
    }
    if (deliver(courier, &parcel, &error)) {
        return;
    }
    if (parcel.path.size > 0) {
        trim_spool(courier);
    } else {
        courier->tally.undelivered++;
        warn(courier, "%s: not delivered: %s", name, error.message);
    }
}

void courier_flush(struct courier *courier)
{
    if (!courier->options.spool) {
        return;
    }
    send_backlog(courier);
    courier->tally.waiting = 0;
    for (size_t i = 0; i < courier->options.config->shards.count; i++) {
        const struct standing *standing = &courier->standings[i];

        courier->tally.waiting += standing->waiting;
        if (standing->waiting > 0) {
            warn(courier, "%s; %" PRIu64 " %s in the spool %s", standing->reason.message,
                 standing->waiting, standing->waiting == 1 ? "profile waits" : "profiles wait",
                 courier->spool.folder);
        }
    }
}

static void courier_free(struct courier *courier)
{
    client_close(courier->client);
    free(courier->standings);
    free(courier);
}

bool courier_open(const struct courier_options *options, struct courier **courier,
                  struct error *error)
{
    struct courier *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    opened->options = *options;
    opened->standings = array_new(options->config->shards.count, sizeof(*opened->standings));
    if (!(opened->standings || failure_memory(error)) ||
        !client_open(options->config, options->timeout_ns, options->stop_descriptor,
                     &opened->client, error) ||
        (options->spool &&
         !spool_open(&opened->spool, options->spool, options->spool_limit_bytes, error))) {
        courier_free(opened);
        return false;
    }
    opened->witnesses.client = opened->client;
    opened->has_backlog = opened->spool.file_count > 0;
    *courier = opened;
    return true;
}

struct courier_tally courier_close(struct courier *courier)
{
    struct courier_tally tally = courier->tally;

    witnesses_finish(&courier->witnesses);
    courier_free(courier);
    return tally;
}
