/* --dsos: only the findings that lie in some binaries, or whose code does. */
#ifndef REPORTER_GATE_BINARIES_H
#define REPORTER_GATE_BINARIES_H

#include "reporter/hunt/findings.h"

/* Drops the other findings, and says so in the coverage. Shares stay those of the whole. */
MUST_CHECK bool binaries_keep_findings(const string_list *binaries, struct findings *findings,
                                       struct error *error);

/* Fails, with what there is, if none of them has a sample or a finding. `other` may be NULL. */
MUST_CHECK bool binaries_check_match(const string_list *binaries, const struct findings *findings,
                                     const struct findings *other, struct error *error);

#endif
