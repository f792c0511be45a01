/*
 * How much a finding's cost varies from one recording to the next, as load comes and goes. That is
 * noise too, and it shows only where a side has several recordings.
 *
 * There are two estimates: from the recordings of each host, and from the hosts themselves. Where
 * hosts are paired, a difference between them that both sides have is no noise.
 */
#ifndef REPORTER_DIFF_VARIATION_H
#define REPORTER_DIFF_VARIATION_H

#include "reporter/diff/observed_time.h"

/* One comparison of a diff. All borrowed. */
struct variation_subject {
    const struct findings *const *sides;
    const struct observed_time *observed;
    const struct finding *const *members[SIDE_COUNT]; /* what is compared as a whole */
    size_t member_count[SIDE_COUNT];
    uint64_t condition;
    bool paired;
};

/*
 * The variance of the logarithm of the ratio, which is the squared relative error. It is 0 where
 * nothing shows it. False when memory runs out.
 */
MUST_CHECK bool variation_estimate(const struct variation_subject *subject,
                                   const struct readings *readings, double *variance);

#endif
