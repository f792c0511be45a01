/* The message of an option that matches nothing. */
#ifndef COMMON_UTIL_NEAR_NAMES_H
#define COMMON_UTIL_NEAR_NAMES_H

#include "common/util/array.h"

/*
 * Says that the values of `option` match no `thing`, and lists those of `existing` that are most
 * like the first value. Sorts `existing`. Always false.
 */
bool near_names_fail(const char *option, const string_list *values, const char *thing,
                     string_list *existing, struct error *error);

#endif
