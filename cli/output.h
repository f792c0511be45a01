/* Where and how a report is shown: its format, a file or standard output, colour and the pager. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/options.h"
#include "reporter/model/document.h"

/* Starts zeroed. */
struct output_options {
    const char *format_name; /* NULL: by the extension of `path`, else text */
    const char *path;        /* NULL or "-": standard output */
    const char *colour;      /* always, never or auto */
    enum choice pager;
    const char *other_formats; /* that the command writes by itself, for messages; or NULL */
};

/* --format, -o, --color, --no-pager and --stdio */
struct option_group output_option_group(struct output_options *options);

/* Refuses wrong options: call it before the slow work. `format` may be NULL. */
MUST_CHECK bool output_validate(const struct output_options *options, enum format *format,
                                struct error *error);

bool output_is_terminal(const struct output_options *options);

/* Checks the document, renders it and writes it. A file appears whole or not at all. */
MUST_CHECK bool output_document(const struct output_options *options,
                                const struct document *document, struct error *error);

/* Writes bytes in some other format to the same place, with no pager. */
MUST_CHECK bool output_bytes(const struct output_options *options, const struct buffer *bytes,
                             struct error *error);

#endif
