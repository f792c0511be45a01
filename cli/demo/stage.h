/*
 * What the demo runs on: a temporary folder, shards on loopback, and hitmap itself as other
 * processes, started just as a user would start them.
 */
#ifndef CLI_DEMO_STAGE_H
#define CLI_DEMO_STAGE_H

#include "collector/record/child.h"

enum {
    STAGE_SHARD_COUNT = 3
};

/* Owns everything in it. */
struct stage {
    char *hitmap;
    char *folder;
    bool keeps_folder;
    int stop_descriptor; /* readable once the user has asked us to stop */
    struct child shards[STAGE_SHARD_COUNT];
};

/* Makes the folder the current one. Close the stage whether or not this succeeds. */
MUST_CHECK bool stage_open(struct stage *stage, bool keeps_folder, struct error *error);

/* Ends the shards and removes the folder. */
void stage_close(struct stage *stage);

/* Writes the cluster's config files into the folder, and returns when every shard answers. */
MUST_CHECK bool stage_start_shards(struct stage *stage, struct error *error);

enum stage_voice {
    STAGE_SILENT,     /* what it prints shows only if it fails */
    STAGE_NAME_IT,    /* the same, but the command is printed */
    STAGE_SHOW_IT_ALL /* the command, then what it prints */
};

/* Runs a command, which must succeed. It ends with NULL; a first word "hitmap" means us. */
MUST_CHECK bool stage_run(struct stage *stage, enum stage_voice voice, const char *const *argv,
                          struct error *error);

#define COMMAND_LINE(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Prints to standard output at once, so that it keeps its place among the children's. */
void stage_say(const char *format, ...) PRINTF_LIKE(1);

#endif
