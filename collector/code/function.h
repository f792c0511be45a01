/* Private to this folder: builds a function's blocks and edges. */
#ifndef COLLECTOR_CODE_FUNCTION_H
#define COLLECTOR_CODE_FUNCTION_H

#include "collector/code/segments.h"

/* The instructions and the entry must be there. False when memory runs out. */
MUST_CHECK bool function_link(struct function *function, const struct segments *segments);

void function_free(struct function *function); /* accepts NULL */

#endif
