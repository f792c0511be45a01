/* What `hitmap cluster status` shows. */
#ifndef CLI_CLUSTER_STATUS_VIEW_H
#define CLI_CLUSTER_STATUS_VIEW_H

#include "common/cluster/survey.h"
#include "common/profile/profile.h"
#include "reporter/model/document.h"

/* All borrowed, and must outlive the document. */
struct cluster_status {
    const struct survey *survey; /* a reply is a Wire__Status, or empty after a mere ping */
    const struct missing_hosts *missing_hosts;
    const struct gaps *gaps;
    const struct profile *recordings; /* to list one by one; or NULL */
    uint64_t quiet_before_ns;
    bool lists_all_hosts; /* for people too */
};

void add_cluster_status(struct document *document, const struct cluster_status *status);

#endif
