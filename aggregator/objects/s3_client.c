#include "aggregator/objects/s3_client.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include "aggregator/objects/s3_access.h"
#include "common/cluster/limits.h"
#include "common/util/timestamp.h"

enum {
    CONNECT_SECONDS = 10,
    STALL_SECONDS = 20, /* of less than STALL_BYTES_PER_SECOND */
    STALL_BYTES_PER_SECOND = 100
};

struct curl_functions {
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_reset) *reset;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_strerror) *explain;
    __typeof__(curl_easy_cleanup) *cleanup;
};

struct s3_client {
    struct curl_functions curl;
    CURL *handles[OBJECT_TRANSFERS_AT_ONCE];
    struct s3_access access;
    const atomic_uint_fast64_t *give_up_ns;
};

/* It brings some twenty other libraries, so linking it would slow every start. It stays loaded. */
static bool load_curl(struct curl_functions *curl, struct error *error)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_NODELETE);

    if (!library) {
        return failure(error, "S3 needs libcurl, which Debian has as libcurl4: %s", dlerror());
    }
    *curl = (struct curl_functions){
        .init = dlsym(library, "curl_easy_init"),
        .reset = dlsym(library, "curl_easy_reset"),
        .set = dlsym(library, "curl_easy_setopt"),
        .perform = dlsym(library, "curl_easy_perform"),
        .get = dlsym(library, "curl_easy_getinfo"),
        .explain = dlsym(library, "curl_easy_strerror"),
        .cleanup = dlsym(library, "curl_easy_cleanup"),
    };
    (void)dlclose(library);
    return (curl->init && curl->reset && curl->set && curl->perform && curl->get && curl->explain &&
            curl->cleanup) ||
           failure(error, "libcurl.so.4 lacks a function that it should have");
}

static bool make_handles(struct s3_client *client, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(client->handles); i++) {
        client->handles[i] = client->curl.init();
        if (!client->handles[i]) {
            return failure(error, "libcurl cannot start");
        }
    }
    return true;
}

bool s3_client_open(const atomic_uint_fast64_t *give_up_ns, struct s3_client **client,
                    struct error *error)
{
    struct s3_client *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    opened->give_up_ns = give_up_ns;
    if (!s3_client_refresh(opened, error) || !load_curl(&opened->curl, error) ||
        !make_handles(opened, error)) {
        s3_client_close(opened);
        return false;
    }
    *client = opened;
    return true;
}

void s3_client_close(struct s3_client *client)
{
    if (!client) {
        return;
    }
    for (size_t i = 0; i < LENGTH_OF(client->handles) && client->handles[i]; i++) {
        client->curl.cleanup(client->handles[i]);
    }
    s3_access_release(&client->access);
    free(client);
}

bool s3_client_refresh(struct s3_client *client, struct error *error)
{
    struct s3_access found = {0};

    if (!s3_access_find(&found, error)) {
        s3_access_release(&found);
        return false;
    }
    s3_access_release(&client->access);
    client->access = found;
    return true;
}

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    struct buffer *reply = context;

    (void)one;
    if (reply->size + size > UPLOAD_LIMIT_BYTES) {
        return 0;
    }
    buffer_append(reply, bytes, size);
    return reply->failed ? 0 : size;
}

static int should_give_up(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    const struct s3_client *client = context;

    (void)to_get, (void)got, (void)to_send, (void)sent;
    return timestamp_monotonic() >= atomic_load(client->give_up_ns);
}

/* The strings that one request is made of. Starts zeroed. */
struct request_text {
    struct buffer url;
    struct buffer signing;
    struct buffer token_header;
    struct curl_slist headers[3];
    char cause[CURL_ERROR_SIZE];
};

static void request_text_release(struct request_text *text)
{
    buffer_release(&text->url);
    buffer_release(&text->signing);
    buffer_release(&text->token_header);
}

/* A profile has checksums of its own, so its bytes are not signed. */
static bool compose(const struct s3_access *access, const char *target, struct request_text *text,
                    struct error *error)
{
    struct curl_slist *headers = text->headers;

    buffer_printf(&text->url, "%s%s", buffer_text(&access->endpoint), target);
    buffer_printf(&text->signing, "aws:amz:%s:s3", access->region);
    headers[0] = (struct curl_slist){(char *)"x-amz-content-sha256: UNSIGNED-PAYLOAD", &headers[1]};
    headers[1] = (struct curl_slist){(char *)"Content-Type: application/octet-stream", NULL};
    if (access->session_token) {
        buffer_printf(&text->token_header, "x-amz-security-token: %s", access->session_token);
        headers[1].next = &headers[2];
        headers[2] = (struct curl_slist){(char *)text->token_header.bytes, NULL};
    }
    return buffer_check(&text->url, error) && buffer_check(&text->signing, error) &&
           buffer_check(&text->token_header, error);
}

/* Redirects stay off, so that a signed request goes to no other server. */
static CURLcode set_options(struct s3_client *client, CURL *handle,
                            const struct s3_request *request, const struct request_text *text,
                            struct buffer *reply)
{
    __typeof__(curl_easy_setopt) *set = client->curl.set;
    const struct {
        CURLoption option;
        long value;
    } numbers[] = {
        {CURLOPT_NOSIGNAL, 1},
        {CURLOPT_NOPROGRESS, 0},
        {CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS},
        {CURLOPT_LOW_SPEED_TIME, STALL_SECONDS},
        {CURLOPT_LOW_SPEED_LIMIT, STALL_BYTES_PER_SECOND},
        {CURLOPT_POSTFIELDSIZE, request->body ? (long)request->body->size : 0},
    };
    const struct {
        CURLoption option;
        const void *value; /* NULL leaves the default */
    } pointers[] = {
        {CURLOPT_URL, buffer_text(&text->url)},
        {CURLOPT_CUSTOMREQUEST, request->method},
        {CURLOPT_POSTFIELDS, request->body ? buffer_text(request->body) : NULL},
        {CURLOPT_HTTPHEADER, text->headers},
        {CURLOPT_AWS_SIGV4, buffer_text(&text->signing)},
        {CURLOPT_USERNAME, client->access.key_id},
        {CURLOPT_PASSWORD, client->access.secret},
        {CURLOPT_CAINFO, client->access.ca_bundle},
        {CURLOPT_USERAGENT, "hitmap/" HITMAP_VERSION},
        {CURLOPT_ERRORBUFFER, text->cause},
        {CURLOPT_WRITEDATA, reply},
        {CURLOPT_XFERINFODATA, client},
    };
    CURLcode result = set(handle, CURLOPT_WRITEFUNCTION, receive);

    result = result ? result : set(handle, CURLOPT_XFERINFOFUNCTION, should_give_up);
    for (size_t i = 0; result == CURLE_OK && i < LENGTH_OF(numbers); i++) {
        result = set(handle, numbers[i].option, numbers[i].value);
    }
    for (size_t i = 0; result == CURLE_OK && i < LENGTH_OF(pointers); i++) {
        result = pointers[i].value ? set(handle, pointers[i].option, pointers[i].value) : CURLE_OK;
    }
    return result;
}

bool s3_client_send(struct s3_client *client, size_t slot, const struct s3_request *request,
                    long *status, struct buffer *reply, struct error *error)
{
    CLEANUP(request_text_release) struct request_text text = {0};
    CURL *handle = client->handles[slot];

    if (!compose(&client->access, request->target, &text, error)) {
        return false;
    }
    CURLcode result = set_options(client, handle, request, &text, reply);
    result = result ? result : client->curl.perform(handle);
    result = result ? result : client->curl.get(handle, CURLINFO_RESPONSE_CODE, status);
    client->curl.reset(handle);
    return buffer_check(reply, error) &&
           (result == CURLE_OK ||
            failure(error, "%s", text.cause[0] ? text.cause : client->curl.explain(result)));
}
