/*
 * Where an image's types come from: its DWARF, the kernel's BTF, or layouts captured from a JVM.
 *
 * A provider answers the questions of types.h that depend on the source. It makes its types with
 * data_type_keep, so that fields, holders and layouts work on them all alike. Each function is
 * called with the image's index locked, and sets the index's `failed` when memory runs out.
 */
#ifndef COLLECTOR_TYPES_PROVIDER_H
#define COLLECTOR_TYPES_PROVIDER_H

#include "collector/types/data_type.h"

/* What a function's pointers point to. NULL for anything else, and where it is not known. */
struct prototype {
    const struct data_type *arguments[REGISTER_COUNT]; /* by register */
    const struct data_type *result;
};

/* All but the first two may be NULL, where the source cannot tell. */
struct type_provider {
    bool (*serves)(struct image *image);
    struct typed_place (*place_of_instruction)(struct dwarf_index *info, uint64_t code_address);
    struct typed_place (*place_of_data)(struct dwarf_index *info, uint64_t data_address);
    struct typed_place (*place_of_argument)(struct dwarf_index *info, uint64_t call_address,
                                            const struct argument_use *use);
    struct typed_place (*place_for_caller)(struct dwarf_index *info, uint64_t code_address,
                                           const char *caller);

    /* For tracing where there is no DWARF. */
    struct typed_place (*place_of_per_cpu)(struct dwarf_index *info, uint64_t address,
                                           bool in_image);
    const struct data_type *(*pointed_to)(const struct data_type *pointer);
    bool (*prototype_at)(struct dwarf_index *info, uint64_t entry, struct prototype *prototype);
};

#endif
