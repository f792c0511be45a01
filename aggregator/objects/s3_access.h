/*
 * The server to ask, and the credentials to sign with: from the AWS variables, or else from the
 * shared credentials file. No other place is tried, and none over the network.
 */
#ifndef AGGREGATOR_OBJECTS_S3_ACCESS_H
#define AGGREGATOR_OBJECTS_S3_ACCESS_H

#include "common/cluster/settings.h"

/* Starts zeroed. The strings are of the environment, or its own. */
struct s3_access {
    struct buffer endpoint; /* http(s)://HOST[:PORT], with no slash at the end */
    const char *region;
    const char *ca_bundle; /* or NULL */
    const char *key_id;
    const char *secret;
    const char *session_token; /* or NULL */
    struct settings file;
};

/* Release it in either case. */
MUST_CHECK bool s3_access_find(struct s3_access *access, struct error *error);
void s3_access_release(struct s3_access *access);

/* Takes the credentials from one profile of a file's text. The caller names the file in errors. */
MUST_CHECK bool s3_access_parse_file(const void *text, size_t size, const char *profile,
                                     struct s3_access *access, struct error *error);

#endif
