/*
 * Turns a recording's Arm SPE data into samples, one per record, under two events that it adds:
 * `memory` for memory operations, as in perf, and `other-operations` for the rest. They go to the
 * scratch file, as chunks like any others.
 */
#ifndef COLLECTOR_PERFDATA_SPE_SAMPLES_H
#define COLLECTOR_PERFDATA_SPE_SAMPLES_H

#include "collector/perfdata/trace_data.h"

/* Needs the finished machine. Does nothing unless the trace data is SPE's, which it reorders. */
MUST_CHECK bool spe_add_samples(struct recording *recording, struct trace_data *trace,
                                struct error *error);

#endif
