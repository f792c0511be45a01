/* The objects in a line of anonymous or shared memory, found by its instructions' types. */
#ifndef COLLECTOR_SHARING_TYPED_OBJECTS_H
#define COLLECTOR_SHARING_TYPED_OBJECTS_H

#include "collector/sharing/call_path.h"

struct line_naming;
struct naming_site;

/* An object of a known type that lies in anonymous or shared memory. */
struct typed_object {
    const struct data_type *type;
    int64_t start;         /* from the start of the line; may be before it */
    bool unknown_element;  /* `start` is as if the access were to element 0 of an array in it */
    uint64_t index_stride; /* of that unknown index */
    enum naming naming;
    const struct naming_site *site; /* whose instruction gave the type */
    const struct mapped_object *program;
};

enum {
    TYPED_OBJECT_LIMIT = 128
};

enum object_rules {
    OBJECTS_OF_PROGRAM,
    OBJECTS_AS_IN_FORMAT_2, /* any struct that the instruction itself shows, the library's too */
};

/* Fills the line's `objects` from its named sites. */
MUST_CHECK bool typed_objects_find(struct line_naming *naming, enum object_rules rules,
                                   struct error *error);

/* The object that a site's instruction gave, or else the only one at its offset; or NULL. */
const struct typed_object *typed_objects_at(const struct line_naming *naming,
                                            const struct naming_site *site);

#endif
