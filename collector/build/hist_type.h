/* The type, offset and field of a sample, for the sort keys type and typeoff. */
#ifndef COLLECTOR_BUILD_HIST_TYPE_H
#define COLLECTOR_BUILD_HIST_TYPE_H

#include "collector/build/worker.h"

/* Fills those three fields of `key`, or leaves them 0 if the type is unknown. */
MUST_CHECK bool hist_key_type(struct worker *worker, const struct location *code,
                              const struct location *data, struct hist_row *key,
                              struct error *error);

#endif
