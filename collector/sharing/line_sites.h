/*
 * Keeps what debug files could later make of an instance whose binaries lack them.
 *
 * Instances that those files may name differently must not be added up, yet a row for each would
 * follow the samples. So a line's variant stands for the few sites that tell most: those at its two
 * ends, among the busy sites and among all. Other types have other code there, and another
 * alignment moves it. Static data needs only its address.
 */
#ifndef COLLECTOR_SHARING_LINE_SITES_H
#define COLLECTOR_SHARING_LINE_SITES_H

#include "collector/sharing/instance.h"

/* For an identified instance: sets the line's `variant`, and the instance's `kept`. */
MUST_CHECK bool line_sites_prepare(struct instance *instance, struct line_row *line,
                                   struct error *error);

/* Adds the site with the values of its access, if the line has a variant. */
MUST_CHECK bool line_sites_add(const struct instance *instance, const struct naming_site *site,
                               const struct access_row *access, struct error *error);

#endif
