/*
 * What formulas need to know about a machine and perf stat does not print. `metrics record` writes
 * the facts as comments above the counts. common/metrics/constants.h has their names.
 */
#ifndef COLLECTOR_METRICS_HOST_FACTS_H
#define COLLECTOR_METRICS_HOST_FACTS_H

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

#define FACT_HOST "host"
#define FACT_START_NS "start_ns"
#define FACT_ARCH "arch"
#define FACT_OS_RELEASE "os_release"

enum {
    HOST_FACT_LIMIT = 1024
};

struct host_fact {
    const char *name;
    const char *value;
};

/* Starts zeroed, and owns its text. */
struct host_facts {
    ARRAY_OF(struct host_fact) entries;
    struct arena text;
};

/* Refuses a second, different value, but for the start, of which the first is kept. */
MUST_CHECK bool host_facts_set(struct host_facts *facts, const char *name, const char *value,
                               struct error *error);

/* Borrowed, or NULL. */
const char *host_facts_get(const struct host_facts *facts, const char *name);

/* Takes one of the comments that host_facts_append_lines writes, and cuts it up in place. */
MUST_CHECK bool host_facts_parse_line(struct host_facts *facts, char *line, struct error *error);
void host_facts_append_lines(const struct host_facts *facts, struct buffer *out);

void host_facts_release(struct host_facts *facts);

#endif
