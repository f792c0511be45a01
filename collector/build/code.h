/* Code addresses: resolved once per worker, and turned into function, site and frame rows. */
#ifndef COLLECTOR_BUILD_CODE_H
#define COLLECTOR_BUILD_CODE_H

#include "collector/build/worker.h"

/* One instruction of one object, in whatever process. */
struct code {
    uint64_t object_and_mode;
    uint64_t relative_address;
    struct location location;
    uint64_t samples; /* counted by the scan */
    /* In the worker's profile; 0 until they are asked for. */
    row_id function;
    row_id site;
    row_id runtime_site; /* the last one that code_runtime_site made */
    uint64_t runtime_address;
    uint64_t has_source;
    string_id source;
};

struct code *code_resolve(struct worker *worker, const struct mapping *mapping, uint64_t address,
                          const uint64_t *key, struct error *error);

/* Borrowed until the worker's next lookup of code. NULL on failure. */
static inline struct code *code_in_mapping(struct worker *worker,
                                           const struct cached_mapping *cached, uint8_t mode,
                                           uint64_t address, struct error *error)
{
    uint64_t object = cached->mapping ? cached->mapping->object->index + UINT64_C(1) : 0;
    uint64_t key[] = {object << 8 | mode, address + cached->to_relative};
    struct code *code = row_set_find(&worker->codes, key);

    return code ? code : code_resolve(worker, cached->mapping, address, key, error);
}

static inline struct code *code_at(struct worker *worker, uint8_t mode, space_id space,
                                   uint64_t address, uint64_t time_ns, struct error *error)
{
    return code_in_mapping(worker, worker_mapping_in_mode(worker, mode, space, address, time_ns),
                           mode, address, error);
}

/* The symbol's name, or NULL. */
const char *location_symbol_name(const struct location *location);

/* The location's address in a form that is the same on every host: KASLR is taken out. */
uint64_t location_stable_address(const struct machine *machine, const struct location *location);

/* Each of these fills the field of `code` that it is named after. */
MUST_CHECK bool code_need_function(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_source(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_site(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_runtime_site(struct worker *worker, struct code *code, uint64_t address,
                                       struct error *error);

/* A site that says only which object the code is in. */
MUST_CHECK bool code_add_object_site(struct worker *worker, const struct code *code, row_id *site,
                                     struct error *error);

/* Adds the worker's binaries, with the samples that the scan counted in them. */
MUST_CHECK bool code_add_binaries(struct worker *worker, struct error *error);

#endif
