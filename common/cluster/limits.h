/* The limits of a cluster, each far above real use. docs/operations.md lists them for operators. */
#ifndef COMMON_CLUSTER_LIMITS_H
#define COMMON_CLUSTER_LIMITS_H

#include "common/util/basics.h"

#define MIB (UINT64_C(1) << 20)
#define NS_PER_MS UINT64_C(1000000)

enum {
    SHARD_LIMIT = 256,
    SHARD_NUMBER_LIMIT = 1000000,
    KEY_LIMIT = 100000,
    KEY_NAME_LIMIT_BYTES = 100,
    VERSION_LIMIT_BYTES = 64,
    HOST_NAME_LIMIT_BYTES = 255,
    LABEL_LIMIT = 256, /* of one recording, or of one selection */
    LABELS_LIMIT_BYTES = 16384,
    HOST_PATTERN_LIMIT = 10000, /* and as many of services */
    LOCATION_LIMIT = 256,       /* in one call */
    LISTING_LIMIT = 4000000,    /* recordings that one shard gives one query */

    INLINE_BODY_BYTES = 8 << 10, /* a call's body up to this size is not pulled */
    CHUNK_BYTES = 256 << 10,
    FRAME_LIMIT_BYTES = CHUNK_BYTES + 1024,
};

#define CONFIG_LIMIT_BYTES (16 * MIB)
#define UPLOAD_LIMIT_BYTES (256 * MIB)
#define UPLOAD_MEMORY_LIMIT_BYTES (2048 * MIB) /* once it is decompressed and decoded */
#define MERGE_MEMORY_LIMIT_BYTES (8192 * MIB)  /* the rows of one shard's answer */
#define REPLY_LIMIT_BYTES (2000 * MIB)

#define DEFAULT_TIMEOUT_NS (20 * NS_PER_SECOND) /* how long the other side may stay silent */
#define CALL_LIFETIME_NS (900 * NS_PER_SECOND)  /* how long it may say that it is working */

#endif
