/*
 * Turns the run-time addresses of one recording into places in object files.
 *
 * Binaries are looked for when an address first falls into them. Safe from many threads.
 * Pointers in a location are borrowed from the recording and the symbol cache.
 */
#ifndef COLLECTOR_SYMBOLS_RESOLVER_H
#define COLLECTOR_SYMBOLS_RESOLVER_H

#include "collector/perfdata/recording.h"
#include "collector/symbols/image.h"

struct resolver;

struct location {
    const struct mapped_object *object; /* NULL: nothing known is there */
    struct image *image;                /* NULL: the binary was not found, or there is none */
    const struct symbol *symbol;        /* NULL: none covers the address */
    uint64_t address;                   /* in the image; without one, the map-relative address */
};

struct resolution {
    struct location at;
    bool writable; /* data in an image: false for .rodata, text and RELRO */
    /* Run-time addresses in [same_from, same_until) get the same object, image and symbol. */
    uint64_t same_from;
    uint64_t same_until;
};

/* Borrows both; they must outlive it. */
MUST_CHECK bool resolver_new(struct symbol_cache *cache, const struct recording *recording,
                             struct resolver **resolver, struct error *error);
void resolver_free(struct resolver *resolver); /* accepts NULL */

/* For code in a JIT's map: the address to look up, since a JVM puts new code in place of old. */
uint64_t resolver_jit_address(const struct resolver *resolver, const struct mapping *mapping,
                              uint64_t address, uint64_t time_ns);

/* `mapping` is the one that holds the address, or NULL. Fails only when memory runs out. */
MUST_CHECK bool resolver_find_code(struct resolver *resolver, const struct mapping *mapping,
                                   uint64_t address, struct resolution *found, struct error *error);

/*
 * The same for data. Also finds .bss that lies in an anonymous map or in none, and kernel data
 * outside the recorded kernel map: `object` is then the program, not the map's.
 */
MUST_CHECK bool resolver_find_data(struct resolver *resolver, space_id space, uint64_t time_ns,
                                   const struct mapping *mapping, uint64_t address,
                                   struct resolution *found, struct error *error);

/* Does now what the first lookup in that map would do. */
MUST_CHECK bool resolver_load(struct resolver *resolver, const struct mapping *mapping,
                              struct error *error);

/* Whether a file, or the kernel, was found. */
MUST_CHECK bool resolver_has_image(struct resolver *resolver, const struct mapped_object *object,
                                   bool *has_image, struct error *error);

/*
 * Call it when the reading is done. True if a binary was written to meanwhile: discard what was
 * read, and begin again with a new resolver, which will not be given that image.
 */
bool resolver_withdraw_changed(struct resolver *resolver);

/* The recorded build-id; if there is none, that of the file to which an address was resolved. */
const struct build_id *resolver_build_id(struct resolver *resolver,
                                         const struct mapped_object *object);

/* The object's name; but JIT code, once resolved, goes by its program and not by its pid. */
const char *resolver_fleet_name(struct resolver *resolver, const struct mapped_object *object);

/* Why an object that was looked for has no symbols, such as "not found"; else NULL. */
const char *resolver_problem(struct resolver *resolver, const struct mapped_object *object);

#endif
