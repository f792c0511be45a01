/* The last step of opening: fills in what callers see of a recording from what was found in it. */
#ifndef COLLECTOR_PERFDATA_DESCRIBE_H
#define COLLECTOR_PERFDATA_DESCRIBE_H

#include "collector/perfdata/contents.h"

/* Whether samples and side-band records carry times, so that those can put them in order. */
bool describe_has_times(const struct event_table *table);

/* False when memory runs out. */
MUST_CHECK bool describe_recording(struct recording *recording);

/* For a name such as "x86_64"; EM_NONE if it is unknown. */
uint16_t describe_elf_machine_of(const char *arch);

#endif
