/* Gives the server the command line's sources, and the commands themselves. */
#ifndef CLI_SERVE_BACKEND_H
#define CLI_SERVE_BACKEND_H

#include "cli/findings/gate_options.h"
#include "cli/sources.h"
#include "reporter/serve/site.h"

/* Starts zeroed. */
struct serve_backend {
    struct source_options sources; /* they select nothing */
    struct gate_options judging;   /* only its suppressions */
    string_list source_folders;
};

/* The result borrows the backend. */
struct serve_site serve_backend_site(struct serve_backend *backend);

#endif
