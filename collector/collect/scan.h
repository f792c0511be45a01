/* The first pass over a recording's samples. */
#ifndef COLLECTOR_COLLECT_SCAN_H
#define COLLECTOR_COLLECT_SCAN_H

#include "collector/collect/collection.h"

/* Adds totals, binaries and hists to the workers' profiles, and lists the contended blocks. */
MUST_CHECK bool scan_samples(struct collection *collection, struct error *error);

#endif
