#include "reporter/diff/doubts.h"

#include <math.h>

/* From this variance, all the old cost lay in a recording or two of several. */
#define VARIANCE_IF_RARE 0.5

/* So many stalls are enough for the timer to judge one line, or a pool of lines in a recording. */
#define AMPLE_STALLS_ON_LINE 24.0
#define AMPLE_STALLS_IN_POOL 1500.0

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

/* Whether so much more went unjudged on the cheaper side that half the difference may lie there. */
static bool may_be_unjudged(const struct changes *changes, const struct change *change,
                            enum side costlier)
{
    const struct finding *finding = change->of[costlier];
    double rise = unjudged_share(&changes->sides[side_other(costlier)]->coverage, finding) -
                  unjudged_share(&changes->sides[costlier]->coverage, finding);
    double lacking_part = 1 - fmin(change->comparison.ratio, 1 / change->comparison.ratio);
    /* Hardware goes unjudged only by whole processes, which take all of their cost along. */
    double share = 1;

    if (finding->evidence == EVIDENCE_INFERRED) {
        share = isnan(finding->worth.cpu_share) ? finding->share : finding->worth.cpu_share;
    }
    return 2 * rise >= share * lacking_part;
}

/* The timer reports nothing of a line with too few stalls, as in a shorter or sparser recording. */
static bool may_be_below_notice(const struct change *change, enum side costlier)
{
    const struct finding *finding = change->of[costlier];
    const struct timer_effort *own = &change->efforts[costlier];
    const struct timer_effort *other = &change->efforts[side_other(costlier)];

    if (finding->evidence != EVIDENCE_INFERRED || change->of[side_other(costlier)] ||
        !(2 * other->ticks_each < own->ticks_each)) {
        return false;
    }
    double expected = (double)finding->contention * other->ticks_each / own->ticks_each;
    return finding->conclusion.pooled
               ? expected < AMPLE_STALLS_IN_POOL * own->recordings
               : expected < AMPLE_STALLS_ON_LINE * (double)finding->instances;
}

/* Heap memory goes by its code where its type is not found, and that changes with the build. */
static bool may_be_renamed_to(const struct change *gone, const struct change *new)
{
    const struct finding *before = gone->of[SIDE_OLD];
    const struct finding *after = new->of[SIDE_NEW];

    if (min_u64(before->kind, after->kind) < LINE_TYPE ||
        max_u64(before->kind, after->kind) < LINE_FUNCTION ||
        finding_id_program_key(before->dso) != finding_id_program_key(after->dso)) {
        return false;
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        double lost = gone->cost_per_second[SIDE_OLD][sampler];

        if (lost > 0 && 2 * new->cost_per_second[SIDE_NEW][sampler] >= lost) {
            return true;
        }
    }
    return false;
}

static bool may_be_renamed(const struct changes *changes, const struct change *gone)
{
    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *other = &changes->list.items[i];

        if (!other->of[SIDE_OLD] && may_be_renamed_to(gone, other)) {
            return true;
        }
    }
    return false;
}

static enum change_reason find_doubt(const struct changes *changes, const struct change *change,
                                     double threshold)
{
    double log_ratio = log(change->comparison.ratio);
    enum side costlier = log_ratio > 0 ? SIDE_NEW : SIDE_OLD;

    if (may_be_unjudged(changes, change, costlier)) {
        return REASON_NOT_JUDGED;
    }
    if (may_be_below_notice(change, costlier)) {
        return REASON_TOO_BRIEF;
    }
    if (change->kind == CHANGE_GONE && may_be_renamed(changes, change)) {
        return REASON_OTHER_NAMES;
    }
    if (change->kind == CHANGE_GONE && change->variance >= VARIANCE_IF_RARE) {
        return REASON_TOO_RARE;
    }
    return log_ratio * log_ratio < threshold * change->variance ? REASON_WITHIN_SPREAD
                                                                : REASON_NONE;
}

void doubts_apply(struct changes *changes, double threshold)
{
    for (size_t i = 0; i < changes->list.count; i++) {
        struct change *change = &changes->list.items[i];

        if (change->kind >= CHANGE_UNKNOWN) {
            continue;
        }
        change->reason = find_doubt(changes, change, threshold);
        if (change->reason != REASON_NONE) {
            change->kind = change->reason == REASON_WITHIN_SPREAD ? CHANGE_SAME : CHANGE_UNKNOWN;
        }
    }
}
