/* A place in a build, in a form that another host can look up once it has the files. */
#ifndef COLLECTOR_SYMBOLS_BUILD_PLACE_H
#define COLLECTOR_SYMBOLS_BUILD_PLACE_H

#include "collector/symbols/resolver.h"
#include "common/profile/naming_rows.h"

struct build_place {
    enum address_base base;
    uint64_t address;
};

/* The bits of enum binary_part that an image has. Accepts NULL. */
uint64_t build_place_parts_of(const struct image *image);

/* For a location in a file or in the kernel; of any other the base is unknown. */
struct build_place build_place_of(const struct machine *machine, const struct location *location);

/*
 * For data whose binary was not found, and which may be static all the same: gives that binary, or
 * NULL. `mapping` holds the address, or is NULL.
 */
const struct mapped_object *build_place_guess_data(const struct machine *machine, space_id space,
                                                   uint64_t time_ns, const struct mapping *mapping,
                                                   uint64_t address, struct build_place *place);

/* Gives its address in an image of that build. False if the image does not tell. */
bool build_place_find(const struct image *image, struct build_place place, bool is_code,
                      uint64_t *address);

#endif
