/*
 * The name that a plan gives each copy of an event, such as INST_RETIRED.ANY:SPR.g3. perf stat
 * prints neither groups nor the CPU model, so the name carries both to whoever reads the counts.
 */
#ifndef COMMON_METRICS_COUNT_NAME_H
#define COMMON_METRICS_COUNT_NAME_H

#include "common/util/buffer.h"

enum {
    COUNT_NAME_MODEL_LIMIT = 64,
    COUNT_NAME_GROUP_LIMIT = 1000000,
};

struct count_tag {
    char model[COUNT_NAME_MODEL_LIMIT]; /* empty if the model's name could not be spelled */
    uint64_t group;
};

void count_name_append(struct buffer *out, const char *label, const char *model, size_t group);

/* Removes the tag from the name, in place. False if it has none. */
bool count_name_take_tag(char *name, struct count_tag *tag);

#endif
