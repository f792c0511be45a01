/*
 * Takes back the changes that something else can explain: the cost went out of sight, or to another
 * name, or the recordings vary as much among themselves.
 */
#ifndef REPORTER_DIFF_DOUBTS_H
#define REPORTER_DIFF_DOUBTS_H

#include "reporter/diff/changes.h"

/* Every change must have its kind. `threshold` is that of noise_threshold. */
void doubts_apply(struct changes *changes, double threshold);

#endif
