/*
 * Reads that lead to a write of their own line. Such a read takes a miss that its thread would have
 * taken anyway, so padding would not help it. docs/verdicts.md has the rule.
 */
#ifndef COLLECTOR_SHARING_LEADING_READS_H
#define COLLECTOR_SHARING_LEADING_READS_H

#include "collector/sharing/instance.h"

/* Says whether the site, whose access is `operand`, is one. Fails only when memory runs out. */
MUST_CHECK bool leading_reads_check(const struct instance *instance, const struct site_sum *site,
                                    const struct memory_operand *operand, bool *leads,
                                    struct error *error);

#endif
