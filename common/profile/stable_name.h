/* The names of files, without what changes from one run or deploy to the next. */
#ifndef COMMON_PROFILE_STABLE_NAME_H
#define COMMON_PROFILE_STABLE_NAME_H

#include "common/util/buffer.h"

/* The length without " (deleted)", which the kernel adds once a mapped file is unlinked. */
size_t stable_name_length(const char *name);

/* Appends the path of a shared file, with "*" for each word that is a pid or looks random. */
void stable_name_append_path(struct buffer *out, const char *path);

#endif
