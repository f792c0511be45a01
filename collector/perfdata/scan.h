/*
 * The one pass over a recording's bytes that opening makes. It hashes them, hands side-band records
 * on, expands compressed ones into the scratch file, and checks the samples and cuts them into
 * chunks. A file's records end at the first one that makes no sense, which is noted as damage.
 */
#ifndef COLLECTOR_PERFDATA_SCAN_H
#define COLLECTOR_PERFDATA_SCAN_H

#include "collector/perfdata/trace_data.h"

/* `records` is where they lie in the main part; the parts of a directory hold nothing else. */
MUST_CHECK bool scan_recording(struct recording *recording, struct file_extent records,
                               struct trace_data *trace, struct error *error);

#endif
