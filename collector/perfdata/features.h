/* Feature sections: what a recording says about its machine and its events. */
#ifndef COLLECTOR_PERFDATA_FEATURES_H
#define COLLECTOR_PERFDATA_FEATURES_H

#include "collector/perfdata/contents.h"

bool feature_is_used(uint64_t feature);

/* An empty or unknown feature is passed over; a malformed one is noted as damage at `place`. */
MUST_CHECK bool feature_read(struct recording *recording, uint64_t feature, struct cursor payload,
                             struct file_extent place, struct error *error);

/*
 * One entry of the table of build-ids, after its record header; a pipe has them as records. Sets
 * the cursor's overrun if it is malformed. False when memory runs out.
 */
MUST_CHECK bool feature_read_build_id(struct recording *recording, uint16_t misc,
                                      struct cursor *body);

#endif
