/* The GNU build-id of an object file. */
#ifndef COMMON_UTIL_BUILD_ID_H
#define COMMON_UTIL_BUILD_ID_H

#include <stdint.h>

enum {
    BUILD_ID_BYTES = 20
};

struct build_id {
    uint8_t size; /* 0: unknown */
    uint8_t bytes[BUILD_ID_BYTES];
};

struct build_id_text {
    char text[2 * BUILD_ID_BYTES + 1];
};

/* Lower-case hex; empty if unknown. */
static inline struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text result = {""};
    char *digit = result.text;

    for (unsigned i = 0; i < id->size && i < BUILD_ID_BYTES; i++) {
        *digit++ = "0123456789abcdef"[id->bytes[i] >> 4];
        *digit++ = "0123456789abcdef"[id->bytes[i] & 15];
    }
    return result;
}

#endif
