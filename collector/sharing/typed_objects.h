/* The objects in a line of anonymous or shared memory, found by its instructions' types. */
#ifndef COLLECTOR_SHARING_TYPED_OBJECTS_H
#define COLLECTOR_SHARING_TYPED_OBJECTS_H

#include "collector/sharing/call_path.h"

struct instance;

/* An object of a known type that lies in anonymous or shared memory. */
struct typed_object {
    const struct data_type *type;
    int64_t start;         /* from the start of the instance; may be before it */
    bool unknown_element;  /* `start` is as if the access were to element 0 of an array in it */
    uint64_t index_stride; /* of that unknown index */
    enum naming naming;
    const struct site_sum *site; /* whose instruction gave the type */
    const struct mapped_object *program;
};

enum {
    TYPED_OBJECT_LIMIT = 128
};

/* What the steps that name an instance pass on. */
struct line_naming {
    struct call_path *paths;             /* of the named sites, by rank */
    const struct mapped_object *program; /* whose symbols or type name the line; else NULL */
    /* The key that its line had in format 2, if that was another. */
    bool was_renamed;
    struct former_line_row former;
};

enum object_rules {
    OBJECTS_OF_PROGRAM,
    OBJECTS_AS_IN_FORMAT_2, /* any struct that the instruction itself shows, the library's too */
};

/* Fills the instance's `objects` from its named sites, which have their paths. */
MUST_CHECK bool instance_find_objects(struct instance *instance, enum object_rules rules,
                                      struct error *error);

/* The object that a site's instruction gave, or else the only one at its offset; or NULL. */
const struct typed_object *instance_object_of(const struct instance *instance,
                                              const struct site_sum *site);

#endif
