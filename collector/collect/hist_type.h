/* The type, offset and field of a sample, for the sort keys type and typeoff. */
#ifndef COLLECTOR_COLLECT_HIST_TYPE_H
#define COLLECTOR_COLLECT_HIST_TYPE_H

#include "collector/collect/worker.h"

/* Fills those three fields of `key`, or leaves them 0 if the type is unknown. */
MUST_CHECK bool hist_type_fill_key(struct worker *worker, const struct location *code,
                                   const struct location *data, struct hist_row *key,
                                   struct error *error);

#endif
