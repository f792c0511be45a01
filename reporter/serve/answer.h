/* Working out one answer. This is what a query's process does, between its start and its end. */
#ifndef REPORTER_SERVE_ANSWER_H
#define REPORTER_SERVE_ANSWER_H

#include "reporter/serve/routes.h"
#include "reporter/serve/site.h"

/* What goes with an answer's bytes. It holds no pointer, since another process reads it. */
struct answer_head {
    unsigned status; /* 0 until the answer is whole */
    bool is_partial; /* a shard or a file is missing from it */
    char content_type[64];
    char file_name[64]; /* under which to save it; empty: show it */
};

/* Standard output and error are empty files, and the first gets the answer. */
void answer_write(const struct serve_site *site, const struct serve_route *route,
                  const struct serve_request *request, struct answer_head *head);

/* A refusal: JSON under /api/, and else a line of text. `parameter` may be NULL. */
void answer_refusal(const char *path, unsigned status, const char *parameter, const char *message,
                    struct answer_head *head, struct buffer *body);

/* By the name of a format or a file's extension. */
const char *answer_content_type(const char *format);

#endif
