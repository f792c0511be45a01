/* A finding's cost over time: a query for each day, so that each figure is that of `hitmap diff`.
 */
#ifndef REPORTER_SERVE_PAGES_HISTORY_H
#define REPORTER_SERVE_PAGES_HISTORY_H

#include "reporter/serve/pages/page.h"

/*
 * Adds a line to the frame's `links`, and a chapter that covers the page's time, and at least the
 * 14 days up to its end. `finding` is one of `data`. Fails only when memory runs out.
 */
MUST_CHECK bool history_add(struct serve_page *page, struct section *links,
                            const struct serve_data *data, const struct finding *finding,
                            struct error *error);

#endif
