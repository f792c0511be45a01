/* What `hitmap report` and `hitmap mem` share: their options, and running them. */
#ifndef CLI_HISTS_REQUEST_H
#define CLI_HISTS_REQUEST_H

#include "cli/output.h"
#include "cli/sources.h"
#include "reporter/hists/options.h"

/* Starts zeroed. */
struct hists_request {
    struct hists_options view;
    struct source_options sources;
    struct output_options output;
    /* As typed; hists_run turns them into the view's options. */
    enum choice group;
    enum choice skip_empty;
    enum choice children;
    enum choice inlined;
    const char *percentage;
    const char *times;
    uint64_t verbosity;
    bool stats;
    bool header;
    bool header_only;
};

#define REQUEST_FIELD(name) offsetof(struct hists_request, name)

/* Parses the command's own options and the shared ones, and runs it. Returns the exit status. */
int hists_run(const struct command *command, const struct option_spec *own_options, bool memory,
              int argc, char **argv);

#endif
