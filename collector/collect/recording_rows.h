/* The rows that describe a recording as a whole: itself, its labels, events and tallies. */
#ifndef COLLECTOR_COLLECT_RECORDING_ROWS_H
#define COLLECTOR_COLLECT_RECORDING_ROWS_H

#include "collector/collect/collection.h"

/* Why a sample of a memory event gives no evidence. */
#define UNUSABLE_NO_ADDRESS "no data address"
#define UNUSABLE_NO_OPERATION "not a load or store"

/* Adds the recording and its events with no values, so that rows can refer to them. */
MUST_CHECK bool recording_rows_add_keys(const struct recording_info *info, struct profile *profile,
                                        row_id *events, struct error *error);

/* Fills in what the headers say. Done for one of the profiles that will be merged. */
MUST_CHECK bool recording_rows_describe(const struct collection *collection,
                                        struct profile *profile, const row_id *events,
                                        struct error *error);

/* Does nothing for a count of 0. */
MUST_CHECK bool recording_rows_add_tally(struct profile *profile,
                                         const struct recording_tally *tally, struct error *error);

#endif
