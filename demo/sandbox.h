/*
 * What the demo runs on: a temporary folder, shards on loopback, and hitmap itself as other
 * processes, started just as a user would start them.
 */
#ifndef DEMO_SANDBOX_H
#define DEMO_SANDBOX_H

#include <stdio.h>

#include "collector/record/child.h"

enum {
    SANDBOX_SHARD_COUNT = 3
};

/* Owns everything in it but `out`. */
struct sandbox {
    FILE *out; /* for what the demo says; the commands that it shows write to standard output */
    char *hitmap;
    char *folder;
    bool keeps_folder;
    int stop_descriptor; /* readable once the user has asked us to stop */
    struct child shards[SANDBOX_SHARD_COUNT];
};

/* Makes the folder the current one. Close the sandbox whether or not this succeeds. */
MUST_CHECK bool sandbox_open(struct sandbox *sandbox, bool keeps_folder, FILE *out,
                             struct error *error);

/* Ends the shards and removes the folder. */
MUST_CHECK bool sandbox_close(struct sandbox *sandbox, struct error *error);

/* Writes the cluster's config files into the folder, and returns when every shard answers. */
MUST_CHECK bool sandbox_start_shards(struct sandbox *sandbox, struct error *error);

enum sandbox_echo {
    SANDBOX_ECHO_NOTHING, /* what it prints shows only if it fails */
    SANDBOX_ECHO_COMMAND, /* the same, but the command is printed */
    SANDBOX_ECHO_ALL      /* the command, then what it prints */
};

/* Runs a command, which must succeed. It ends with NULL; a first word "hitmap" means us. */
MUST_CHECK bool sandbox_run(struct sandbox *sandbox, enum sandbox_echo echo,
                            const char *const *argv, struct error *error);

#define COMMAND_LINE(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Writes to `out` at once, so that it keeps its place among the children's. */
void sandbox_say(const struct sandbox *sandbox, const char *format, ...) PRINTF_LIKE(2);

#endif
