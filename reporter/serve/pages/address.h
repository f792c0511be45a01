/*
 * The addresses of served pages. All are relative, so that a proxy can put the server under any
 * path, and their times are absolute, so that one can be sent on. The page's document owns them.
 */
#ifndef REPORTER_SERVE_PAGES_ADDRESS_H
#define REPORTER_SERVE_PAGES_ADDRESS_H

#include "reporter/hunt/view.h"
#include "reporter/serve/pages/page.h"

/* `path` has no leading slash. With no selection, there are no parameters. */
const char *address_of(struct serve_page *page, const char *path,
                       const struct selection *selection);

/* The address with one more parameter. */
const char *address_with(struct serve_page *page, const char *address, const char *name,
                         const char *value);

/* The address with the selection's times, hosts and labels as those of a comparison's old side. */
const char *address_with_old_side(struct serve_page *page, const char *address,
                                  const struct selection *old);

/* A link with these words to the address in another format. */
struct value address_download(struct serve_page *page, const char *address, const char *format,
                              const char *words);

struct finding_links address_of_findings(struct serve_page *page,
                                         const struct selection *selection);

/* As a parameter takes it: a day where it is midnight. */
const char *address_time(struct serve_page *page, uint64_t time_ns);

/* A glob that matches this name alone, and a list of just that. */
const char *address_literal(struct serve_page *page, const char *name);
string_list address_list_of(struct serve_page *page, const char *item);

#endif
