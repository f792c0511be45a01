/* The served pages. Each fills the document of a page that was opened. */
#ifndef REPORTER_SERVE_PAGES_PAGES_H
#define REPORTER_SERVE_PAGES_PAGES_H

#include "reporter/serve/pages/page.h"

MUST_CHECK bool pages_fill_overview(struct serve_page *page, struct error *error);
MUST_CHECK bool pages_fill_finding(struct serve_page *page, struct error *error);
MUST_CHECK bool pages_fill_comparison(struct serve_page *page, struct error *error);

/* In perf_views.c */
MUST_CHECK bool pages_fill_lines(struct serve_page *page, struct error *error);
MUST_CHECK bool pages_fill_functions(struct serve_page *page, struct error *error);
MUST_CHECK bool pages_fill_memory(struct serve_page *page, struct error *error);
MUST_CHECK bool pages_fill_events(struct serve_page *page, struct error *error);

#endif
