/* A finding's cost by build, by service and by host, as tables for people. */
#ifndef REPORTER_HUNT_BREAKDOWN_H
#define REPORTER_HUNT_BREAKDOWN_H

#include "reporter/hunt/finding_facts.h"

enum {
    BREAKDOWN_BUILD_DIGITS = 12 /* of a build-id, for people */
};

/* "3f2a9c01d4e7, /usr/bin/shop, first seen 2026-01-01" for a finding of one build; else NULL. */
const char *breakdown_sole_build(struct document *document, const struct finding_facts *facts);

/* Each of these adds nothing unless there are several. They list `limit`, and count the rest. */
void breakdown_add_builds(struct document *document, struct section *group,
                          const struct finding_facts *facts, size_t limit);
void breakdown_add_services(struct document *document, struct section *group,
                            const struct finding *finding, size_t limit);

/* Lists the facts' worst hosts and counts the rest, whose names a page has too. */
void breakdown_add_hosts(struct document *document, struct section *group,
                         const struct finding_facts *facts);

#endif
