#include "collector/agent/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "collector/agent/isolated_round.h"
#include "collector/record/child.h"
#include "common/cluster/backoff.h"
#include "common/cluster/limits.h"
#include "common/util/file.h"
#include "common/util/stop_signals.h"
#include "common/util/text.h"

#define FIRST_RETRY_NS (2 * NS_PER_SECOND)
#define LONGEST_RETRY_NS (600 * NS_PER_SECOND)

enum {
    /* Low, but not the lowest: a perf that is starved on a busy host loses samples. */
    NICENESS = 10,
    /* ioprio_set(2), which glibc does not wrap: this process, best effort, the lowest level. */
    IO_PRIORITY_OF_PROCESS = 1,
    LOWEST_IO_PRIORITY = 2 << 13 | 7,
};

struct agent {
    const struct agent_options *options;
    struct agent_summary *summary;
    struct round_options round;
    struct cluster_config reloaded; /* the latest good reading of the config, if any */
    struct arena paths;
    int lock;
};

static void agent_release(struct agent *agent)
{
    config_release(&agent->reloaded);
    arena_release(&agent->paths);
    close_descriptor_at(&agent->lock);
}

enum message_kind {
    MESSAGE_INFO,
    MESSAGE_WARNING
};

PRINTF_LIKE(3)
static void log_message(const struct agent *agent, enum message_kind kind, const char *format, ...)
{
    const struct agent_options *options = agent->options;
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    (kind == MESSAGE_INFO ? options->inform : options->sender.warn)(options->sender.warn_context,
                                                                    buffer_text(&line));
}

/* Two agents on one spool would delete each other's recordings. */
static bool claim_spool(struct agent *agent, struct error *error)
{
    const char *spool = agent->options->sender.spool;
    const char *lock_path = arena_printf(&agent->paths, "%s/.agent.lock", spool);

    agent->round.scratch_folder = arena_printf(&agent->paths, "%s/.recording", spool);
    if (!lock_path || !agent->round.scratch_folder) {
        return failure_memory(error);
    }
    if (!file_make_folders(spool, 0700, error)) {
        return false;
    }
    agent->lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (agent->lock < 0 || flock(agent->lock, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? failure(error, "%s: another agent is using it", spool)
                                    : failure_errno(error, "%s: cannot lock", lock_path);
    }
    return file_remove_tree(agent->round.scratch_folder, error);
}

static void lower_priority(void)
{
    if (getpriority(PRIO_PROCESS, 0) < NICENESS) {
        (void)setpriority(PRIO_PROCESS, 0, NICENESS);
    }
    (void)syscall(SYS_ioprio_set, IO_PRIORITY_OF_PROCESS, 0, LOWEST_IO_PRIORITY);
}

/* So that a new shard or a new key takes effect with no restart. */
static const struct cluster_config *current_config(struct agent *agent)
{
    const struct cluster_config *first = agent->options->sender.config;
    struct cluster_config fresh;
    struct error error;

    if (config_load(first->path, &fresh, &error)) {
        config_release(&agent->reloaded);
        agent->reloaded = fresh;
    } else {
        log_message(agent, MESSAGE_WARNING, "%s; going on with the earlier config", error.message);
    }
    return agent->reloaded.path ? &agent->reloaded : first;
}

static void add_tally(struct sender_tally *total, const struct sender_tally *more)
{
    total->stored += more->stored;
    total->duplicates += more->duplicates;
    total->refused += more->refused;
    total->damaged += more->damaged;
    total->dropped += more->dropped;
    total->undelivered += more->undelivered;
    total->unfinished += more->unfinished;
    total->waiting = more->waiting;
    total->denied = more->denied;
}

/* Sends the profile, if there is one, and whatever waits. */
static void send_profiles(struct agent *agent, const struct buffer *profile)
{
    struct sender_options options = agent->options->sender;
    struct sender *sender;
    struct error error;

    options.config = current_config(agent);
    if (!sender_open(&options, &sender, &error)) {
        log_message(agent, MESSAGE_WARNING, "cannot send: %s", error.message);
        agent->summary->tally.undelivered += profile ? 1 : 0;
        return;
    }
    if (profile) {
        sender_send(sender, profile->bytes, profile->size, false, "this round's profile");
    }
    sender_flush(sender);

    struct sender_tally tally = sender_close(sender);
    uint64_t delivered = tally.stored + tally.duplicates;
    if (delivered > 0) {
        log_message(agent, MESSAGE_INFO, "delivered %" PRIu64 " profile%s", delivered,
                    text_plural(delivered));
    }
    add_tally(&agent->summary->tally, &tally);
}

static bool is_stopped(const struct agent *agent)
{
    return child_wait_readable(agent->round.stop_descriptor, 0);
}

static void do_round(struct agent *agent)
{
    CLEANUP(round_result_release) struct round_result result = {0};
    struct error error;

    if (!isolated_round_run(&agent->round, &result, &error)) {
        log_message(agent, MESSAGE_WARNING, "this round is lost: %s", error.message);
        agent->summary->tally.undelivered++;
        return;
    }
    char *rest = result.notes.warnings;
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        log_message(agent, MESSAGE_WARNING, "%s", line);
    }
    /* A perf that was stopped as it started says nothing about the host. */
    if (result.problem.message[0] && is_stopped(agent)) {
        return;
    }
    if (result.problem.message[0]) {
        agent->summary->could_not_sample = true;
        log_message(agent, MESSAGE_WARNING, "this host cannot sample, and is reporting that: %s",
                    result.problem.message);
    } else {
        log_message(agent, MESSAGE_INFO, "%s", result.notes.summary);
    }
    send_profiles(agent, &result.profile);
}

/* Heeds the requests that have come. True if one of them is for a round. */
static bool heed_requests(struct agent *agent)
{
    bool wants_round = false;

    for (int request; (request = stop_signals_take_request(agent->options->request_descriptor));) {
        wants_round |= request == SIGUSR1;
        if (request == SIGHUP) {
            log_message(agent, MESSAGE_INFO, "reloading %s", agent->options->sender.config->path);
            send_profiles(agent, NULL);
        }
    }
    return wants_round;
}

/* Returns at that monotonic time, when it is stopped, or when a round is asked for. */
static void wait_until(struct agent *agent, uint64_t time_ns)
{
    struct backoff backoff = {FIRST_RETRY_NS, LONGEST_RETRY_NS};
    struct pollfd watched[] = {{.fd = agent->round.stop_descriptor, .events = POLLIN},
                               {.fd = agent->options->request_descriptor, .events = POLLIN}};

    (void)malloc_trim(0);
    for (uint64_t now_ns = timestamp_monotonic(); now_ns < time_ns;
         now_ns = timestamp_monotonic()) {
        uint64_t pause_ns = min_u64(backoff_next(&backoff), time_ns - now_ns);

        (void)poll(watched, LENGTH_OF(watched), (int)(pause_ns / NS_PER_MS) + 1);
        if (watched[0].revents || heed_requests(agent)) {
            return;
        }
        if (agent->summary->tally.waiting > 0 && !watched[1].revents &&
            timestamp_monotonic() < time_ns) {
            send_profiles(agent, NULL);
        }
    }
}

/* A round that overran skips its missed turns, and so keeps the host's offset. */
static uint64_t next_round_ns(uint64_t turn_ns, uint64_t interval_ns)
{
    uint64_t now_ns = timestamp_monotonic();

    if (now_ns < turn_ns) {
        return turn_ns; /* that round was asked for */
    }
    uint64_t late_ns = now_ns - turn_ns;
    return add_saturating(turn_ns + late_ns / interval_ns * interval_ns, interval_ns);
}

bool agent_run(const struct agent_options *options, struct agent_summary *summary,
               struct error *error)
{
    CLEANUP(agent_release)
    struct agent agent = {
        .options = options, .summary = summary, .round = options->round, .lock = -1};
    uint64_t offset_ns = options->starts_now ? 0 : backoff_jitter(options->interval_ns);
    uint64_t turn_ns = add_saturating(timestamp_monotonic(), offset_ns);

    *summary = (struct agent_summary){0};
    if (!claim_spool(&agent, error)) {
        return false;
    }
    lower_priority();
    options->on_ready(options->sender.warn_context);
    log_message(&agent, MESSAGE_INFO, "recording every %g s, first at %s",
                (double)options->interval_ns / NS_PER_SECOND,
                timestamp_format(add_saturating(timestamp_now(), offset_ns)).text);
    if (offset_ns > 0) {
        send_profiles(&agent, NULL);
    }
    for (uint64_t done = 0; options->rounds == 0 || done < options->rounds; done++) {
        wait_until(&agent, turn_ns);
        if (is_stopped(&agent)) {
            break;
        }
        do_round(&agent);
        turn_ns = next_round_ns(turn_ns, options->interval_ns);
    }
    summary->was_stopped = is_stopped(&agent);
    return true;
}
