/*
 * Decides which stored profiles to merge, so that each recording counts once.
 *
 * A profile whose recordings are all in others is skipped. Two that overlap in part cannot be
 * separated, and two that hold one recording with different content conflict unless --replace lets
 * the later one win. A stored profile also stands in for its raw recording, if both are given.
 */
#ifndef COLLECTOR_SOURCES_DISTINCT_H
#define COLLECTOR_SOURCES_DISTINCT_H

#include "collector/sources/source_job.h"

/* Marks sources as skipped, claims the others' recordings, and sets `is_single`. */
MUST_CHECK bool distinct_choose_sources(struct source_job *job, struct error *error);

#endif
