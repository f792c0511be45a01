/* Tells a page which arguments made it, so that the commands that it suggests are whole. */
#ifndef CLI_ORIGIN_H
#define CLI_ORIGIN_H

#include "cli/findings/gate_options.h"
#include "cli/sources.h"
#include "reporter/model/document.h"

/* The arguments that choose and read these sources, as a shell would need them typed. */
const char *origin_of_sources(struct document *document, const struct source_options *sources);

/* Does nothing unless the format is HTML. `judging` may be NULL. */
void origin_describe(struct document *document, enum format format,
                     const struct source_options *sources, const struct gate_options *judging);

#endif
