/* What the names in perf stat's output say about how their counts add up. */
#ifndef COLLECTOR_METRICS_STAT_NAMES_H
#define COLLECTOR_METRICS_STAT_NAMES_H

#include "collector/metrics/stat_line.h"
#include "common/util/array.h"

/* Takes the box out of "name [uncore_cha_3]" or "uncore_cha_3/name/"; it is empty if there is none.
 */
void stat_name_take_box(char *name, char box[STAT_NAME_LIMIT]);

/* Whether it is one of perf's own clocks, such as duration_time. */
bool stat_name_is_tool(const char *name);

/* Refuses cgroups of which one lies within another. Sorts the list. */
MUST_CHECK bool stat_name_check_cgroups_apart(string_list *cgroups, struct error *error);

#endif
