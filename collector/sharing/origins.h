/* Who makes an access, in the program's own terms: its function and line, and its threads. */
#ifndef COLLECTOR_SHARING_ORIGINS_H
#define COLLECTOR_SHARING_ORIGINS_H

#include "collector/sharing/instance.h"

/* Adds a row for the site's part of `access`, unless its own function and line say it all. */
MUST_CHECK bool origins_add_code(const struct instance *instance, const struct call_path *path,
                                 const struct access_row *access, struct error *error);

/* Adds the names of the site's threads, if the instance is shared. */
MUST_CHECK bool origins_add_threads(const struct instance *instance, const struct site_sum *site,
                                    const struct memory_operand *operand,
                                    const struct access_row *access, struct error *error);

#endif
