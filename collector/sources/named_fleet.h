/* A fleet whose rows get their names from debug files as they are read, a service at a time. */
#ifndef COLLECTOR_SOURCES_NAMED_FLEET_H
#define COLLECTOR_SOURCES_NAMED_FLEET_H

#include "collector/late_names/namer.h"
#include "common/profile/fleet.h"

/* The caller sets the first three, which are borrowed. */
struct named_fleet {
    const struct fleet *stored;
    const struct symbol_options *symbols;
    struct gaps *warnings;

    struct profile *binaries;
    struct namer *namer; /* NULL if there is nothing to name */
};

/* Looks at the binaries of these services, or of all. Release it even if this fails. */
MUST_CHECK bool named_fleet_start(struct named_fleet *named, const string_list *services,
                                  struct error *error);
void named_fleet_release(struct named_fleet *named);

/* For one that has a namer. It reads only SCOPE_RECORDINGS and SCOPE_PART, and adds up nothing. */
struct fleet named_fleet_as_fleet(struct named_fleet *named);

#endif
