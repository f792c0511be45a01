#include "collector/agent/agent.h"

#include <string.h>

#include "cli/cluster/delivery.h"
#include "cli/cluster/service.h"
#include "cli/cluster/session.h"
#include "cli/sources/save.h"
#include "common/profile/label.h"
#include "common/util/stop_signals.h"

#define DEFAULT_INTERVAL_NS (3600 * NS_PER_SECOND)
#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

enum {
    DEFAULT_MEMORY_LIMIT_MIB = 768, /* with perf, within the 1 GiB of the unit and the pod */
    LEAST_MEMORY_LIMIT_MIB = 32,
    LARGEST_LIMIT_MIB = 1 << 30,
};

struct agent_arguments {
    struct agent_options agent;
    struct delivery_options delivery;
    struct reading_options reading;
    const char *method;
    string_list keep;
    uint64_t scratch_limit_mib;
    uint64_t memory_limit_mib;
    bool once;
};

#define FIELD(name) offsetof(struct agent_arguments, name)

static const struct option_spec specs[] = {
    {0, "cluster", "FILE", OPTION_TEXT, FIELD(delivery.cluster), "a collector's config"},
    {0, "spool", "DIR", OPTION_TEXT, FIELD(delivery.spool),
     "holds each recording, and each profile until it is committed"},
    {0, "spool-limit", "MIB", OPTION_NUMBER, FIELD(delivery.spool_limit_mib),
     "drop the oldest profiles beyond this size (1024)"},
    {0, "scratch-limit", "MIB", OPTION_NUMBER, FIELD(scratch_limit_mib),
     "the most disk space that a round takes, which\nalso bounds its samples (256)"},
    {0, "memory-limit", "MIB", OPTION_NUMBER, FIELD(memory_limit_mib),
     "the most memory that a round allocates (768)"},
    {0, "timeout", "SECONDS", OPTION_DURATION, FIELD(delivery.timeout_ns),
     "how long a shard may stay silent (20)"},
    {0, "interval", "DURATION", OPTION_DURATION, FIELD(agent.interval_ns),
     "from one recording to the next (1h)"},
    {0, "duration", "DURATION", OPTION_TIME_LIMIT, FIELD(agent.round.record.duration_ns),
     "of each recording (10s, or half a shorter interval)"},
    {0, "now", NULL, OPTION_FLAG, FIELD(agent.starts_now),
     "begin at once, not at a random point of the first interval"},
    {0, "count", "ROUNDS", OPTION_NUMBER, FIELD(agent.rounds), "end after this many recordings"},
    {0, "once", NULL, OPTION_FLAG, FIELD(once), "the same as --now --count 1"},
    {0, "method", "METHOD", OPTION_TEXT, FIELD(method), "auto, hardware or timer (auto)"},
    {'F', "freq", "HZ", OPTION_NUMBER, FIELD(agent.round.record.frequency_hz),
     "samples a second on each CPU"},
    {'g', "call-graph", NULL, OPTION_FLAG, FIELD(agent.round.record.call_stacks),
     "record call stacks"},
    {0, "no-jvm", NULL, OPTION_FLAG, FIELD(agent.round.record.skips_jvms),
     "do not read code and class layouts from JVMs"},
    {0, "set-label", "K=V", OPTION_LIST, FIELD(agent.round.stamp.labels),
     "label the recordings (repeatable)"},
    {0, "set-host", "NAME", OPTION_TEXT, FIELD(agent.round.stamp.host),
     "use this instead of the host's name"},
    {0, "keep", "DIMENSIONS", OPTION_LIST, FIELD(keep), KEEP_HELP},
    {0},
};

extern const struct command agent_command;

static void agent_arguments_release(struct agent_arguments *arguments)
{
    free(arguments->keep.items);
    free(arguments->agent.round.stamp.labels.items);
    source_reading_options_release(&arguments->reading);
}

static void log_warning(void *context, const char *line)
{
    (void)context;
    service_log("warning: %s", line);
}

static void log_progress(void *context, const char *line)
{
    if (!((const struct agent_arguments *)context)->reading.quiet) {
        service_log("%s", line);
    }
}

static void announce_readiness(void *context)
{
    (void)context;
    service_notify("READY=1");
}

static bool validate(const struct agent_arguments *arguments, struct error *error)
{
    const struct agent_options *agent = &arguments->agent;
    const struct recording_stamp *stamp = &agent->round.stamp;

    if (!arguments->delivery.cluster || !arguments->delivery.spool) {
        return failure_usage(error, "hitmap agent needs --cluster FILE and --spool DIR");
    }
    if (agent->interval_ns == 0 || agent->round.record.duration_ns > agent->interval_ns) {
        return failure_usage(error, "--interval must be above 0, and no less than --duration");
    }
    if (arguments->scratch_limit_mib < ROUND_LEAST_SCRATCH_BYTES >> 20 ||
        arguments->memory_limit_mib < LEAST_MEMORY_LIMIT_MIB) {
        return failure_usage(error, "--scratch-limit must be at least %d, and --memory-limit %d",
                             ROUND_LEAST_SCRATCH_BYTES >> 20, LEAST_MEMORY_LIMIT_MIB);
    }
    if (stamp->host && (!stamp->host[0] || strlen(stamp->host) > HOST_NAME_LIMIT_BYTES)) {
        return failure_usage(error, "--set-host takes 1 to %d bytes", HOST_NAME_LIMIT_BYTES);
    }
    return labels_validate(&stamp->labels, "--set-label", error);
}

static bool complete_options(struct agent_arguments *arguments, struct error *error)
{
    struct agent_options *agent = &arguments->agent;
    struct round_options *round = &agent->round;
    struct source_request request;

    if (!validate(arguments, error) ||
        !sources_storing_request(&arguments->keep, &request, error) ||
        !record_method_parse(arguments->method, &round->record.method, error)) {
        return false;
    }
    if (round->record.duration_ns == 0) {
        round->record.duration_ns = min_u64(DEFAULT_DURATION_NS, agent->interval_ns / 2 + 1);
    }
    if (arguments->once) {
        agent->starts_now = true;
        agent->rounds = 1;
    }
    round->record.byte_limit = min_u64(arguments->scratch_limit_mib, LARGEST_LIMIT_MIB) << 20;
    round->memory_limit_bytes = min_u64(arguments->memory_limit_mib, LARGEST_LIMIT_MIB) << 20;
    round->symbols = &arguments->reading.symbols;
    round->dimensions = request.needs.dimensions;
    round->thread_count = max_u64(arguments->reading.thread_count, 1); /* one, to go unnoticed */
    agent->inform = log_progress;
    agent->on_ready = announce_readiness;
    return true;
}

/* A service's user has no home in which debuginfod could keep its downloads. */
static bool give_debuginfod_a_cache(const char *spool, struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};

    buffer_printf(&path, "%s/.debuginfod", spool);
    return buffer_check(&path, error) &&
           (setenv("DEBUGINFOD_CACHE_PATH", buffer_text(&path), false) == 0 ||
            failure_memory(error));
}

static int run_agent(struct agent_arguments *arguments)
{
    CLEANUP(config_release) struct cluster_config config = {0};
    struct agent_options *agent = &arguments->agent;
    AUTO_CLOSE int stop = -1;
    AUTO_CLOSE int requests = -1;
    struct agent_summary summary;
    struct error error;

    if (!complete_options(arguments, &error) ||
        !give_debuginfod_a_cache(arguments->delivery.spool, &error) ||
        !cluster_config_load(arguments->delivery.cluster, &config, &error) ||
        !stop_signals_catch_with_requests(&stop, &requests, &error)) {
        return command_fail(&error);
    }
    agent->sender = delivery_sender_options(&arguments->delivery, &config);
    agent->sender.warn = log_warning;
    agent->sender.warn_context = arguments;
    agent->sender.stop_descriptor = stop;
    agent->round.stop_descriptor = stop;
    agent->request_descriptor = requests;
    service_ignore_write_signals();
    if (!agent_run(agent, &summary, &error)) {
        return command_fail(&error);
    }
    service_notify("STOPPING=1");
    if (summary.was_stopped) {
        log_progress(arguments, "stopped");
        return EXIT_DONE;
    }
    int status = delivery_status(&summary.tally);
    return status == EXIT_DONE && summary.could_not_sample ? EXIT_PARTIAL : status;
}

static int run(int argc, char **argv)
{
    CLEANUP(agent_arguments_release)
    struct agent_arguments arguments = {.agent.interval_ns = DEFAULT_INTERVAL_NS,
                                        .scratch_limit_mib = ROUND_USUAL_SCRATCH_BYTES >> 20,
                                        .memory_limit_mib = DEFAULT_MEMORY_LIMIT_MIB};
    const struct option_group groups[] = {{"Options", specs, &arguments},
                                          source_reading_option_group(&arguments.reading)};
    int status;

    if (!options_parse(&agent_command, groups, LENGTH_OF(groups), argc, argv, NULL, &status)) {
        return status;
    }
    return run_agent(&arguments);
}

const struct command agent_command = {
    .name = "agent",
    .summary = "record, collect and send on a schedule",
    .usage = "--cluster FILE --spool DIR [OPTION]...",
    .description =
        "Records the whole system at each interval, at low priority, and sends the profile to its\n"
        "shard through the spool. The raw recording is removed once it is collected. A host that\n"
        "cannot sample sends the reason instead.\n"
        "SIGHUP reloads the config, and SIGUSR1 starts a round.",
    .examples = "hitmap agent --cluster collector.conf --spool /var/spool/hitmap\n"
                "hitmap agent --cluster collector.conf --spool spool --interval 15m --set-label "
                "service=shop\n"
                "hitmap agent --cluster collector.conf --spool spool --once",
    .run = run,
};
