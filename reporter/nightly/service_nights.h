/* A folder of nights for each service, beside the fleet's, and an index of them. */
#ifndef REPORTER_NIGHTLY_SERVICE_NIGHTS_H
#define REPORTER_NIGHTLY_SERVICE_NIGHTS_H

#include "reporter/nightly/publish.h"

/*
 * Publishes each service's part of the fleet's night, one at a time. A service whose night is
 * refused or incomplete adds a gap to the fleet's, and one whose gate fails a line to `matches`.
 */
MUST_CHECK bool service_nights_publish(const struct night *fleet,
                                       const struct publish_options *options,
                                       struct archive *archive, struct gaps *matches,
                                       struct error *error);

#endif
