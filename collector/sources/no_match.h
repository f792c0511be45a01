/* Why a selection takes nothing, and what would have matched. */
#ifndef COLLECTOR_SOURCES_NO_MATCH_H
#define COLLECTOR_SOURCES_NO_MATCH_H

#include "common/profile/selection.h"

/*
 * Sets the error from the recordings of the selected time, with their services. Always false. The
 * profile is finished, and has at least one.
 */
bool no_match_explain(const struct selection *selection, const struct profile *recordings,
                      struct error *error);

#endif
