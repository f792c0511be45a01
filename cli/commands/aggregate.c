#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "aggregator/server/shard.h"
#include "cli/cluster/service.h"
#include "cli/options.h"
#include "common/util/timestamp.h"

enum {
    LARGEST_BATCH = 100000
};

struct aggregate_options {
    struct shard_options shard;
    const char *retain;
    bool quiet;
    bool verbose;
};

#define FIELD(name) offsetof(struct aggregate_options, name)

static const struct option_spec specs[] = {
    {0, "cluster", "FILE", OPTION_TEXT, FIELD(shard.config_path), "this shard's config"},
    {0, "data", "DIR", OPTION_TEXT, FIELD(shard.folder), "where its store is, or is to be made"},
    {0, "archive", "PLACE", OPTION_TEXT, FIELD(shard.archive),
     "keep each profile in this folder or s3://BUCKET/PREFIX\ntoo, and refill from there"},
    {0, "retain", "DURATION", OPTION_TEXT, FIELD(retain),
     "delete recordings older than this, such as 30d (keep all)"},
    {0, "listen", "ENDPOINT", OPTION_TEXT, FIELD(shard.listen),
     "bind this, such as tcp://*:7470, not its own endpoint"},
    {0, "metrics", "HOST:PORT", OPTION_TEXT, FIELD(shard.metrics),
     "serve /metrics for Prometheus, and /healthz"},
    {0, "rollup-batch", "COUNT", OPTION_NUMBER, FIELD(shard.rollup_batch),
     "seal a roll-up when this many recordings wait (64)"},
    {'v', "verbose", NULL, OPTION_FLAG, FIELD(verbose), "log every upload and query"},
    {'q', "quiet", NULL, OPTION_FLAG, FIELD(quiet), "log only warnings"},
    {0},
};

extern const struct command aggregate_command;

static void write_log(void *context, enum log_level level, const char *line)
{
    const struct aggregate_options *options = context;

    if (level == LOG_WARNING || options->verbose || (level == LOG_NOTICE && !options->quiet)) {
        service_log("%s%s", level == LOG_WARNING ? "warning: " : "", line);
    }
}

/* Before any thread starts, so that all of them inherit the mask. */
static bool catch_signals(int *descriptor, struct error *error)
{
    sigset_t signals;

    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGINT);
    (void)sigaddset(&signals, SIGTERM);
    (void)sigaddset(&signals, SIGHUP);
    errno = pthread_sigmask(SIG_BLOCK, &signals, NULL);
    *descriptor = errno ? -1 : signalfd(-1, &signals, SFD_CLOEXEC);
    return *descriptor >= 0 || failure_errno(error, "cannot catch signals");
}

/* Each client takes a descriptor, and the usual soft limit is 1024. */
static void allow_many_connections(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool serve_until_stopped(struct shard *shard, int signals, struct error *error)
{
    struct signalfd_siginfo received;

    while (shard_serve(shard, signals, error)) {
        if (read(signals, &received, sizeof(received)) != sizeof(received)) {
            return failure_errno(error, "cannot read a signal");
        }
        if (received.ssi_signo != SIGHUP) {
            return true;
        }
        shard_reload(shard);
    }
    return false;
}

/* It deletes, so nothing is assumed: not a unit, and not that 0 means "keep all". */
static bool parse_retention(const char *text, uint64_t *retain_ns, struct error *error)
{
    if (!timestamp_parse_duration(text, retain_ns, error)) {
        return failure_within(error, "--retain");
    }
    if (*retain_ns == 0) {
        return failure_usage(
            error, "--retain %s would keep nothing; to keep everything, leave it out", text);
    }
    size_t digits = strspn(text, "0123456789.");
    if (!text[digits] || !strchr("mshdw", text[digits])) {
        return failure_usage(error, "--retain %s needs a unit, such as %.*sd for days", text,
                             (int)digits, text);
    }
    return strcmp(text + digits, "m") != 0 || *retain_ns >= 3600 * NS_PER_SECOND ||
           failure_usage(
               error,
               "--retain %s could be minutes or months: write it in s, h, d or w, such as 90d",
               text);
}

static bool aggregate(struct aggregate_options *options, struct error *error)
{
    AUTO_CLOSE int signals = -1;
    struct shard *shard;

    if (!options->shard.config_path || !options->shard.folder) {
        return failure_usage(error, "hitmap aggregate needs --cluster FILE and --data DIR");
    }
    if (options->shard.rollup_batch == 1 || options->shard.rollup_batch > LARGEST_BATCH) {
        return failure_usage(error, "--rollup-batch takes 2 to %d", LARGEST_BATCH);
    }
    if (options->retain && !parse_retention(options->retain, &options->shard.retain_ns, error)) {
        return false;
    }
    service_ignore_write_signals();
    allow_many_connections();
    if (!catch_signals(&signals, error) || !shard_start(&options->shard, &shard, error)) {
        return false;
    }
    service_notify("READY=1");
    bool served = serve_until_stopped(shard, signals, error);
    service_notify("STOPPING=1");
    shard_stop(shard);
    write_log(options, LOG_NOTICE, "stopped");
    return served;
}

static int run(int argc, char **argv)
{
    struct aggregate_options options = {.shard = {.log = write_log, .log_context = &options}};
    struct option_group group = {"Options", specs, &options};
    struct error error;
    int status;

    if (!options_parse(&aggregate_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    return aggregate(&options, &error) ? EXIT_DONE : command_fail(&error);
}

const struct command aggregate_command = {
    .name = "aggregate",
    .summary = "run one shard of a cluster",
    .usage = "--cluster DIR/shard-N.conf --data DIR [OPTION]...",
    .description = "Stores the profiles that collectors send, and merges them for reports. It\n"
                   "follows changes to the keys in its config, and stops cleanly on SIGTERM.\n"
                   "For S3 it reads the usual AWS variables, or ~/.aws/credentials.",
    .examples = "hitmap aggregate --cluster conf/shard-0.conf --data /var/lib/hitmap/shard-0\n"
                "hitmap aggregate --cluster shard-1.conf --data data --retain 30d --metrics :9470",
    .run = run,
};
