/*
 * The addresses that run a query, and the parameters that each takes. Only those listed here ever
 * reach a command, so a request can name no file and no other source.
 */
#ifndef REPORTER_SERVE_ROUTES_H
#define REPORTER_SERVE_ROUTES_H

#include "reporter/serve/request.h"

#define ROUTE_FINDINGS_PATH "/findings/"

struct serve_page;

/* It has one of `command`, `fill_page` and `write_metrics`. */
struct serve_route {
    const char *path;
    const char *command;
    bool (*fill_page)(struct serve_page *page, struct error *error);
    bool (*write_metrics)(struct serve_page *page, struct buffer *out, struct error *error);
    /* Names with a space before and after each. Every route also takes those that select. */
    const char *values;
    const char *flags;
};

/* NULL if there is none. */
const struct serve_route *serve_route_find(const char *path);

/* On failure, `wrong` is the name of the parameter, borrowed from the request. */
MUST_CHECK bool serve_route_check(const struct serve_route *route,
                                  const struct serve_request *request, const char **wrong,
                                  struct error *error);

bool serve_route_selects(const char *name);
bool serve_route_is_flag(const struct serve_route *route, const char *name);

#endif
