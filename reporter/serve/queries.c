#include "reporter/serve/queries.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/util/file.h"
#include "common/util/timestamp.h"

#define PARTIAL_CACHE_NS (5 * NS_PER_SECOND) /* so that a shard that is back soon shows */

enum {
    MOST_WAITING = 128,
    MOST_KEPT = 128,
    MOST_KEPT_BYTES = 256 << 20,
    ANSWER_LIMIT_BYTES = 256 << 20,
    /* A scrape must not wait for a fleet, so it gets an older answer while the next is worked out.
     */
    METRICS_FRESH_FACTOR = 5,
    METRICS_KEPT_FACTOR = 15,
    LIFELINE_DESCRIPTOR = 3,
    QUERY_NICENESS = 5,
};

void serve_query_drop(struct serve_query *query)
{
    if (query && --query->references == 0) {
        close_descriptor_at(&query->file);
        serve_request_release(&query->request);
        free(query->key);
        free(query);
    }
}

/* A lower limit that the server already has stays. */
static bool limit_answer_and_memory(uint64_t memory_bytes)
{
    struct rlimit size;
    struct rlimit data;

    if (getrlimit(RLIMIT_FSIZE, &size) != 0 || getrlimit(RLIMIT_DATA, &data) != 0) {
        return false;
    }
#ifdef HITMAP_SANITIZED
    memory_bytes = UINT64_MAX; /* the sanitizer has mapped terabytes already */
#endif
    size.rlim_cur = min_u64(size.rlim_cur, ANSWER_LIMIT_BYTES);
    data.rlim_cur = min_u64(data.rlim_cur, memory_bytes);
    return setrlimit(RLIMIT_FSIZE, &size) == 0 && setrlimit(RLIMIT_DATA, &data) == 0;
}

static _Noreturn void run_in_child(const struct serve_queries *queries,
                                   const struct serve_query *query, int lifeline, pid_t parent)
{
    struct error error;
    int messages;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        file_open_scratch(&messages, &error) && dup2(query->file, STDOUT_FILENO) >= 0 &&
        dup2(messages, STDERR_FILENO) >= 0 && dup2(lifeline, LIFELINE_DESCRIPTOR) >= 0 &&
        limit_answer_and_memory(queries->limits.memory_bytes)) {
        /* Or a connection that the server closes would stay open. */
        closefrom(LIFELINE_DESCRIPTOR + 1);
        (void)setpriority(PRIO_PROCESS, 0, QUERY_NICENESS);
        answer_write(queries->site, query->route, &query->request, query->shared_head);
    }
    _exit(0);
}

/* Stops its process, if it has one, and takes the answer, if that is whole. */
static void finish(struct serve_query *query, const char *failure)
{
    struct stat status;

    if (query->pid > 0) {
        (void)kill(query->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(query->pid, NULL, 0));
    }
    if (query->shared_head && fstat(query->file, &status) == 0) {
        query->head = *query->shared_head;
        query->bytes = (uint64_t)status.st_size;
    }
    if (query->shared_head) {
        (void)munmap(query->shared_head, sizeof(*query->shared_head));
    }
    close_descriptor_at(&query->lifeline);
    query->pid = 0;
    query->lifeline = -1;
    query->shared_head = NULL;
    query->failure = failure;
    query->is_done = true;
    query->since_ns = timestamp_monotonic();
}

static void start(const struct serve_queries *queries, struct serve_query *query)
{
    struct error error;
    pid_t parent = getpid();
    int ends[2];

    if (!file_open_scratch(&query->file, &error)) {
        query->file = -1;
        finish(query, "the server cannot make a file in its temporary folder");
        return;
    }
    void *shared =
        mmap(NULL, sizeof(query->head), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    query->shared_head = shared == MAP_FAILED ? NULL : shared;
    if (query->shared_head && pipe2(ends, O_CLOEXEC) == 0) {
        query->lifeline = ends[0];
        query->pid = fork();
        if (query->pid == 0) {
            run_in_child(queries, query, ends[1], parent);
        }
        (void)close(ends[1]);
    }
    query->since_ns = timestamp_monotonic();
    if (query->pid <= 0) {
        finish(query, "the server cannot start a process for the query");
    }
}

static bool is_fresh(const struct serve_queries *queries, const struct serve_query *query,
                     uint64_t metrics_factor)
{
    uint64_t lifetime_ns = queries->limits.cache_ns;

    if (query->head.status != SERVE_OK) {
        return false;
    }
    if (query->route->write_metrics) {
        lifetime_ns = min_u64(lifetime_ns, UINT64_MAX / metrics_factor) * metrics_factor;
    } else if (query->head.is_partial) {
        lifetime_ns = min_u64(lifetime_ns, PARTIAL_CACHE_NS);
    }
    return timestamp_monotonic() - query->since_ns < lifetime_ns;
}

static char *make_key(const struct serve_request *request)
{
    CLEANUP(buffer_release) struct buffer key = {0};

    buffer_append_text(&key, request->path);
    for (size_t i = 0; i < request->parameters.count; i++) {
        serve_request_append_parameter(&key, request->parameters.items[i].name,
                                       request->parameters.items[i].value);
    }
    return key.failed ? NULL : strdup(buffer_text(&key));
}

/* Takes the key and the request. */
static struct serve_query *enqueue(struct serve_queries *queries, const struct serve_route *route,
                                   struct serve_request *request, char **key)
{
    struct serve_query *query = calloc(1, sizeof(*query));

    if (!query || !ARRAY_PUSH(&queries->list, query)) {
        free(query);
        return NULL;
    }
    *query = (struct serve_query){
        .file = -1,
        .route = route,
        .request = *request,
        .key = TAKE(*key),
        .references = 1,
        .lifeline = -1,
        .since_ns = timestamp_monotonic(),
    };
    *request = (struct serve_request){0};
    return query;
}

struct serve_query *serve_queries_ask(struct serve_queries *queries,
                                      const struct serve_route *route,
                                      struct serve_request *request)
{
    char *key = make_key(request);
    struct serve_query *answered = NULL;
    struct serve_query *pending = NULL;
    size_t waiting = 0;

    for (size_t i = 0; key && i < queries->list.count; i++) {
        struct serve_query *query = queries->list.items[i];

        waiting += !query->is_done && query->pid == 0;
        if (strcmp(query->key, key) != 0) {
            continue;
        }
        if (query->is_done) {
            answered = is_fresh(queries, query, METRICS_KEPT_FACTOR) ? query : NULL;
        } else {
            pending = query;
        }
    }
    bool is_due = !answered || !is_fresh(queries, answered, METRICS_FRESH_FACTOR);
    if (key && is_due && !pending && waiting < MOST_WAITING) {
        pending = enqueue(queries, route, request, &key);
    }
    free(key);

    struct serve_query *query = answered ? answered : pending;
    if (query) {
        query->references++;
    }
    return query;
}

static bool has_ended(const struct serve_query *query)
{
    return query->pid > 0 &&
           poll(&(struct pollfd){.fd = query->lifeline, .events = POLLIN}, 1, 0) > 0;
}

/* A later query with its key is done, so that even a failure takes its place. */
static bool is_superseded(const struct serve_queries *queries, size_t index)
{
    const struct serve_query *query = queries->list.items[index];

    for (size_t i = index + 1; query->route->write_metrics && i < queries->list.count; i++) {
        if (queries->list.items[i]->is_done &&
            strcmp(queries->list.items[i]->key, query->key) == 0) {
            return true;
        }
    }
    return false;
}

static void forget_answers(struct serve_queries *queries)
{
    size_t answers = 0;
    uint64_t bytes = 0;
    size_t kept = 0;

    for (size_t i = 0; i < queries->list.count; i++) {
        answers += queries->list.items[i]->is_done;
        bytes += queries->list.items[i]->bytes;
    }
    for (size_t i = 0; i < queries->list.count; i++) {
        struct serve_query *query = queries->list.items[i];
        bool is_crowded = answers > MOST_KEPT || bytes > MOST_KEPT_BYTES;

        if (query->is_done && (is_crowded || !is_fresh(queries, query, METRICS_KEPT_FACTOR) ||
                               is_superseded(queries, i))) {
            answers--;
            bytes -= query->bytes;
            serve_query_drop(query);
        } else {
            queries->list.items[kept++] = query;
        }
    }
    queries->list.count = kept;
}

void serve_queries_advance(struct serve_queries *queries)
{
    size_t running = 0;

    for (size_t i = 0; i < queries->list.count; i++) {
        struct serve_query *query = queries->list.items[i];

        if (has_ended(query)) {
            finish(query, "the query ended with no answer, perhaps at --query-memory; select less");
        } else if (!query->is_done &&
                   timestamp_monotonic() - query->since_ns > queries->site->query_time_ns) {
            query->timed_out = true;
            finish(query,
                   query->pid
                       ? "the query took longer than --query-time; select a shorter time, or one "
                         "service"
                       : "the query waited for its turn longer than --query-time; try again");
        }
        running += query->pid > 0;
    }
    for (size_t i = 0; i < queries->list.count && running < queries->limits.running_queries; i++) {
        struct serve_query *query = queries->list.items[i];

        if (!query->is_done && query->pid == 0) {
            start(queries, query);
            running += query->pid > 0;
        }
    }
    forget_answers(queries);
}

size_t serve_queries_watch(const struct serve_queries *queries,
                           struct pollfd watched[SERVE_QUERIES_MOST_RUNNING])
{
    size_t count = 0;

    for (size_t i = 0; i < queries->list.count && count < SERVE_QUERIES_MOST_RUNNING; i++) {
        if (queries->list.items[i]->pid > 0) {
            watched[count++] =
                (struct pollfd){.fd = queries->list.items[i]->lifeline, .events = POLLIN};
        }
    }
    return count;
}

void serve_queries_release(struct serve_queries *queries)
{
    for (size_t i = 0; i < queries->list.count; i++) {
        if (!queries->list.items[i]->is_done) {
            finish(queries->list.items[i], "the server is stopping");
        }
        serve_query_drop(queries->list.items[i]);
    }
    free(queries->list.items);
    *queries = (struct serve_queries){0};
}
