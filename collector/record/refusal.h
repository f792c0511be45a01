/* Turns what perf prints when it will not record into one line with the cause and the remedy. */
#ifndef COLLECTOR_RECORD_REFUSAL_H
#define COLLECTOR_RECORD_REFUSAL_H

#include "collector/record/record.h"

void refusal_explain(const struct record_plan *plan, const char *perf_output, int status,
                     struct error *error);

#endif
