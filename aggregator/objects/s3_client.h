/* Signed HTTP requests to an S3 server, through libcurl. Each slot keeps its connection open. */
#ifndef AGGREGATOR_OBJECTS_S3_CLIENT_H
#define AGGREGATOR_OBJECTS_S3_CLIENT_H

#include "aggregator/objects/object_store.h"

struct s3_client;

/* Loads libcurl and finds the credentials. `give_up_ns` is as for object_store_open. */
MUST_CHECK bool s3_client_open(const atomic_uint_fast64_t *give_up_ns, struct s3_client **client,
                               struct error *error);
void s3_client_close(struct s3_client *client); /* accepts NULL */

/* Reads the credentials again, while no request runs. After a failure it has the earlier ones. */
MUST_CHECK bool s3_client_refresh(struct s3_client *client, struct error *error);

struct s3_request {
    const char *method;
    /*
     * /BUCKET/KEY?QUERY. Older libcurl signs it as it is, so it is encoded, and its query sorted.
     */
    const char *target;
    const struct buffer *body; /* or NULL */
};

/* Appends the reply's body. A reply of any HTTP status is no failure. */
MUST_CHECK bool s3_client_send(struct s3_client *client, size_t slot,
                               const struct s3_request *request, long *status, struct buffer *reply,
                               struct error *error);

#endif
