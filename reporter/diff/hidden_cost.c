#include "reporter/diff/hidden_cost.h"

#include <math.h>

/* The unjudged part of the finding's services. A side that lacks them gives that of all it has. */
static double unjudged_share(const struct coverage *coverage, const struct finding *finding)
{
    double samples = 0;
    double unjudged = 0;

    for (size_t i = 0; i < finding->worth.service_count; i++) {
        const struct covered_service *service =
            services_find(coverage, finding->worth.services[i], finding->evidence);

        if (service) {
            samples += (double)service->samples;
            unjudged += (double)service->unjudged_samples;
        }
    }
    if (samples > 0) {
        return unjudged / samples;
    }
    return finding->evidence == EVIDENCE_INFERRED ? coverage->unjudged.share
                                                  : coverage->unjudged.serial_share;
}

bool hidden_cost_explains(const struct findings *const sides[SIDE_COUNT], enum side costlier,
                          const struct finding *finding, double lacking_part)
{
    enum side cheaper = costlier == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
    double rise = unjudged_share(&sides[cheaper]->coverage, finding) -
                  unjudged_share(&sides[costlier]->coverage, finding);
    /* Hardware goes unjudged only by whole processes, which take all of their cost along. */
    double share = 1;

    if (finding->evidence == EVIDENCE_INFERRED) {
        share = isnan(finding->worth.cpu_share) ? finding->share : finding->worth.cpu_share;
    }
    return 2 * rise >= share * lacking_part;
}
