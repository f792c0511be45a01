/* A finding's verdict, evidence and naming in words. Text belongs to the document or is constant.
 */
#ifndef REPORTER_HUNT_WORDING_H
#define REPORTER_HUNT_WORDING_H

#include "reporter/hunt/fields.h"

const char *wording_verdict(enum verdict verdict); /* "false sharing" */
enum tone wording_verdict_tone(enum verdict verdict);

/* The verdict's name for programs, and its words for people. */
struct value wording_verdict_value(struct document *document, enum verdict verdict);

/* "1 host", "4,711 loads": the plural adds an s. */
const char *wording_counted(struct document *document, uint64_t count, const char *noun);

/* A fraction as "23.4%", and never as zero unless it is. */
const char *wording_percent(struct document *document, double fraction);

/* What goes before item `index` of a list in prose: "", ", " or " and ". */
const char *wording_list_separator(size_t index, size_t count);

/* "traffic in shopd" */
const char *wording_title(struct document *document, const struct finding *finding);

/* What the verdict rests on. */
const char *wording_evidence(struct document *document, const struct finding *finding);

/* How the names were derived, and what is missing for better ones. */
const char *wording_naming(struct document *document, const struct findings *findings,
                           const struct finding *finding, struct field_uses fields);

/* "written, 8 threads" */
const char *wording_use(struct document *document, const struct field_use *field);

const char *wording_naming_name(enum naming naming);     /* "variable" */
const char *wording_line_kind_name(enum line_kind kind); /* "symbols" */

/* "3 false sharing, 1 mixed" */
void wording_append_verdict_counts(const size_t counts[VERDICT_COUNT], struct buffer *text);

#endif
