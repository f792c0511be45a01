/* The last step of a collection: from the kept samples to rows, one block at a time. */
#ifndef COLLECTOR_SHARING_EXPLAIN_H
#define COLLECTOR_SHARING_EXPLAIN_H

#include "collector/sharing/gather.h"

MUST_CHECK bool explain_blocks(struct collection *collection, const struct gathered *gathered,
                               struct error *error);

#endif
