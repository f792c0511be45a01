/* Private to the advice: the line at hand, and the phrases that all advice is made of. */
#ifndef REPORTER_HUNT_ADVISER_H
#define REPORTER_HUNT_ADVISER_H

#include "reporter/hunt/advice.h"

typedef ARRAY_OF(const struct field_use *) field_set;

struct adviser {
    struct document *document;
    const struct findings *findings;
    const struct finding *finding;
    const struct line_row *line;
    const struct language *language;
    uint64_t block_bytes;
    field_set notable; /* of the line at hand, by holder and offset */
    struct advice advice;
};

/* Appends a step to the advice. */
void adviser_say(struct adviser *adviser, const char *format, ...) PRINTF_LIKE(2);

/* Appends a field to a set, unless it has the label of the last one. */
void adviser_include(struct adviser *adviser, field_set *set, const struct field_use *field);

/* "NAME (file.c:12)", with the field's declaration if that is known. */
const char *adviser_locate(struct adviser *adviser, const struct field_use *field,
                           const char *name);

/* "a, b and c", or "a, b, c and 5 more" */
const char *adviser_list(struct adviser *adviser, const field_set *set, bool with_places);

/* One of the language's phrases, filled in. */
const char *adviser_phrase(struct adviser *adviser, const char *phrase, const char *names);

/* layout_advice.c: how to move the notable fields apart, where there is no proposal. */
void adviser_on_false_sharing(struct adviser *adviser);

/* Says nothing, and returns false, unless the fields are in different elements of an array. */
bool adviser_on_array(struct adviser *adviser, const field_set *fields);

#endif
