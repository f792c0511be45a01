/* The file of accepted findings. docs/hunt.md gives its format. */
#ifndef REPORTER_HUNT_SUPPRESSIONS_H
#define REPORTER_HUNT_SUPPRESSIONS_H

#include "reporter/hunt/findings.h"

enum {
    SUPPRESSIONS_LIMIT_BYTES = 1 << 20
};

struct suppression {
    const char *place;  /* "accepted.txt:3" */
    const char *reason; /* the place, and the line's comment if it has one */
    const char *id;     /* either this, */
    const char *object; /* or a glob, with an optional one for the binary */
    const char *dso;
    bool used;
};

/* Starts zeroed, and owns its strings. */
struct suppressions {
    ARRAY_OF(struct suppression) rules;
    struct arena text;
};

/* Both append to the rules. `name` is for messages. */
MUST_CHECK bool suppressions_parse(struct suppressions *suppressions, const char *name,
                                   const char *text, size_t size, struct error *error);
MUST_CHECK bool suppressions_load(struct suppressions *suppressions, const char *path,
                                  struct error *error);

/* Marks the findings that a rule accepts, and the rules that were used. The rules must outlive
 * the findings. */
void suppressions_apply(struct suppressions *suppressions, struct findings *findings);

void suppressions_release(struct suppressions *suppressions);

#endif
