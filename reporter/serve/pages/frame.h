/* What stands at the top of every served page: its title, the other pages, and the selection. */
#ifndef REPORTER_SERVE_PAGES_FRAME_H
#define REPORTER_SERVE_PAGES_FRAME_H

#include "reporter/serve/pages/page.h"

/*
 * `data` is the page's selection, whose names the form offers and whose gaps are shown; or NULL.
 * Returns the block of links under the form, for the page to add to.
 */
struct section *frame_add(struct serve_page *page, const char *title,
                          const struct serve_data *data);

/* Links to this address as JSON and as CSV. */
void frame_add_downloads(struct serve_page *page, struct section *links, const char *address);

/* "shop, 2026-01-01 until 2026-01-08, on web-*" */
const char *frame_describe(struct serve_page *page, const struct selection *selection);

#endif
