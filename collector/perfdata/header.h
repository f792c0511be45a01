/* The header of a perf.data file, and the attrs and feature sections that it points to. */
#ifndef COLLECTOR_PERFDATA_HEADER_H
#define COLLECTOR_PERFDATA_HEADER_H

#include "collector/perfdata/contents.h"

bool header_has_magic(const uint8_t first[MAGIC_BYTES]);

/* Reads them from the main part, and says where in it the records lie. */
MUST_CHECK bool header_read(struct recording *recording, struct file_extent *records,
                            struct error *error);

#endif
