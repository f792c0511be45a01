/*
 * Loads the symbols of the binaries that a few samples from all over the recording fall in, side
 * by side. Left to the scan, every worker would meet the same binary first, and wait for it.
 */
#ifndef COLLECTOR_COLLECT_FIRST_BINARIES_H
#define COLLECTOR_COLLECT_FIRST_BINARIES_H

#include "collector/collect/worker.h"

/* `reader` is the first worker's. It is only a saving, and loads nothing that the scan would not.
 */
MUST_CHECK bool first_binaries_load(struct collection *collection, struct sample_reader *reader,
                                    struct error *error);

#endif
