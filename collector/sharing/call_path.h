/*
 * The way from an access out to the program's own code: the functions that it was made in, the
 * first of them that is not the library's, and the object that they were handed.
 */
#ifndef COLLECTOR_SHARING_CALL_PATH_H
#define COLLECTOR_SHARING_CALL_PATH_H

#include "collector/collect/code.h"
#include "collector/collect/stacks.h"

enum {
    PATH_FRAME_LIMIT = CALLER_LIMIT + 1
};

/* One function, as it is in the binary. */
struct path_step {
    struct location location; /* of the access, or of the call or jump to the step before */
    const struct inline_chain *chain;
    enum library_role role;
    bool passes_arguments; /* the step before got its argument registers as they are here */
    /* A stored step can do without its image: it then has these two, and the symbol's name. */
    bool was_found;
    struct argument_use use; /* not known unless it was stored */
};

/* In the arena that it was found with. */
struct call_path {
    struct path_step *steps; /* the first makes the access */
    size_t count;
    const struct path_step *own; /* the first with code of the program's own, or NULL */
};

/* The step at a location, by itself. */
MUST_CHECK bool path_step_at(struct type_cache *types, struct location location,
                             struct path_step *step, struct error *error);

/* `frames` are the access and its callers: from 1 to PATH_FRAME_LIMIT. */
MUST_CHECK bool call_path_link(struct type_cache *types, const struct path_step *frames,
                               size_t count, struct arena *arena, struct call_path *path,
                               struct error *error);

bool path_step_is_in_library_binary(const struct path_step *step);

/* As types_argument_use. */
MUST_CHECK bool path_step_argument_use(struct type_cache *types, const struct path_step *step,
                                       uint8_t operand, struct argument_use *use,
                                       struct error *error);

/* The position in its chain of the innermost frame that is the program's own; else the count. */
size_t path_step_own_frame(const struct path_step *step);

/* The name of a frame of its chain, or of the whole function if there is no such frame; or NULL. */
const char *path_step_function(const struct path_step *step, size_t frame);

/* The outermost function in it that is the program's own, or NULL if that has no name. */
const char *path_step_own_function(const struct path_step *step);

/* What an access is part of, and which step's code says so. */
struct path_object {
    struct typed_place place;
    const struct path_step *step;
};

/*
 * Goes out through the callers until one of them knows the memory by a type of the program's own.
 * Failing that, gives the largest of the library's types or a scalar one, or none.
 */
MUST_CHECK bool call_path_find_object(struct type_cache *types, const struct call_path *path,
                                      struct path_object *object, struct error *error);

#endif
