/*
 * What differs by language, as one table of descriptors. A new language is one entry in language.c.
 *
 * The kernel is a language of its own here: it is written in C, but spells its layouts differently.
 */
#ifndef COMMON_LANGUAGE_LANGUAGE_H
#define COMMON_LANGUAGE_LANGUAGE_H

#include "common/util/basics.h"

/* These numbers are stored in profiles. */
enum language_id {
    LANGUAGE_UNKNOWN, /* is advised like C, and never patched */
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_GO,
    LANGUAGE_RUST,
    LANGUAGE_JAVA,
    LANGUAGE_KERNEL,
    LANGUAGE_COUNT,
};

/* How two fields are kept on different lines. */
enum language_spacing {
    LANGUAGE_PADS_WORDS, /* as few as will do */
    LANGUAGE_PADS_LINES,
    LANGUAGE_ASKS_RUNTIME, /* planned like the one before, but the sizes will be the runtime's */
    LANGUAGE_ALIGNS,       /* the later one starts a line, and so does its type */
};

enum language_syntax {
    LANGUAGE_SYNTAX_NONE, /* no patch is written */
    LANGUAGE_SYNTAX_C,
    LANGUAGE_SYNTAX_GO,
    LANGUAGE_SYNTAX_RUST,
};

enum {
    LANGUAGE_LIST_LIMIT = 8
};

/* Advice. $B stands for the size of a cache line, and $N for the names that it is about. */
struct language_phrases {
    const char *separate_fields;   /* starts a new line at each of the fields */
    const char *separate_objects;  /* of a type, which lie side by side */
    const char *separate_elements; /* of an array of numbers, or of the library's objects */
    const char *separate_variables;
    const char *allocate; /* so that alignment holds on the heap; NULL if it does by itself */
    const char *copy_per_thread; /* for true sharing */
};

struct library_rule;

/* Lists end at the first NULL. */
struct language {
    const char *name;
    const char *suffixes[LANGUAGE_LIST_LIMIT]; /* of its source files */
    const struct library_rule *library;        /* see library.h; may be NULL */
    enum language_spacing spacing;
    enum language_syntax syntax;
    const char *align_keyword;  /* aligns a variable or a member, with no header; or NULL */
    bool points_to_one;         /* a plain pointer is never to the first of many objects */
    bool names_struct;          /* the keyword is part of a type's name */
    bool reads_first_byte;      /* of an object, to check the pointer */
    bool reorders_fields;       /* the compiler does, unless it is told not to */
    bool casts_to_first_member; /* so nothing may be put before it */
    struct language_phrases phrases;
};

/* An id from a newer hitmap gives the unknown language. */
const struct language *language_of(uint64_t id);

/* By its suffix. `source` is a path, which ":LINE" may follow. */
enum language_id language_of_source(const char *source);

/* A type's name without the "struct", "class" or "union" before it. */
const char *language_bare_type_name(const char *name);

#endif
