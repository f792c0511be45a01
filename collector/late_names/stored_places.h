/* Looks up the places of one stored line in the files that are at hand now. */
#ifndef COLLECTOR_LATE_NAMES_STORED_PLACES_H
#define COLLECTOR_LATE_NAMES_STORED_PLACES_H

#include "collector/late_names/renaming.h"
#include "collector/sharing/call_path.h"

/* How the files at hand compare with those that the collector had. */
struct file_balance {
    bool gains;
    bool lacks; /* the code or the DWARF is still missing */
};

/* Starts with `renaming` alone. What it gives is in the renaming's scratch. */
struct stored_places {
    struct renaming *renaming;
    struct file_balance own; /* of the binaries that are not the library's */
    struct file_balance library;
    bool loses; /* a file that gave names then is missing now */
};

/* Gives no object unless the byte at `offset` in the line is static data. */
MUST_CHECK bool stored_places_find_data(struct stored_places *places, const struct place_row *place,
                                        const struct line_row *old, uint64_t offset,
                                        struct location *data, struct error *error);

/* Gives NULL for a place with no object. */
MUST_CHECK bool stored_places_find_object(struct stored_places *places,
                                          const struct place_row *place,
                                          const struct mapped_object **object, struct error *error);

/* Gives an empty path for a lesser site. */
MUST_CHECK bool stored_places_find_path(struct stored_places *places,
                                        const struct line_site_row *site, struct call_path *path,
                                        struct error *error);

/* Whether the line should be named anew from these places. */
bool stored_places_are_better(const struct stored_places *places);

#endif
