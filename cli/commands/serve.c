#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cluster/service.h"
#include "cli/serve/backend.h"
#include "common/cluster/config.h"
#include "common/util/listener.h"
#include "common/util/parallel.h"
#include "common/util/stop_signals.h"
#include "reporter/serve/server.h"

enum {
    LEAST_QUERY_MIB = 64,
    MOST_QUERY_MIB = 1 << 24,
    /* Queries run side by side, and each thread's stack counts towards a query's memory. */
    MOST_THREADS_BY_DEFAULT = 8,
};

struct serve {
    struct serve_backend backend;
    struct serve_access access;
    struct serve_limits limits;
    const char *nightly;
    const char *token_path;
    bool is_behind_proxy;
    uint64_t query_time_ns;
    uint64_t query_mib;
};

#define FIELD(name) offsetof(struct serve, name)

static const struct option_spec source_specs[] = {
    {'i', "input", "SOURCE", OPTION_LIST, FIELD(backend.sources.paths),
     "a recording, a profile or a folder of them (default: perf.data)"},
    {0, "cluster", "FILE", OPTION_TEXT, FIELD(backend.sources.cluster),
     "read from the shards that this config names"},
    {0, "timeout", "SECONDS", OPTION_DURATION, FIELD(backend.sources.timeout_ns),
     "how long to wait for a shard"},
    {0, "replace", NULL, OPTION_FLAG, FIELD(backend.sources.replace),
     "of two different profiles of one recording, take the later"},
    {0, "nightly", "DIR", OPTION_TEXT, FIELD(nightly),
     "also serve this folder of nightly reports, at /nightly/"},
    {0, "source-dir", "DIR", OPTION_LIST, FIELD(backend.source_folders),
     "make patches for the declarations under DIR (repeatable)"},
    {0, "suppressions", "FILE", OPTION_LIST, FIELD(backend.judging.suppression_paths),
     "silence the findings listed there (repeatable)"},
    {0},
};

static const struct option_spec server_specs[] = {
    {0, "listen", "HOST:PORT", OPTION_TEXT, FIELD(access.listen),
     "where to listen (default 127.0.0.1:7471); port 0 takes a free one"},
    {0, "token-file", "FILE", OPTION_TEXT, FIELD(token_path),
     "readers must send the word in FILE, as a password or a bearer token"},
    {0, "behind-proxy", NULL, OPTION_FLAG, FIELD(is_behind_proxy),
     "need no token beyond loopback: a proxy lets only the right readers in"},
    {0, "allow-host", "GLOB", OPTION_PATTERNS, FIELD(access.hosts),
     "a name by which readers reach this server (repeatable)"},
    {0, "queries", "N", OPTION_NUMBER, FIELD(limits.running_queries),
     "how many queries run at once (default 4)"},
    {0, "query-time", "DURATION", OPTION_TIME_LIMIT, FIELD(query_time_ns),
     "how long one may run (default 60s)"},
    {0, "query-memory", "MIB", OPTION_NUMBER, FIELD(query_mib),
     "how much memory one may take (default 2048)"},
    {0, "cache-time", "DURATION", OPTION_DURATION, FIELD(limits.cache_ns),
     "how long an answer is given again (default 60s)"},
    {0},
};

extern const struct command serve_command;

static bool check_paths(const string_list *paths, struct error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], "-") == 0) {
            return failure_usage(
                error, "each query reads the sources again, so none can be standard input");
        }
        if (access(paths->items[i], R_OK) != 0) {
            return failure_errno(error, "%s: cannot open", paths->items[i]);
        }
    }
    return true;
}

/* A slip shows now, and not to the first reader. The nightly folder may come later. */
static bool check_sources(struct serve_backend *backend, struct error *error)
{
    struct source_options *sources = &backend->sources;
    struct cluster_config config = {0};

    if (sources->cluster && sources->paths.count) {
        return failure_usage(error, "give sources or --cluster, not both");
    }
    if (!sources->cluster && !sources->paths.count && !ARRAY_PUSH(&sources->paths, "perf.data")) {
        return failure_memory(error);
    }
    bool is_sound = !sources->cluster || config_load(sources->cluster, &config, error);
    config_release(&config);
    return is_sound && check_paths(&sources->paths, error) &&
           check_paths(&backend->source_folders, error);
}

static bool prepare(struct serve *serve, struct error *error)
{
    if (serve->limits.running_queries == 0 ||
        serve->limits.running_queries > SERVE_QUERIES_MOST_RUNNING) {
        return failure_usage(error, "--queries takes 1 to %d", SERVE_QUERIES_MOST_RUNNING);
    }
    if (serve->query_mib < LEAST_QUERY_MIB || serve->query_mib > MOST_QUERY_MIB) {
        return failure_usage(error, "--query-memory takes %d to %d", LEAST_QUERY_MIB,
                             MOST_QUERY_MIB);
    }
    if (serve->backend.sources.reading.thread_count == 0) {
        serve->backend.sources.reading.thread_count =
            min_u64(parallel_cpu_count(), MOST_THREADS_BY_DEFAULT);
    }
    serve->limits.memory_bytes = serve->query_mib << 20;
    return check_sources(&serve->backend, error) &&
           gate_options_prepare(&serve->backend.judging, error) &&
           (!serve->token_path ||
            serve_access_read_token(&serve->access, serve->token_path, error));
}

static bool serve_until_stopped(struct serve *serve, struct error *error)
{
    AUTO_CLOSE int listener = -1;
    AUTO_CLOSE int stop = -1;
    struct serve_site site = serve_backend_site(&serve->backend);
    struct listener_place place;
    struct serve_server *server;

    site.nightly = serve->nightly;
    site.query_time_ns = serve->query_time_ns;
    if (!listener_open("--listen", serve->access.listen, true, &listener, error) ||
        !listener_locate(listener, &place, error)) {
        return false;
    }
    if (!place.is_loopback && !serve->token_path && !serve->is_behind_proxy) {
        return failure_usage(error,
                             "other machines can reach %s: give --token-file, or --behind-proxy if "
                             "a proxy authenticates every reader",
                             place.address);
    }
    service_ignore_write_signals();
    if (!stop_signals_catch(&stop, error) ||
        !serve_server_start(&site, &serve->access, serve->limits, &listener, &server, error)) {
        return false;
    }
    (void)printf("Serving on http://%s/\n", place.address);
    (void)fflush(stdout);
    service_notify("READY=1");

    bool served = serve_server_run(server, stop, error);
    service_notify("STOPPING=1");
    serve_server_stop(server);
    return served;
}

static int run_serve(int argc, char **argv)
{
    struct serve serve = {
        .access.listen = "127.0.0.1:7471",
        .limits = {.running_queries = 4, .cache_ns = 60 * NS_PER_SECOND},
        .query_time_ns = 60 * NS_PER_SECOND,
        .query_mib = 2048,
    };
    struct serve_backend *backend = &serve.backend;
    const struct option_group groups[] = {
        {"What to serve", source_specs, &serve},
        {"The server", server_specs, &serve},
        source_reading_option_group(&backend->sources.reading),
    };
    struct error error;
    int status;

    if (options_parse(&serve_command, groups, LENGTH_OF(groups), argc, argv,
                      &backend->sources.paths, &status)) {
        status = prepare(&serve, &error) && serve_until_stopped(&serve, &error)
                     ? EXIT_DONE
                     : command_fail(&error);
    }
    source_options_release(&backend->sources);
    gate_options_release(&backend->judging);
    free(backend->source_folders.items);
    free(serve.access.hosts.items);
    buffer_release(&serve.access.token);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "explore the findings and perf's views in a browser",
    .usage = "[OPTION]... (SOURCE... | --cluster FILE)",
    .description =
        "Serves pages for the fleet, each service and each finding; the reports' JSON under "
        "/api/;\n"
        "and /metrics for Prometheus. It only reads. It prints its address, and stops cleanly on\n"
        "SIGTERM or Ctrl-C.",
    .examples = "hitmap serve profiles/ --source-dir src\n"
                "hitmap serve --cluster reporter.conf --nightly /srv/hitmap\n"
                "hitmap serve --cluster reporter.conf --listen :7471 --token-file token "
                "--allow-host perf.example",
    .run = run_serve,
};
