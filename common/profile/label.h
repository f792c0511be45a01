/* Labels as users type them: NAME=VALUE. */
#ifndef COMMON_PROFILE_LABEL_H
#define COMMON_PROFILE_LABEL_H

#include "common/util/array.h"

/* Each needs a name and a "="; the value may be empty. `option` is the flag that gave them. */
MUST_CHECK bool labels_validate(const string_list *labels, const char *option, struct error *error);

/* Where the "=" of a valid label is. */
size_t label_name_length(const char *label);

bool labels_have_same_name(const char *a, const char *b);

#endif
