/* What perf calls things that a recording leaves unnamed. */
#ifndef COLLECTOR_PERFDATA_NAMES_H
#define COLLECTOR_PERFDATA_NAMES_H

#include "collector/perfdata/events.h"
#include "common/util/buffer.h"

/* Appends a name made from the attr, such as "cycles:upp". */
void names_of_event(const struct event *event, struct buffer *name);

/* As in perf report --stats; "UNKNOWN" for a type that we do not know. */
const char *names_of_record_type(uint64_t type);

#endif
