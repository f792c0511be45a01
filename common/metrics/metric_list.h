/* What -M means: names of metrics and groups, TopdownL1 to TopdownL6, contention and all. */
#ifndef COMMON_METRICS_METRIC_LIST_H
#define COMMON_METRICS_METRIC_LIST_H

#include "common/metrics/catalog.h"

enum metric_choice {
    METRIC_NOT_CHOSEN,
    METRIC_IN_CHOSEN_SET,
    METRIC_CHOSEN_BY_NAME,
};

/* Splits the comma-separated lists into `names`, whose text goes into the arena. */
MUST_CHECK bool metric_list_split(const string_list *lists, struct arena *text, string_list *names,
                                  struct error *error);

/*
 * Raises choices[i] for each metric that the name covers, whatever its case and with or without
 * perf's "tma_". False if it covers none.
 */
bool metric_list_choose(const struct catalog *catalog, const char *name,
                        enum metric_choice *choices);

/* Says that the catalog has no such metric, with those of similar names. Returns false. */
bool metric_list_refuse(const struct catalog *catalog, const char *name, struct error *error);

#endif
