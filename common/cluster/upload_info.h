/* What a cluster needs to know about the profile of one recording in order to route and file it. */
#ifndef COMMON_CLUSTER_UPLOAD_INFO_H
#define COMMON_CLUSTER_UPLOAD_INFO_H

#include "common/cluster/limits.h"
#include "common/profile/profile.h"
#include "common/profile/selection.h"
#include "common/util/buffer.h"

/* A recording's id, or its profile's digest. */
struct fingerprint {
    uint64_t high;
    uint64_t low;
};

struct fingerprint_text {
    char text[33];
};

int fingerprint_compare(struct fingerprint a, struct fingerprint b);
struct fingerprint_text fingerprint_format(struct fingerprint fingerprint);

/* Starts zeroed, and owns its text. */
struct upload_info {
    struct fingerprint id;
    struct fingerprint digest;
    uint64_t start_ns; /* 0 if undated */
    uint64_t dimensions;
    char host[HOST_NAME_LIMIT_BYTES + 1];
    struct buffer labels;  /* sorted; each K=V is followed by a NUL */
    struct buffer problem; /* why the host cannot sample; empty if it can */
};

enum upload_check {
    UPLOAD_CHECK_CHECKSUMS, /* quick, and finds any damage on disk */
    /* Also finds rows that no collector would write, and a profile that unpacks beyond its limit.
     * It passes over hists and pairs of lines of a usual size, which would take most of the time.
     */
    UPLOAD_CHECK_ON_ARRIVAL,
    UPLOAD_CHECK_ALL_ROWS,
};

/*
 * Reads a .hitmap file. One that no shard would take is ERROR_REFUSED, and one that needs a newer
 * hitmap ERROR_TOO_NEW. Release it in any case.
 */
MUST_CHECK bool upload_info_read(const void *bytes, size_t size, enum upload_check check,
                                 struct upload_info *info, struct error *error);
void upload_info_release(struct upload_info *info);
#define AUTO_UPLOAD_INFO CLEANUP(upload_info_release)

/* Whether the selection takes labels that are packed as above. */
bool upload_info_labels_selected(const struct selection *selection, const void *labels,
                                 size_t size);

#endif
