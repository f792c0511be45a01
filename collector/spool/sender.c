#include "collector/spool/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "collector/spool/last_receipt.h"
#include "collector/spool/spool.h"
#include "common/cluster/backoff.h"
#include "common/cluster/host_locations.h"
#include "common/cluster/routing.h"
#include "common/profile/codec.h"
#include "common/util/file.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_SECOND)
/* How long a failing shard is retried by default. What is spooled can wait for the next run. */
#define PERSISTENCE_NS (15 * NS_PER_SECOND)
#define SPOOLED_PERSISTENCE_NS (3 * NS_PER_SECOND)

/* What is known about a shard. One that has been given up on is not called again. */
struct shard_health {
    enum outcome outcome; /* OUTCOME_DONE until then */
    struct error reason;
    uint64_t waiting; /* profiles that the current flush left for it */
};

struct sender {
    struct sender_options options;
    struct client *client;
    struct spool spool;
    struct shard_health *health_of_shards; /* in the config's order */
    struct host_locations locations;
    struct sender_tally tally;
    bool has_backlog; /* the spool has files that this sender has not tried */
};

/* One profile on its way. */
struct outgoing_profile {
    const void *bytes;
    size_t size;
    const char *name;
    struct upload_info info;
    bool replace;
    struct route route;
    const struct shard_address *shard;
    struct buffer path; /* in the spool; empty if it is not there */
};

static void outgoing_release(struct outgoing_profile *outgoing)
{
    upload_info_release(&outgoing->info);
    buffer_release(&outgoing->path);
}

PRINTF_LIKE(2) static void warn(const struct sender *sender, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    sender->options.warn(sender->options.warn_context,
                         line.failed ? "out of memory" : buffer_text(&line));
}

static void note_unfinished(struct sender *sender, const struct error *error)
{
    warn(sender, "%s", error->message);
    sender->tally.unfinished++;
}

static struct shard_health *health_of(const struct sender *sender,
                                      const struct shard_address *shard)
{
    return &sender->health_of_shards[config_index_of(sender->options.config, shard)];
}

static uint64_t persistence_ns(const struct sender *sender)
{
    if (sender->options.timeout_ns) {
        return sender->options.timeout_ns;
    }
    return sender->options.spool ? SPOOLED_PERSISTENCE_NS : PERSISTENCE_NS;
}

static enum outcome call_with_retries(struct sender *sender, const struct shard_address *shard,
                                      const struct call *call, struct reply *reply,
                                      struct error *error)
{
    struct shard_health *health = health_of(sender, shard);
    struct backoff backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS};
    uint64_t deadline_ns = add_saturating(timestamp_monotonic(), persistence_ns(sender));

    while (health->outcome == OUTCOME_DONE) {
        enum outcome outcome = client_call(sender->client, shard, call, reply, error);
        uint64_t now_ns = timestamp_monotonic();

        if (outcome != OUTCOME_PASSING && outcome != OUTCOME_DENIED) {
            return outcome;
        }
        if (outcome == OUTCOME_DENIED || now_ns >= deadline_ns ||
            !client_pause(sender->client, min_u64(backoff_next(&backoff), deadline_ns - now_ns))) {
            *health = (struct shard_health){.outcome = outcome, .reason = *error};
            sender->locations.out_of_reach[config_index_of(sender->options.config, shard)] = true;
            sender->tally.denied |= outcome == OUTCOME_DENIED;
        }
    }
    *error = health->reason;
    return health->outcome;
}

/* Moves the profile's file, if it has one, so that its name says where it is going. */
static bool pin_to(struct sender *sender, struct outgoing_profile *outgoing,
                   const struct shard_address *shard, struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};

    if (outgoing->path.size > 0) {
        if (!spool_name(&sender->spool, &outgoing->info,
                        (struct pin){shard->number, outgoing->replace}, &path, error) ||
            !spool_rename(buffer_text(&outgoing->path), buffer_text(&path), error)) {
            return false;
        }
        struct buffer old = outgoing->path;
        outgoing->path = path;
        path = old;
    }
    outgoing->shard = shard;
    return true;
}

/* A draining shard says that it does not have the recording, so it is safe to go elsewhere. */
static enum outcome upload(struct sender *sender, struct outgoing_profile *outgoing,
                           struct reply *reply, struct error *error)
{
    Wire__Upload request = WIRE__UPLOAD__INIT;
    struct call call = {OPERATION_UPLOAD, &request.base, &wire__receipt__descriptor, 0};
    const struct shard_address *first = outgoing->shard;

    request.profile = wire_bytes(outgoing->bytes, outgoing->size);
    request.replace = outgoing->replace;
    request.version = wire_text(HITMAP_VERSION);
    enum outcome outcome = call_with_retries(sender, first, &call, reply, error);
    for (size_t i = 0; outcome == OUTCOME_DRAINING && i < outgoing->route.count; i++) {
        const struct shard_address *next = outgoing->route.shards[i];

        if (next != first) {
            outcome = pin_to(sender, outgoing, next, error)
                          ? call_with_retries(sender, next, &call, reply, error)
                          : OUTCOME_PASSING;
        }
    }
    return outcome;
}

/* The version that it replaces may be anywhere: under another host name, or from before a drain. */
static void supersede_elsewhere(struct sender *sender, const struct outgoing_profile *outgoing,
                                uint64_t arrived_ns)
{
    Wire__Supersede request = WIRE__SUPERSEDE__INIT;
    struct call call = {OPERATION_SUPERSEDE, &request.base, NULL, 0};

    request.arrived_ns = arrived_ns;
    request.id_high = outgoing->info.id.high;
    request.id_low = outgoing->info.id.low;
    request.digest_high = outgoing->info.digest.high;
    request.digest_low = outgoing->info.digest.low;
    for (size_t i = 0; i < outgoing->route.count; i++) {
        const struct shard_address *shard = outgoing->route.shards[i];
        AUTO_REPLY struct reply reply = {0};
        struct error error;

        if (shard != outgoing->shard &&
            call_with_retries(sender, shard, &call, &reply, &error) != OUTCOME_DONE) {
            error_prefix(&error, "%s: stored, but an older version may remain", outgoing->name);
            note_unfinished(sender, &error);
        }
    }
}

static void settle_delivered(struct sender *sender, const struct outgoing_profile *outgoing,
                             const Wire__Receipt *receipt)
{
    struct error error;

    *(receipt->duplicate ? &sender->tally.duplicates : &sender->tally.stored) += 1;
    if (outgoing->replace) {
        supersede_elsewhere(sender, outgoing, receipt->arrived_ns);
    }
    if (outgoing->path.size > 0 && !spool_remove(buffer_text(&outgoing->path), &error)) {
        note_unfinished(sender, &error);
    }
    host_locations_note(&sender->locations, outgoing->shard, &outgoing->info, receipt);
    if (sender->options.spool && sender->options.config->shards.count == 1) {
        last_receipt_update(sender->options.spool, sender->client, outgoing->shard, &outgoing->info,
                            receipt);
    }
}

static void set_aside(struct sender *sender, const struct outgoing_profile *outgoing,
                      const char *subfolder, const struct error *cause)
{
    CLEANUP(buffer_release) struct buffer new_path = {0};
    struct error error;

    if (outgoing->path.size == 0) {
        warn(sender, "%s: %s: %s", outgoing->name, subfolder, cause->message);
    } else if (spool_set_aside(&sender->spool, buffer_text(&outgoing->path), subfolder, &new_path,
                               &error)) {
        warn(sender, "%s: %s: %s; set aside as %s", outgoing->name, subfolder, cause->message,
             buffer_text(&new_path));
    } else {
        warn(sender, "%s: %s: %s; %s", outgoing->name, subfolder, cause->message, error.message);
    }
}

/* False if it has to wait, with the reason. */
static bool deliver(struct sender *sender, struct outgoing_profile *outgoing, struct error *error)
{
    AUTO_REPLY struct reply reply = {0};
    enum outcome outcome = upload(sender, outgoing, &reply, error);

    /* A shard of format 1 has no other word for what is too new for it. */
    if (outcome == OUTCOME_REFUSED &&
        reply.format < profile_required_format(outgoing->bytes, outgoing->size)) {
        outcome = OUTCOME_TOO_NEW;
    }
    if (outcome == OUTCOME_DONE) {
        settle_delivered(sender, outgoing, reply.message);
    } else if (outcome == OUTCOME_REFUSED) {
        sender->tally.refused++;
        set_aside(sender, outgoing, SPOOL_REFUSED, error);
    }
    return outcome == OUTCOME_DONE || outcome == OUTCOME_REFUSED;
}

static bool identify(const struct sender *sender, struct outgoing_profile *outgoing,
                     struct error *error)
{
    if (!upload_info_read(outgoing->bytes, outgoing->size, UPLOAD_CHECK_CHECKSUMS, &outgoing->info,
                          error)) {
        return false;
    }
    route_for_host(sender->options.config, outgoing->info.host, &outgoing->route);
    outgoing->shard = outgoing->route.shards[0];
    return true;
}

static void leave_waiting(struct sender *sender, const struct shard_address *shard,
                          const struct error *reason)
{
    struct shard_health *health = health_of(sender, shard);

    health->reason = *reason;
    health->waiting++;
}

static void send_spooled(struct sender *sender, const struct spool_file *file)
{
    const struct shard_address *pinned = config_shard(sender->options.config, file->pin.shard);
    CLEANUP(buffer_release) struct buffer bytes = {0};
    CLEANUP(outgoing_release) struct outgoing_profile outgoing = {.name = file->path};
    struct error error;

    if (pinned && health_of(sender, pinned)->outcome != OUTCOME_DONE) {
        health_of(sender, pinned)->waiting++;
        return;
    }
    buffer_append_text(&outgoing.path, file->path);
    /* A file that cannot be read now may be fine later; one that is too large never will be. */
    if (!buffer_check(&outgoing.path, &error) ||
        (file->bytes <= UPLOAD_LIMIT_BYTES &&
         !file_read(file->path, UPLOAD_LIMIT_BYTES, &bytes, &error))) {
        if (access(file->path, F_OK) == 0) {
            note_unfinished(sender, &error);
        }
        return;
    }
    outgoing.bytes = bytes.bytes;
    outgoing.size = max_u64(bytes.size, file->bytes > UPLOAD_LIMIT_BYTES ? file->bytes : 0);
    outgoing.replace = file->pin.replace;
    if (!identify(sender, &outgoing, &error)) {
        if (error.kind == ERROR_REFUSED) {
            sender->tally.damaged++;
            set_aside(sender, &outgoing, SPOOL_DAMAGED, &error);
        } else {
            error_prefix(&error, "%s stays in the spool", file->path);
            note_unfinished(sender, &error);
        }
        return;
    }
    outgoing.shard = pinned ? pinned : outgoing.shard;
    if ((!pinned && !pin_to(sender, &outgoing, outgoing.shard, &error)) ||
        !deliver(sender, &outgoing, &error)) {
        leave_waiting(sender, outgoing.shard, &error);
    }
}

static void send_backlog(struct sender *sender)
{
    AUTO_SPOOL_FILES struct spool_files files = {0};
    struct error error;

    sender->has_backlog = false;
    for (size_t i = 0; i < sender->options.config->shards.count; i++) {
        sender->health_of_shards[i].waiting = 0;
    }
    if (!spool_list(&sender->spool, &files, &error)) {
        note_unfinished(sender, &error);
        return;
    }
    for (size_t i = 0; i < files.list.count; i++) {
        send_spooled(sender, &files.list.items[i]);
    }
}

static void trim_spool(struct sender *sender)
{
    AUTO_SPOOL_FILES struct spool_files dropped = {0};
    struct error error;

    if (!spool_trim(&sender->spool, &dropped, &error)) {
        note_unfinished(sender, &error);
    }
    for (size_t i = 0; i < dropped.list.count; i++) {
        const struct spool_file *file = &dropped.list.items[i];

        sender->tally.dropped += file->is_set_aside ? 0 : 1;
        warn(sender, "the spool is over its limit of %" PRIu64 " MiB or %d files: %s %s",
             sender->spool.limit_bytes / MIB, SPOOL_FILE_LIMIT,
             file->is_set_aside ? "removed" : "DROPPED, and so LOST, the unsent", file->path);
    }
}

/* If the same profile waits already, it keeps the pin that it has. */
static bool put_in_spool(struct sender *sender, struct outgoing_profile *outgoing,
                         struct error *error)
{
    for (size_t i = outgoing->route.count; i-- > 0;) {
        struct pin pin = {outgoing->route.shards[i]->number, outgoing->replace};

        outgoing->shard = outgoing->route.shards[i];
        if (!spool_name(&sender->spool, &outgoing->info, pin, &outgoing->path, error)) {
            return false;
        }
        if (access(buffer_text(&outgoing->path), F_OK) == 0) {
            break;
        }
    }
    return spool_write(&sender->spool, buffer_text(&outgoing->path), outgoing->bytes,
                       outgoing->size, error);
}

void sender_send(struct sender *sender, const void *bytes, size_t size, bool replace,
                 const char *name)
{
    CLEANUP(outgoing_release)
    struct outgoing_profile outgoing = {
        .bytes = bytes, .size = size, .name = name, .replace = replace};
    struct error error;

    if (!identify(sender, &outgoing, &error)) {
        sender->tally.refused++;
        warn(sender, "%s: cannot be sent: %s", name, error.message);
        return;
    }
    if (sender->options.spool && !put_in_spool(sender, &outgoing, &error)) {
        warn(sender, "%s; sending %s without the spool", error.message, name);
        buffer_release(&outgoing.path);
    }
    /* Older versions of a recording must go first, or --replace would end with the wrong one. */
    if (sender->has_backlog) {
        send_backlog(sender);
        if (outgoing.path.size > 0) {
            trim_spool(sender);
            return;
        }
    }
    if (deliver(sender, &outgoing, &error)) {
        return;
    }
    if (outgoing.path.size > 0) {
        trim_spool(sender);
    } else {
        sender->tally.undelivered++;
        warn(sender, "%s: not delivered: %s", name, error.message);
    }
}

void sender_flush(struct sender *sender)
{
    if (!sender->options.spool) {
        return;
    }
    send_backlog(sender);
    sender->tally.waiting = 0;
    for (size_t i = 0; i < sender->options.config->shards.count; i++) {
        const struct shard_health *health = &sender->health_of_shards[i];

        sender->tally.waiting += health->waiting;
        if (health->waiting > 0) {
            warn(sender, "%s; %" PRIu64 " %s in the spool %s", health->reason.message,
                 health->waiting, health->waiting == 1 ? "profile waits" : "profiles wait",
                 sender->spool.folder);
        }
    }
}

static void sender_free(struct sender *sender)
{
    client_close(sender->client);
    free(sender->health_of_shards);
    free(sender);
}

bool sender_open(const struct sender_options *options, struct sender **sender, struct error *error)
{
    struct sender *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    opened->options = *options;
    opened->health_of_shards =
        array_new(options->config->shards.count, sizeof(*opened->health_of_shards));
    if (!(opened->health_of_shards || failure_memory(error)) ||
        !client_open(options->config, options->timeout_ns, options->stop_descriptor,
                     &opened->client, error) ||
        (options->spool &&
         !spool_open(&opened->spool, options->spool, options->spool_limit_bytes, error))) {
        sender_free(opened);
        return false;
    }
    opened->locations.client = opened->client;
    opened->has_backlog = opened->spool.file_count > 0;
    *sender = opened;
    return true;
}

struct sender_tally sender_close(struct sender *sender)
{
    struct sender_tally tally = sender->tally;

    host_locations_finish(&sender->locations);
    sender_free(sender);
    return tally;
}
