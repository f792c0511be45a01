/* What the c2c report calls lines, functions and places. The document owns the text. */
#ifndef REPORTER_C2C_NAMES_H
#define REPORTER_C2C_NAMES_H

#include "reporter/c2c/ranking.h"
#include "reporter/model/document.h"

/*
 * What lies in a line: "traffic", "errors + retries", "struct session", "/dev/shm/ring". People
 * also see which of a large object's lines it is.
 */
struct value c2c_line_object(struct document *document, const struct ranking *ranking, row_id line);

/* The hosts on which the line was contended. */
uint64_t c2c_line_host_count(const struct ranking *ranking, const struct ranked_line *line);

/* The name, or else the address; people see it after perf's "[.] " or "[k] ". */
struct value c2c_function_symbol(struct document *document, const struct profile *profile,
                                 row_id function);

struct value c2c_function_object(const struct profile *profile, row_id function);

/* "file.c:12", or what perf shows in its place. */
struct value c2c_site_source(struct document *document, const struct profile *profile, row_id site);

/* The functions of a stack from `frame` outwards; people see "inner <- outer". */
struct value c2c_caller_chain(struct document *document, const struct profile *profile,
                              row_id frame);

/* A set of nodes as "0-1", or "N/A". */
struct value c2c_node_ranges(struct document *document, uint64_t nodes);

/* The anchor of the line with this index. */
const char *c2c_line_anchor(struct document *document, size_t index);

/* What people see of a text value, whether or not programs get something else. */
static inline const char *c2c_text_for_people(struct value value)
{
    if (value.kind == VALUE_SHOWN) {
        return value.shown->text;
    }
    return value.kind == VALUE_TEXT ? value.text : "[unknown]";
}

#endif
