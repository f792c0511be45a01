/* What each service loses to sharing: its parts of the findings that are not suppressed, added up.
 */
#ifndef REPORTER_SERVE_SERVICE_LOSSES_H
#define REPORTER_SERVE_SERVICE_LOSSES_H

#include "reporter/hunt/findings.h"

enum {
    SERVICE_LOSS_VERDICTS = VERDICT_MIXED + 1 /* those that are sharing */
};

struct service_loss {
    const char *name;                       /* borrowed from the profile */
    bool could_show;                        /* some recording of it has usable memory samples */
    bool is_measured;                       /* on some host, so that it has a share */
    bool is_unjudged;                       /* much of it could not be judged */
    size_t findings[SERVICE_LOSS_VERDICTS]; /* by the verdict in this service */
    double cores_by[SERVICE_LOSS_VERDICTS]; /* these three are NaN with no CPU time */
    double cores;
    double cpu_share;
    double share;                    /* of the measured contention of the whole selection */
    const struct finding *costliest; /* or NULL */
    double costliest_cores;
    double costliest_share;
};

typedef ARRAY_OF(struct service_loss) service_losses;

/* Lists every service of the profile, by cores and then by share. False when memory runs out. */
MUST_CHECK bool service_losses_list(const struct findings *findings, service_losses *losses);

/* The verdict in one of a finding's services, or else the finding's own. */
static inline enum verdict service_losses_verdict(const struct finding *finding, size_t service)
{
    const struct service_part *part = &finding->worth.parts[service];

    return part->is_judged ? part->verdict : finding->conclusion.verdict;
}

#endif
