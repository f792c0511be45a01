/* The call chains under one row of a report. */
#ifndef REPORTER_HISTS_CALL_GRAPH_H
#define REPORTER_HISTS_CALL_GRAPH_H

#include "reporter/hists/tally.h"

/*
 * Gives the row of an entry of the last level its chains, if any reaches the threshold: a drawing
 * for people, and in JSON the tree "call_graph".
 */
void call_graph_add(struct document *document, struct table_row *row, const struct tally *tally,
                    size_t entry);

#endif
