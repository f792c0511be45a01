/* Code addresses: resolved once per worker, and turned into function, site and frame rows. */
#ifndef COLLECTOR_COLLECT_CODE_H
#define COLLECTOR_COLLECT_CODE_H

#include "collector/collect/worker.h"
#include "collector/unwind/unwind.h"
#include "common/language/library.h"

/* What is known of an instruction only once it is asked for. Ids are in the worker's profile. */
struct code_details {
    struct unwind_rule rule;
    const struct inline_chain *chain;
    const row_id *inlined; /* the functions inlined here, innermost first, and then 0 */
    row_id site;
    row_id runtime_site; /* the last one that code_need_runtime_site made */
    uint64_t runtime_address;
    string_id source;
    bool has_source;
};

/* One instruction of one object, in whatever process. Small, as every sample looks one up. */
struct code {
    uint64_t object_and_mode;
    uint64_t relative_address;
    /* Values */
    uint64_t samples;
    uint32_t function; /* 0 until it is asked for */
    uint8_t role;      /* see code_role */
    bool has_role;
    struct location location;
    struct code_details *details; /* NULL until one is asked for */
};

/* Borrowed until the worker's next lookup of code. NULL on failure. */
struct code *code_at(struct worker *worker, uint8_t mode, space_id space, uint64_t address,
                     uint64_t time_ns, struct error *error);

/* Looks up the code of each sample of a batch, and gives its index in `worker->codes`, and the
 * space of its thread. */
MUST_CHECK bool code_find_batch(struct worker *worker, const struct sample_batch *batch,
                                space_id *spaces, uint32_t *indexes, struct error *error);

/* The symbol's name, or NULL. */
const char *code_symbol_name(const struct location *location);

/* The location's address in a form that is the same on every host: KASLR is taken out, and so
 * is where a JVM put a method. `machine` may be NULL. */
uint64_t code_stable_address(const struct machine *machine, const struct location *location);

/* What its function is to the library, going by the names of that and of its binary. */
enum library_role code_role(struct code *code);
enum library_role code_role_at(const struct location *location);

MUST_CHECK bool code_chain_at(struct type_cache *types, const struct location *location,
                              const struct inline_chain **chain, struct error *error);

/* Makes the row, which has its object, that of the location's symbol. */
MUST_CHECK bool code_name_function(struct profile *profile, const struct location *location,
                                   struct function_row *function, struct error *error);

/* Adds "file.c:12". Leaves `*source` alone if that is not known. */
MUST_CHECK bool code_add_source(struct profile *profile, const struct location *location,
                                string_id *source, struct error *error);

/* Each of these fills the field of `code`, or of its details, that it is named after. */
MUST_CHECK bool code_need_rule(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_function(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_source(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_chain(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_inlined(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_site(struct worker *worker, struct code *code, struct error *error);
MUST_CHECK bool code_need_runtime_site(struct worker *worker, struct code *code, uint64_t address,
                                       struct error *error);

/* As its `function`, but kernel code with no symbol counts from the kernel's start. */
MUST_CHECK bool code_add_caller(struct worker *worker, struct code *code, row_id *function,
                                struct error *error);

/* A site that says only which object the code is in. */
MUST_CHECK bool code_add_object_site(struct worker *worker, const struct code *code, row_id *site,
                                     struct error *error);

/* The function named OTHER_FUNCTIONS. */
MUST_CHECK bool code_add_other_functions(struct worker *worker, row_id *function,
                                         struct error *error);

/* Adds the worker's binaries, with the samples that the scan counted in them. `ids` gets the row of
 * each, by its object's index. */
MUST_CHECK bool code_add_binaries(struct worker *worker, row_id *ids, struct error *error);

#endif
