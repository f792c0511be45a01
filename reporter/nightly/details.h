/* Reads in full the few findings that a night describes, when its own are from an outline. */
#ifndef REPORTER_NIGHTLY_DETAILS_H
#define REPORTER_NIGHTLY_DETAILS_H

#include "reporter/nightly/night.h"

/* For a night that has looked back. Does nothing unless its profile is in parts. */
MUST_CHECK bool details_read_for_night(struct night *night, struct error *error);

#endif
