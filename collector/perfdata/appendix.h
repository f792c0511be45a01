/*
 * What `hitmap record` keeps with a recording. The sections follow all that perf wrote, where perf
 * does not look, and each is itself followed by its size and a magic. Any of them may be absent.
 * They count in the recording's id, which is then the same for a hitmap that knows none of them.
 */
#ifndef COLLECTOR_PERFDATA_APPENDIX_H
#define COLLECTOR_PERFDATA_APPENDIX_H

#include "common/util/buffer.h"

struct recording;

/* In the order in which they must be written. An older hitmap looks only at the last. */
enum appendix_section {
    APPENDIX_SERVICES,
    APPENDIX_JVMS,
};

/* Appends all of it to a whole perf.data file, or leaves the file as it was. */
MUST_CHECK bool appendix_write(const char *path, enum appendix_section section,
                               const struct buffer *contents, struct error *error);

/* While a recording is opened: sets `info.jvm_snapshots` and `info.service_facts`. */
MUST_CHECK bool appendix_read(struct recording *recording, struct error *error);

#endif
