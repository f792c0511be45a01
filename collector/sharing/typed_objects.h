/* The objects in a line of anonymous or shared memory, found by its instructions' types. */
#ifndef COLLECTOR_SHARING_TYPED_OBJECTS_H
#define COLLECTOR_SHARING_TYPED_OBJECTS_H

#include "collector/sharing/block_sums.h"

struct instance;

/* An object of a known type that lies in anonymous or shared memory. */
struct typed_object {
    const struct data_type *type;
    int64_t start;        /* from the start of the instance; may be before it */
    bool unknown_element; /* `start` is as if the access were to element 0 of an array in it */
    enum naming naming;
    const struct site_sum *site; /* whose instruction gave the type */
    const struct mapped_object *program;
};

enum {
    TYPED_OBJECT_LIMIT = 128
};

/* Fills the instance's `objects` from the instructions of the named sites. */
MUST_CHECK bool instance_find_objects(struct instance *instance, struct error *error);

/* The object that a site's instruction gave, or else the only one at its offset; or NULL. */
const struct typed_object *instance_object_of(const struct instance *instance,
                                              const struct site_sum *site);

#endif
