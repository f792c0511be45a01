/*
 * The places that a finding's accesses touch, and the code that touches each.
 *
 * Like all that describes a finding, these allocate in a document and follow its rule: when memory
 * runs out they mark it as failed and return an empty result.
 */
#ifndef REPORTER_HUNT_FIELDS_H
#define REPORTER_HUNT_FIELDS_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct use_counts {
    uint64_t reads;
    uint64_t writes;
    uint64_t contention; /* contended loads, or stalls */
};

/* One source line's use of a field, by one chain of callers. It is the program's own, if known. */
struct code_use {
    const char *function; /* or "binary+0xADDRESS"; NULL for the lesser sites, added up */
    const char *dso;
    const char *source; /* "file.c:12", or NULL */
    row_id callers;     /* in TABLE_FRAMES */
    const char *chain;  /* as in origin_row, of its busiest access; or NULL */
    struct use_counts counts;
};

/* A thread's name, and its samples in the instances that were judged to be shared. */
struct thread_use {
    const char *name;
    uint64_t samples;
    uint64_t writes;
};

struct field_use {
    const char *holder; /* the variable or type that `offset` is in; NULL: the line or file */
    const char *name;   /* NULL unless debug information names it */
    const char *label;  /* for people: the name, with what it takes to tell it from the others */
    uint64_t offset;
    uint64_t line_offset; /* the least at which it was seen */
    uint64_t bytes;       /* of the widest access; 0 if unknown */
    enum naming naming;
    const struct member_row *member; /* what is declared there, or NULL */
    uint64_t most_threads;           /* the most at one site in one instance: a lower bound */
    struct use_counts counts;
    const struct code_use *code; /* busiest first */
    size_t code_count;
    const struct thread_use *threads; /* busiest first */
    size_t thread_count;
};

struct field_uses {
    struct field_use *items; /* by holder and offset */
    size_t count;
};

/* The fields accessed in some of a finding's lines. */
struct field_uses fields_of(struct document *document, const struct findings *findings,
                            const struct finding *finding, const struct finding_line *lines,
                            size_t line_count);

/* At most so many of them, still in their order. The document owns the result. */
struct field_uses fields_busiest(struct document *document, struct field_uses fields, size_t most);

/* The distinct functions that read, or that write, a field: busiest first, as a list. */
struct value field_use_functions(struct document *document, const struct field_use *field,
                                 bool writers);

static inline bool field_use_is_written(const struct field_use *field)
{
    return field->counts.writes > 0;
}

/* The busiest function that writes it, or NULL. */
const char *field_use_main_writer(const struct field_use *field);

/* "file.c:12" where its member is declared, or NULL. */
const char *field_use_declaration(struct document *document, const struct profile *profile,
                                  const struct field_use *field);

/* What to call the member `path` of `holder`: "slots[3].hits", or "hits" if that is enough. */
const char *fields_member_label(struct document *document, const struct finding *finding,
                                const char *holder, const char *path, bool with_holder);

/* Orders counts with the busiest first: by contention, then writes, then reads. */
int use_counts_compare(const struct use_counts *a, const struct use_counts *b);

#endif
