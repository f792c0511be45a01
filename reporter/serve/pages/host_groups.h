/*
 * A build, or "the rest", as hosts and a time. A profile's rows do not say which recording they are
 * from, so that is the only way to set such a group apart. The page's document owns the lists.
 */
#ifndef REPORTER_SERVE_PAGES_HOST_GROUPS_H
#define REPORTER_SERVE_PAGES_HOST_GROUPS_H

#include "reporter/serve/pages/page.h"

/*
 * Narrows the selection to the time, and the hosts that ran no other build of the program in it,
 * that have most recordings of the build. `parameter` gave the build-id, or its start.
 *
 * Unless it is NULL, `rest` becomes the hosts that ran only other builds in that time; if there are
 * none, all that did so before it, or else after it.
 */
MUST_CHECK bool host_groups_of_build(struct serve_page *page, const char *parameter,
                                     struct selection *selection, struct selection *rest,
                                     struct error *error);

/* The hosts of the group's time and services that have no recording in the group. */
MUST_CHECK bool host_groups_rest(struct serve_page *page, const struct selection *group,
                                 struct selection *rest, struct error *error);

#endif
