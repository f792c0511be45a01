/*
 * What `hitmap record` keeps with a recording: the snapshots of its JVMs. They follow all that perf
 * wrote, where neither perf nor an older hitmap looks, and are themselves followed by their size
 * and a magic. They are no part of the recording's id.
 */
#ifndef COLLECTOR_PERFDATA_APPENDIX_H
#define COLLECTOR_PERFDATA_APPENDIX_H

#include "common/util/buffer.h"

struct recording;

/* Appends all of it to a whole perf.data file, or leaves the file as it was. */
MUST_CHECK bool appendix_write(const char *path, const struct buffer *contents,
                               struct error *error);

/* While a recording is opened: sets `info.jvm_snapshots` if it has them. */
MUST_CHECK bool appendix_read(struct recording *recording, struct error *error);

#endif
