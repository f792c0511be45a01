/* The page's selection in Prometheus's text format. docs/serve.md lists the series. */
#ifndef REPORTER_SERVE_METRICS_H
#define REPORTER_SERVE_METRICS_H

#include "reporter/serve/pages/page.h"

/* Whatever the fleet's size, there are under 500 series. One whose value is unknown is left out. */
MUST_CHECK bool serve_metrics_write(struct serve_page *page, struct buffer *out,
                                    struct error *error);

#endif
