/*
 * What a finding is worth: the CPU time that would be saved if its lines were not contended.
 * docs/hunt.md gives the reasoning and its limits.
 */
#ifndef REPORTER_HUNT_WORTH_H
#define REPORTER_HUNT_WORTH_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

/* Fills the `worth` of each of the findings. */
MUST_CHECK bool worth_estimate(struct findings *findings, struct error *error);

/* Whether it is known to be too little to fix. */
bool worth_is_negligible(const struct worth *worth);

/* "about 4.0%" or "at most 4.0%". NULL if unknown. */
const char *worth_share_words(struct document *document, const struct finding *finding);

/* "about 4.0% of the CPU time of shop, or 37.5 cores". NULL if unknown. */
const char *worth_words(struct document *document, const struct finding *finding);

#endif
