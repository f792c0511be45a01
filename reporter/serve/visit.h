/* One connection's requests: checking each, and sending its answer once there is one. */
#ifndef REPORTER_SERVE_VISIT_H
#define REPORTER_SERVE_VISIT_H

#include "reporter/serve/access.h"
#include "reporter/serve/http_library.h"
#include "reporter/serve/queries.h"

/* What all visits share. */
struct serve_desk {
    struct http_library http;
    const struct serve_access *access; /* borrowed */
    struct serve_queries queries;
    size_t places_to_wait; /* how many more visits may be suspended */
};

struct serve_visit {
    struct MHD_Connection *connection;
    bool has_headers;          /* of the request at hand */
    bool is_suspended;         /* until its query is done */
    bool is_sending;           /* an answer */
    struct serve_query *query; /* held, or NULL */
    const char *path;          /* borrowed from the library, while a request is at hand */
    uint64_t since_ns;         /* when it began to wait for a request, or to send */
};

/* Sends an answer, or suspends the connection. The library calls for it several times a request. */
enum MHD_Result serve_visit_handle(struct serve_desk *desk, struct serve_visit *visit,
                                   const char *method, const char *path);

void serve_visit_end_request(struct serve_visit *visit);

#endif
