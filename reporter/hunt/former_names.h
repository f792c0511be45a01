/* The ids that earlier releases gave a finding, which users still have in rules and links. */
#ifndef REPORTER_HUNT_FORMER_NAMES_H
#define REPORTER_HUNT_FORMER_NAMES_H

#include "reporter/hunt/findings.h"

/* Fills the `formers` of a finding that has its lines. */
MUST_CHECK bool former_names_find(struct findings *findings, struct finding *finding,
                                  struct error *error);

/* Sets `is_heir`, once the findings are ranked. */
MUST_CHECK bool former_names_choose_heirs(struct findings *findings, struct error *error);

#endif
