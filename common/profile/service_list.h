/* The services that some profiles have, and how much of each. */
#ifndef COMMON_PROFILE_SERVICE_LIST_H
#define COMMON_PROFILE_SERVICE_LIST_H

#include "common/profile/profile.h"
#include "common/util/array.h"

struct Hitmap__ListedService;

struct listed_service {
    const char *name; /* may be a joint key */
    uint64_t recordings;
    uint64_t samples;
    uint64_t part_bytes; /* 0 unless it is a part of a file */
};

/* Starts zeroed, and owns the names. */
struct service_list {
    ARRAY_OF(struct listed_service) services;
    struct string_pool names; /* an id is an index plus one */
};

/* Finds the entry of that name, or makes an empty one. False when memory runs out. */
MUST_CHECK bool service_list_index(struct service_list *list, const char *name, size_t *index);

/* The same, and adds to it. */
MUST_CHECK bool service_list_add(struct service_list *list, struct listed_service more);

/* The same for each entry that any of the globs matches, or for all if there are none. */
MUST_CHECK bool service_list_add_list(struct service_list *list, const struct service_list *more,
                                      const string_list *globs);

/* Adds those of TABLE_SERVICES; to an empty list, in the order of their names. */
MUST_CHECK bool service_list_add_profile(struct service_list *list, const struct profile *profile);

/* The entries as messages in the arena, which borrow the names. NULL when memory runs out. */
struct Hitmap__ListedService **service_list_pack(const struct service_list *list,
                                                 struct arena *arena);

/* Adds such messages. False when memory runs out. */
MUST_CHECK bool service_list_unpack(struct service_list *list,
                                    struct Hitmap__ListedService *const *messages, size_t count);

/* The entry with this name, or NULL. */
const struct listed_service *service_list_find(const struct service_list *list, const char *name);

/*
 * Whether their rows are better not held at once. It goes by the samples alone, so that it is known
 * before anything is merged, and is the same however it was merged.
 */
bool service_list_is_large(const struct service_list *list);

/* The same by a stricter rule, for what many queries will each want one service of. */
bool service_list_is_worth_parting(const struct service_list *list);

void service_list_release(struct service_list *list);
#define AUTO_SERVICE_LIST CLEANUP(service_list_release)

#endif
