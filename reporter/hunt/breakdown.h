/* A finding's cost by build, by service and by host, as tables for people. */
#ifndef REPORTER_HUNT_BREAKDOWN_H
#define REPORTER_HUNT_BREAKDOWN_H

#include "reporter/hunt/finding_facts.h"

enum {
    BREAKDOWN_BUILD_DIGITS = 12 /* of a build-id, for people */
};

/* "3f2a9c01d4e7, /usr/bin/shop, first seen 2026-01-01" for a finding of one build; else NULL. */
const char *breakdown_sole_build(struct document *document, const struct finding_facts *facts);

/*
 * Each of these returns its table, whose rows are in the order of the facts. They list `limit`, and
 * count the rest.
 */
struct table *breakdown_add_builds(struct document *document, struct section *group,
                                   const struct finding_facts *facts, size_t limit);
struct table *breakdown_add_services(struct document *document, struct section *group,
                                     const struct finding *finding, size_t limit);

/* Lists the facts' worst hosts and counts the rest, whose names a page has too. */
struct table *breakdown_add_hosts(struct document *document, struct section *group,
                                  const struct finding_facts *facts);

#endif
