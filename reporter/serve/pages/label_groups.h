/* The groups of recordings that labels tell apart, such as a canary's, with links to each. */
#ifndef REPORTER_SERVE_PAGES_LABEL_GROUPS_H
#define REPORTER_SERVE_PAGES_LABEL_GROUPS_H

#include "reporter/serve/pages/page.h"

/* Adds a chapter, unless every recording has the same labels. */
void label_groups_add(struct serve_page *page, const struct serve_data *data);

#endif
