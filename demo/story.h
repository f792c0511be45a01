/* The demo itself: finds the false sharing in a small program, pads it, and confirms the fix. */
#ifndef DEMO_STORY_H
#define DEMO_STORY_H

#include "demo/sandbox.h"

/* In an open sandbox. The recordings are simulated if `simulate`, or if none can be made here. */
MUST_CHECK bool story_run(struct sandbox *sandbox, bool simulate, struct error *error);

/* After the story: serves its cluster until the user stops it. `address` may be NULL. */
MUST_CHECK bool story_serve(struct sandbox *sandbox, const char *address, struct error *error);

#endif
