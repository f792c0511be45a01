#include "common/language/language.h"

#include <string.h>

#include "common/language/library.h"
#include "common/util/text.h"

#define C_PHRASES(keyword, allocator)                                                   \
    {                                                                                   \
        .separate_fields = "put " keyword "($B) on $N",                                 \
        .separate_objects = "put " keyword "($B) on the first field of $N",             \
        .separate_elements =                                                            \
            "make the element a struct of your own, with " keyword "($B) on its field", \
        .separate_variables = "declare each with " keyword "($B)",                      \
        .allocate = "allocate it with " allocator ": malloc aligns to 16 bytes only",   \
        .copy_per_thread = "Keep a copy per thread",                                    \
    }

static const struct language languages[LANGUAGE_COUNT] = {
    [LANGUAGE_UNKNOWN] =
        {
            .name = "unknown",
            .library = library_of_cxx,
            .names_struct = true,
            .casts_to_first_member = true,
            .phrases = C_PHRASES("alignas", "aligned_alloc($B, ...) or C++17 new"),
        },
    [LANGUAGE_C] =
        {
            .name = "C",
            .library = library_of_c,
            .suffixes = {".c"},
            .names_struct = true,
            .syntax = LANGUAGE_SYNTAX_C,
            .align_keyword = "_Alignas",
            .casts_to_first_member = true,
            .phrases = C_PHRASES("_Alignas", "aligned_alloc($B, ...)"),
        },
    [LANGUAGE_CXX] =
        {
            .name = "C++",
            .library = library_of_cxx,
            .suffixes = {".cc", ".cpp", ".cxx", ".C", ".hpp", ".hh"},
            .names_struct = true,
            .syntax = LANGUAGE_SYNTAX_C,
            .align_keyword = "alignas",
            .phrases = C_PHRASES("alignas", "C++17 new or aligned_alloc($B, ...)"),
        },
    [LANGUAGE_GO] =
        {
            .name = "Go",
            .points_to_one = true,
            .library = library_of_go,
            .suffixes = {".go"},
            .spacing = LANGUAGE_PADS_LINES,
            .syntax = LANGUAGE_SYNTAX_GO,
            .reads_first_byte = true,
            .phrases =
                {
                    .separate_fields = "put a field `_ [$B]byte` before $N",
                    .separate_objects = "end $N with a field `_ [$B]byte`",
                    .separate_elements =
                        "make the element a struct of your own that ends with `_ [$B]byte`",
                    .separate_variables =
                        "make them fields of one struct, with `_ [$B]byte` around each",
                    .copy_per_thread = "Keep a copy per goroutine",
                },
        },
    [LANGUAGE_RUST] =
        {
            .name = "Rust",
            .points_to_one = true,
            .library = library_of_rust,
            .suffixes = {".rs"},
            .spacing = LANGUAGE_ALIGNS,
            .syntax = LANGUAGE_SYNTAX_RUST,
            .reorders_fields = true,
            .phrases =
                {
                    .separate_fields = "make the struct #[repr(C)], and put before $N an empty "
                                       "array of a type with #[repr(align($B))]",
                    .separate_objects = "put #[repr(align($B))] on $N",
                    .separate_elements =
                        "wrap the element in a type of your own with #[repr(align($B))]",
                    .separate_variables = "wrap each in a type of your own with #[repr(align($B))]",
                    .copy_per_thread = "Keep a copy per thread",
                },
        },
    [LANGUAGE_JAVA] =
        {
            .name = "Java",
            .library = library_of_java,
            .suffixes = {".java", ".kt", ".scala"},
            .spacing = LANGUAGE_ASKS_RUNTIME,
            .phrases =
                {
                    .separate_fields =
                        "put @jdk.internal.vm.annotation.Contended on $N, and run with "
                        "-XX:-RestrictContended",
                    .separate_objects =
                        "put @jdk.internal.vm.annotation.Contended on $N, and run with "
                        "-XX:-RestrictContended",
                    .separate_elements =
                        "use only elements that are $B bytes apart, or count in a LongAdder",
                    .separate_variables =
                        "make them fields with @jdk.internal.vm.annotation.Contended, and "
                        "run with -XX:-RestrictContended",
                    .copy_per_thread = "Count in a LongAdder, or keep a copy per thread",
                },
        },
    [LANGUAGE_KERNEL] =
        {
            .name = "kernel",
            .library = library_of_kernel,
            .names_struct = true,
            .spacing = LANGUAGE_ALIGNS,
            .phrases =
                {
                    .separate_fields = "put ____cacheline_aligned_in_smp on $N",
                    .separate_objects = "put ____cacheline_aligned_in_smp on $N",
                    .separate_elements = "make it per-CPU data, or make the element a struct with "
                                         "____cacheline_aligned_in_smp",
                    .separate_variables =
                        "declare the written ones __cacheline_aligned_in_smp, and the "
                        "others __read_mostly",
                    .allocate = "allocate it from a cache with SLAB_HWCACHE_ALIGN",
                    .copy_per_thread = "Use per-CPU data or a percpu_counter",
                },
        },
};

const struct language *language_of(uint64_t id)
{
    return &languages[id < LANGUAGE_COUNT ? id : LANGUAGE_UNKNOWN];
}

enum language_id language_of_source(const char *source)
{
    const char *suffix = strrchr(text_base_name(source), '.');
    size_t length = suffix ? strcspn(suffix, ":") : 0;

    for (enum language_id id = 0; suffix && id < LANGUAGE_COUNT; id++) {
        const char *const *known = languages[id].suffixes;

        for (size_t i = 0; i < LANGUAGE_LIST_LIMIT && known[i]; i++) {
            if (strlen(known[i]) == length && text_starts_with(suffix, known[i])) {
                return id;
            }
        }
    }
    return LANGUAGE_UNKNOWN;
}

const char *language_bare_type_name(const char *name)
{
    static const char *const keywords[] = {"struct ", "class ", "union "};

    for (size_t i = 0; i < LENGTH_OF(keywords); i++) {
        if (text_starts_with(name, keywords[i])) {
            return name + strlen(keywords[i]);
        }
    }
    return name;
}
