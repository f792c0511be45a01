/* The index of the services' folders, and their names. */
#ifndef REPORTER_NIGHTLY_SERVICE_INDEX_H
#define REPORTER_NIGHTLY_SERVICE_INDEX_H

#include "reporter/nightly/night.h"

struct indexed_service {
    const char *name;
    const char *folder;
    const char *gate; /* NULL if there is none */
    bool is_blind;
    size_t hosts;
    size_t sharing; /* these three count unsuppressed findings */
    size_t new_count;
    size_t worse;
    double cores; /* that its sharing costs; 0 if unknown */
};

/* Starts zeroed. */
struct service_index {
    ARRAY_OF(struct indexed_service) services;
    struct arena text;
};

/*
 * Appends the path of a service's folder, from that of all services. It is the name, with %XX for
 * what a path or a folder of nights could not hold, and never leads outside.
 */
void service_index_append_folder(struct buffer *path, const char *name);

MUST_CHECK bool service_index_add(struct service_index *index, const char *name,
                                  const struct night *night, struct error *error);

/*
 * Lists those services, and links to the folders of any others. An index that is there stays,
 * unless the day `is_latest`.
 */
MUST_CHECK bool service_index_write(struct service_index *index, const char *folder,
                                    const char *day, bool is_latest, struct error *error);
void service_index_release(struct service_index *index);

#endif
