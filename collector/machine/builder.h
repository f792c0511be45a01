/*
 * Makes a machine from what the side-band records say. They may be added in any order. Text is
 * copied. Each function that returns bool fails only when memory runs out.
 */
#ifndef COLLECTOR_MACHINE_BUILDER_H
#define COLLECTOR_MACHINE_BUILDER_H

#include <string.h>

#include "collector/machine/machine.h"
#include "common/util/error.h"

struct machine_builder;

struct moment {
    uint64_t time_ns;  /* 0 for what was there when the recording began */
    uint64_t position; /* grows from record to record, and breaks ties */
};

/* Borrowed text that need not be terminated. */
struct recorded_text {
    const char *text;
    size_t length;
};

static inline bool recorded_text_starts_with(struct recorded_text text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.text, prefix, strlen(prefix)) == 0;
}

static inline bool recorded_text_is(struct recorded_text text, const char *whole)
{
    return text.length == strlen(whole) && recorded_text_starts_with(text, whole);
}

struct recorded_map {
    int32_t pid;
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode;
    uint64_t inode_generation;
    struct build_id build_id;
    struct recorded_text path;
    bool in_kernel;
    bool executable;
    bool writable;
    bool shared;
    bool huge_pages;
};

struct recorded_fork {
    int32_t pid;
    int32_t tid;
    int32_t parent_pid;
    int32_t parent_tid;
    bool synthesized; /* perf found the thread running, and lists its maps next */
};

struct recorded_comm {
    int32_t pid;
    int32_t tid;
    struct recorded_text name;
    bool exec;
};

struct recorded_kernel_symbol {
    uint64_t start;
    uint64_t length;
    struct recorded_text name;
    bool removed;
};

/* NULL when memory runs out. */
struct machine_builder *machine_builder_new(void);
void machine_builder_free(struct machine_builder *builder); /* accepts NULL */

MUST_CHECK bool machine_builder_add_map(struct machine_builder *builder, struct moment moment,
                                        const struct recorded_map *map);
MUST_CHECK bool machine_builder_add_fork(struct machine_builder *builder, struct moment moment,
                                         const struct recorded_fork *fork);
MUST_CHECK bool machine_builder_add_comm(struct machine_builder *builder, struct moment moment,
                                         const struct recorded_comm *comm);
MUST_CHECK bool machine_builder_add_kernel_symbol(struct machine_builder *builder,
                                                  struct moment moment,
                                                  const struct recorded_kernel_symbol *symbol);

/* An entry of the recording's table of build-ids. */
MUST_CHECK bool machine_builder_add_build_id(struct machine_builder *builder,
                                             struct recorded_text path, bool in_kernel,
                                             const struct build_id *id);

/*
 * Replays the records; call it once. With `by_position`, positions stand for times, as they must in
 * a recording that has none. The caller owns the machine.
 */
MUST_CHECK bool machine_builder_finish(struct machine_builder *builder, bool by_position,
                                       struct machine **machine);

void machine_free(struct machine *machine); /* accepts NULL */

#endif
