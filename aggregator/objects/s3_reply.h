/* What an S3 server says in XML: a page of a listing, or an error. */
#ifndef AGGREGATOR_OBJECTS_S3_REPLY_H
#define AGGREGATOR_OBJECTS_S3_REPLY_H

#include "common/util/arena.h"
#include "common/util/array.h"

/* Starts zeroed, and owns its text. */
struct s3_reply {
    const char *error_code; /* letters and digits, such as NoSuchKey; NULL if it is no error */
    bool is_listing;        /* a whole one, which says whether more follows */
    bool is_truncated;
    string_list keys;
    struct arena text;
};

/* What is neither of the two is no failure. Release the reply in either case. */
MUST_CHECK bool s3_reply_parse(const void *bytes, size_t size, struct s3_reply *reply,
                               struct error *error);
void s3_reply_release(struct s3_reply *reply);
#define AUTO_S3_REPLY CLEANUP(s3_reply_release)

#endif
