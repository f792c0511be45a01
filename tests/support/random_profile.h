/* Random profiles, made from the schema so that every table and column is covered. */
#ifndef TESTS_SUPPORT_RANDOM_PROFILE_H
#define TESTS_SUPPORT_RANDOM_PROFILE_H

#include "common/profile/codec.h"

/* A sealed profile of one recording. Keys are drawn from few values, so that profiles overlap. */
struct profile *random_profile(uint64_t *state, uint64_t dimensions);

/* Appends the profile's file to `bytes`. */
void encode_or_stop(const struct profile *profile, struct buffer *bytes);

/* Fails the test unless the two finished profiles make the same file. */
void assert_same_profile(const struct profile *a, const struct profile *b);

#endif
