/* Who makes an access, in the program's own terms: its function and line. */
#ifndef COLLECTOR_SHARING_ORIGINS_H
#define COLLECTOR_SHARING_ORIGINS_H

#include "collector/sharing/line_naming.h"

/* Adds a row for the site's part of `access`, unless its own function and line say it all. */
MUST_CHECK bool origins_add_code(const struct line_naming *naming, const struct call_path *path,
                                 const struct access_row *access, struct error *error);

#endif
