/*
 * Finds the files that belong to one binary: the binary itself, and whatever holds the symbols and
 * DWARF that were stripped from it. A file is taken only with proof that it belongs.
 */
#ifndef COLLECTOR_SYMBOLS_ELF_SEARCH_H
#define COLLECTOR_SYMBOLS_ELF_SEARCH_H

#include "collector/machine/machine.h"
#include "collector/symbols/elf_file.h"
#include "collector/symbols/image.h"
#include "collector/symbols/kernel_parts.h"
#include "collector/symbols/loose_files.h"

/* Profiles store these, and naming them later reads them. */
#define SYMBOL_PROBLEM_NOT_FOUND "not found"
#define SYMBOL_PROBLEM_STRIPPED "stripped, and no debug file was found"

/* Where to look. All borrowed. */
struct search_places {
    const struct symbol_options *options;
    string_list caches; /* build-id caches, in order */
    struct loose_files *loose;
    bool use_debuginfod;
};

/* What to look for. All borrowed. */
struct wanted_binary {
    const struct mapped_object *object;
    const char *os_release;
    bool recorded_here;         /* on a host of our name */
    bool kernel_is_running;     /* under the kernel that we run under */
    struct timespec written_at; /* of the recording's file; zero if unknown */
    const char *recording_path; /* NULL unless it is a file or a folder */
    loose_file_list beside;     /* the files with its build-id in the recording's folder */
    /* Its entry in RECORDING.files, and the link to its tree; or both NULL. */
    const char *kept_binary;
    const char *kept_root;
    const struct kernel_sources *kernel; /* NULL unless it is the kernel or a module */
};

/* Starts zeroed. The roles borrow from `owned`; each may be NULL, and several may be one file. */
struct elf_set {
    ARRAY_OF(struct elf_file *) owned;
    struct elf_file *runtime;      /* has the code, the real program headers and the PLT */
    struct elf_file *symbols;      /* has .symtab */
    struct elf_file *dwarf;        /* has .debug_info */
    struct elf_file *shared_dwarf; /* what dwz moved out of `dwarf` */
    const char *problem;           /* static; why nothing was found */
    const char *fetch_problem;     /* static; why debuginfod could not help, or NULL */
};

/* Fails only when memory runs out. Release the set either way. */
MUST_CHECK bool elf_search(const struct search_places *places, const struct wanted_binary *wanted,
                           struct elf_set *set, struct error *error);

/* Any of its files, the binary itself if that is there; NULL if nothing was found. */
struct elf_file *elf_set_main_file(const struct elf_set *set);

void elf_set_release(struct elf_set *set);

/* The entry of a build-id cache, ".build-id/xx/rest", for an id of at least one byte. */
struct cache_entry_name {
    char text[sizeof(".build-id//") + sizeof(struct build_id_text)];
};
struct cache_entry_name cache_entry_name(const struct build_id *id);

#endif
