/*
 * How the resolver gets symbols from the cache. Each file is read once, however many recordings
 * and threads ask for it. Results are borrowed from the cache, and calls fail only when memory
 * runs out.
 */
#ifndef COLLECTOR_SYMBOLS_SYMBOL_CACHE_H
#define COLLECTOR_SYMBOLS_SYMBOL_CACHE_H

#include "collector/symbols/symbol_lists.h"

struct cached_symbols {
    struct image *image;
    struct kallsyms *kallsyms; /* instead of the image, for SYMBOLS_KALLSYMS */
    const char *problem;       /* why there is neither, or why they are of no use */
};

enum symbol_source {
    SYMBOLS_KALLSYMS,
    SYMBOLS_JIT_MAP,
    SYMBOLS_ONE_NAME, /* no file: the name covers every address */
};

/* Makes `cache` use the lists that `other` keeps of the files in folders. `other` must outlive it.
 */
void symbol_cache_share_folders(struct symbol_cache *cache, struct symbol_cache *other);

const struct search_places *symbol_cache_places(const struct symbol_cache *cache);

MUST_CHECK bool symbol_cache_find_binary(struct symbol_cache *cache,
                                         const struct wanted_binary *wanted,
                                         struct cached_symbols *found, struct error *error);

MUST_CHECK bool symbol_cache_read(struct symbol_cache *cache, enum symbol_source source,
                                  const char *name, uint16_t elf_machine,
                                  struct cached_symbols *found, struct error *error);

/* An image with the symbols of `listed`, from a kallsyms, that finds its own code and types. */
MUST_CHECK bool symbol_cache_complete_listed(struct symbol_cache *cache, const struct image *listed,
                                             const struct kernel_sources *sources,
                                             struct image **image, struct error *error);

/* `snapshot` is compressed. `listed` is the process's JIT map from this cache, or NULL. */
MUST_CHECK bool symbol_cache_read_jvm(struct symbol_cache *cache, struct cursor snapshot,
                                      const struct image *listed, uint16_t elf_machine,
                                      struct cached_symbols *found, struct error *error);

#endif
