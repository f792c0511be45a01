/* Runs another program. No shell is involved, and the child does not outlive its parent. */
#ifndef COLLECTOR_RECORD_CHILD_H
#define COLLECTOR_RECORD_CHILD_H

#include <sys/types.h>

#include "common/util/basics.h"
#include "common/util/buffer.h"

enum {
    CHILD_STATUS_SIGNAL_BASE = 128
};

/* Starts zeroed. */
struct child {
    pid_t pid; /* 0 once it has ended */
    bool is_captured;
    int capture; /* an unnamed file */
    int status;  /* once it has ended: as a shell gives it, so 128 + N for signal N */
};

enum child_output {
    CHILD_INHERITS, /* our standard input, output and error */
    CHILD_CAPTURED, /* no input; see child_read_output */
};

/* Whether execvp would find something to run under this name. */
bool child_program_exists(const char *name);

/* `argv` ends with NULL. The child starts with no signal blocked. */
MUST_CHECK bool child_start(struct child *child, const char *const *argv, enum child_output output,
                            struct error *error);

/* Runs a function in a copy of this process, which has one thread. Its result is the status. */
MUST_CHECK bool child_start_function(struct child *child, int (*function)(void *context),
                                     void *context, struct error *error);

/* Does not wait. */
bool child_has_ended(struct child *child);

/*
 * Waits until it ends. If `stop_descriptor`, which may be -1, becomes readable first, the child is
 * sent SIGINT and is still waited for; the result is then true. The descriptor is not read.
 */
bool child_wait(struct child *child, int stop_descriptor);

/* Appends what it has written so far to standard output and error, up to a limit. */
void child_read_output(const struct child *child, struct buffer *text);

/* Ends it if it still runs: with SIGTERM, and after some seconds with SIGKILL. */
void child_release(struct child *child);

/* Waits up to this long for the descriptor, which may be -1, to become readable. */
bool child_wait_readable(int descriptor, int milliseconds);

#endif
