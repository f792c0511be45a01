/*
 * Who shares, where a runtime moves its tasks among threads: a goroutine, not the thread under it.
 */
#ifndef COLLECTOR_SHARING_TASKS_H
#define COLLECTOR_SHARING_TASKS_H

#include "collector/sharing/instance.h"

/* A number for the task that a sample's registers show at work, above any tid; else 0. */
MUST_CHECK bool tasks_of_sample(struct worker *worker, const struct sample *sample, space_id space,
                                uint64_t *task, struct error *error);

/* Corrects a judgement of true sharing that may come from tasks which the samples do not show. */
MUST_CHECK bool tasks_review_judgement(struct instance *instance, struct error *error);

#endif
