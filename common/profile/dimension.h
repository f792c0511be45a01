/* The optional parts of a hist's key; see --keep. */
#ifndef COMMON_PROFILE_DIMENSION_H
#define COMMON_PROFILE_DIMENSION_H

#include "common/util/basics.h"
#include "common/util/error.h"

enum dimension {
    DIMENSION_HOST = 1 << 0, /* the recording, and so its host and labels */
    DIMENSION_PID = 1 << 1,
    DIMENSION_TID = 1 << 2,
    DIMENSION_CPU = 1 << 3,
    DIMENSION_SRCLINE = 1 << 4,
    DIMENSION_WEIGHT = 1 << 5,
    DIMENSION_DATA_ADDRESS = 1 << 6,
    DIMENSION_STACK = 1 << 7,
    DIMENSION_CODE_ADDRESS = 1 << 8,
    DIMENSION_PHYSICAL = 1 << 9,
    DIMENSION_TYPE = 1 << 10,
    DIMENSION_SERVICE = 1 << 11, /* of lines and types too; whatever is stored keeps it */
    DIMENSION_ALL = (1 << 12) - 1,
};

/* "host", "srcline", ... for one bit of `enum dimension`. */
const char *dimension_name(uint64_t dimension);

/* Parses a comma-separated list of those names, or "all". */
MUST_CHECK bool dimension_parse_list(const char *list, uint64_t *dimensions, struct error *error);

#endif
