/*
 * Tells the rows of an older profile of several programs apart. It did not keep whose each sample
 * was, so this goes by the code: a thread's name stands for the program that it mostly ran in, and
 * a line belongs to the program that holds it or reaches it. The rest is SERVICE_UNKNOWN's.
 */
#ifndef COMMON_PROFILE_BY_PROGRAM_H
#define COMMON_PROFILE_BY_PROGRAM_H

#include "common/profile/profile.h"

/* Whether a binary's short name is neither a library's nor the kernel's. */
bool by_program_is_program(const char *name);

/* The tables that the two below read, beside those whose rows get keys. */
uint64_t by_program_tables(const struct profile *profile);

/* With `lists_unknown`, every recording gets a row for SERVICE_UNKNOWN, as its keys may need. */
MUST_CHECK bool by_program_set_keys(struct profile *profile, bool lists_unknown,
                                    struct error *error);

/* Adds up the hists by key. In a merge, each recording of a program gets an equal part. */
MUST_CHECK bool by_program_add_totals(struct profile *profile, struct error *error);

#endif
