/* What the percentages of perf's views are. Only a page says it: text keeps perf's layout. */
#ifndef REPORTER_PAGE_LEGEND_H
#define REPORTER_PAGE_LEGEND_H

#include "reporter/c2c/options.h"
#include "reporter/model/document.h"

void legend_add_c2c(struct document *document, struct section *parent, enum c2c_part part);
void legend_add_hists(struct document *document, struct section *parent, bool memory);

#endif
