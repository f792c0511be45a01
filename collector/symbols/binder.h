/* Chooses the symbols for each object of one recording. Calls fail only when memory runs out. */
#ifndef COLLECTOR_SYMBOLS_BINDER_H
#define COLLECTOR_SYMBOLS_BINDER_H

#include "collector/perfdata/recording.h"
#include "collector/symbols/symbol_cache.h"

/* Borrows everything in it. */
struct binder {
    struct symbol_cache *cache;
    const struct recording_info *info;
    const struct mapping *kernel; /* NULL if none was recorded */
    struct wanted_binary wanted;  /* all but the object */
    bool has_our_release;
    bool has_folder; /* RECORDING.files */
};

struct binder binder_for(struct symbol_cache *cache, const struct recording *recording);

/* Borrowed from the cache. */
struct symbol_binding {
    struct image *image;      /* NULL: none */
    uint64_t slide;           /* for the kernel: a run-time address, minus the image's */
    struct build_id build_id; /* the recorded one, else that of the file that was found */
    const char *problem;
    /* For a module: its entry in a kallsyms that shows this very load of it, or both NULL. */
    const struct listed_module *listed;
    struct image *listed_image;
};

/* For anything but a module. */
MUST_CHECK bool binder_bind_object(const struct binder *binder, const struct mapped_object *object,
                                   struct symbol_binding *binding, struct error *error);

/* The kallsyms of the recorded kernel, which also lists its modules. */
struct kernel_list {
    const struct kallsyms *kallsyms; /* NULL: none */
    uint64_t slide;                  /* as in a binding, for its core */
    bool is_vouched_for;             /* the user named it, or it came with the recording */
    bool is_live;                    /* it is /proc/kallsyms */
    const char *problem;
};

MUST_CHECK bool binder_bind_kernel_list(const struct binder *binder, struct kernel_list *list,
                                        struct error *error);

/* For a kernel that is known only by its build-id: the kallsyms of it in a cache, or NULL. */
MUST_CHECK bool binder_find_cached_kernel(struct symbol_cache *cache,
                                          const struct mapped_object *kernel, uint16_t elf_machine,
                                          struct image **image, struct error *error);

/* `kernel` is the binding of the kernel itself; it is empty if none was recorded. */
MUST_CHECK bool binder_bind_module(const struct binder *binder, const struct symbol_binding *kernel,
                                   const struct kernel_list *list, const struct mapping *mapping,
                                   struct symbol_binding *binding, struct error *error);

#endif
