#include "cli/cluster/delivery.h"

#include <inttypes.h>
#include <pthread.h>

#include "cli/cluster/session.h"
#include "common/profile/codec.h"
#include "common/util/text.h"

struct delivery {
    const struct delivery_options *options;
    bool quiet;
    struct cluster_config config;
    pthread_mutex_t lock; /* for the rest */
    struct sender *sender;
    uint64_t unencoded;
};

static const struct option_spec delivery_specs[] = {
    {0, "cluster", "FILE", OPTION_TEXT, offsetof(struct delivery_options, cluster),
     "send to the shards that this config names"},
    {0, "spool", "DIR", OPTION_TEXT, offsetof(struct delivery_options, spool),
     "keep each profile here until its shard has committed it"},
    {0, "spool-limit", "MIB", OPTION_NUMBER, offsetof(struct delivery_options, spool_limit_mib),
     "drop the oldest profiles beyond this size (1024)"},
    {0, "timeout", "SECONDS", OPTION_DURATION, offsetof(struct delivery_options, timeout_ns),
     "how long a shard may stay silent (20), or keep failing\n(15, or 3 with a spool)"},
    {0, "replace", NULL, OPTION_FLAG, offsetof(struct delivery_options, replace),
     "take the place of another version of the same recording"},
    {0},
};

struct option_group delivery_option_group(struct delivery_options *options)
{
    return (struct option_group){"Sending to a cluster", delivery_specs, options};
}

static void print_warning(void *context, const char *line)
{
    (void)context;
    command_warn("%s", line);
}

struct sender_options delivery_sender_options(const struct delivery_options *options,
                                              const struct cluster_config *config)
{
    return (struct sender_options){
        .config = config,
        .spool = options->spool,
        .spool_limit_bytes = min_u64(options->spool_limit_mib, UINT64_MAX / MIB) * MIB,
        .timeout_ns = options->timeout_ns,
        .stop_descriptor = NO_STOP_DESCRIPTOR,
        .warn = print_warning,
    };
}

int delivery_status(const struct sender_tally *tally)
{
    bool has_failure = tally->refused || tally->undelivered || tally->denied;
    bool has_success = tally->stored || tally->duplicates || (tally->waiting && !tally->denied);

    if (has_failure && !has_success && !tally->dropped) {
        return EXIT_FAILED;
    }
    return has_failure || tally->waiting || tally->damaged || tally->dropped || tally->unfinished
               ? EXIT_PARTIAL
               : EXIT_DONE;
}

bool delivery_open(const struct delivery_options *options, bool quiet, struct delivery **delivery,
                   struct error *error)
{
    AUTO_FREE struct delivery *opened = malloc(sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    *opened =
        (struct delivery){.options = options, .quiet = quiet, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct sender_options sender_options = delivery_sender_options(options, &opened->config);
    if (!cluster_config_load(options->cluster, &opened->config, error) ||
        !sender_open(&sender_options, &opened->sender, error)) {
        config_release(&opened->config);
        return false;
    }
    *delivery = TAKE(opened);
    return true;
}

void delivery_add_encoded(struct delivery *delivery, const void *bytes, size_t size,
                          const char *name)
{
    (void)pthread_mutex_lock(&delivery->lock);
    sender_send(delivery->sender, bytes, size, delivery->options->replace, name);
    (void)pthread_mutex_unlock(&delivery->lock);
}

void delivery_add(struct delivery *delivery, const struct profile *profile, const char *name)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct error error;

    if (profile_encode(profile, COMPRESS_WELL, &bytes, &error)) {
        delivery_add_encoded(delivery, bytes.bytes, bytes.size, name);
        return;
    }
    command_warn("%s: cannot be sent: %s", name, error.message);
    (void)pthread_mutex_lock(&delivery->lock);
    delivery->unencoded++;
    (void)pthread_mutex_unlock(&delivery->lock);
}

int delivery_finish(struct delivery *delivery)
{
    sender_flush(delivery->sender);

    struct sender_tally tally = sender_close(delivery->sender);
    tally.undelivered += delivery->unencoded;
    if (!delivery->quiet && tally.duplicates > 0) {
        command_warn("delivered %" PRIu64 " new profile%s; the cluster had %" PRIu64 " already",
                     tally.stored, text_plural(tally.stored), tally.duplicates);
    } else if (!delivery->quiet && tally.stored > 0) {
        command_warn("delivered %" PRIu64 " profile%s", tally.stored, text_plural(tally.stored));
    }
    config_release(&delivery->config);
    free(delivery);
    return delivery_status(&tally);
}
