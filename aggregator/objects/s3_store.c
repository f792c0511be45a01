#include "aggregator/objects/s3_store.h"

#include <ctype.h>
#include <string.h>

#include "aggregator/objects/s3_client.h"
#include "aggregator/objects/s3_reply.h"
#include "common/util/text.h"

enum {
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_FOUND = 404
};

struct s3_store {
    struct object_store objects;
    struct s3_client *client;
};

static struct s3_client *client_of(struct object_store *store)
{
    return ((struct s3_store *)store)->client;
}

/* BUCKET/PREFIX */
static const char *path_of(const struct object_store *store)
{
    return buffer_text(&store->address) + strlen(S3_SCHEME);
}

/* Versions of libcurl differ in how they sign the other characters of a path. */
static bool is_unreserved(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("-._~", character));
}

static void append_encoded(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        buffer_printf(out, is_unreserved(*text) ? "%c" : "%%%02X", (unsigned char)*text);
    }
}

static bool prepare(struct object_store *store, bool may_create, struct error *error)
{
    (void)may_create;
    return s3_client_refresh(client_of(store), error);
}

static bool refuse_reply(const struct s3_reply *reply, long status, struct error *error)
{
    return failure(error, "the server answered HTTP %ld, %s", status,
                   reply->error_code ? reply->error_code : "with no reply of S3's");
}

static bool fetch_page(struct object_store *store, const char *after, struct s3_reply *page,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer target = {0};
    CLEANUP(buffer_release) struct buffer body = {0};
    const char *path = path_of(store);
    int bucket_length = (int)strcspn(path, "/");
    long status;

    buffer_printf(&target, "/%.*s?list-type=2&prefix=", bucket_length, path);
    append_encoded(&target, path + bucket_length + 1);
    append_encoded(&target, "/");
    if (*after) {
        buffer_append_text(&target, "&start-after=");
        append_encoded(&target, after);
    }
    const struct s3_request request = {"GET", buffer_text(&target), NULL};
    return buffer_check(&target, error) &&
           s3_client_send(client_of(store), 0, &request, &status, &body, error) &&
           s3_reply_parse(body.bytes, body.size, page, error) &&
           ((status == HTTP_OK && page->is_listing) || refuse_reply(page, status, error));
}

/* Moves `last` on to the page's last key. */
static bool visit_page(struct object_store *store, const struct s3_reply *page, struct buffer *last,
                       object_visitor *visit, void *context, struct error *error)
{
    const char *prefix = strchr(path_of(store), '/') + 1;
    size_t length = strlen(prefix);

    for (size_t i = 0; i < page->keys.count; i++) {
        const char *key = page->keys.items[i];

        if (!text_starts_with(key, prefix) || key[length] != '/' ||
            strcmp(key, buffer_text(last)) <= 0) {
            return failure(error, "the server lists keys that were not asked for, or out of order");
        }
        buffer_truncate(last, 0);
        buffer_append_text(last, key);
        if (!buffer_check(last, error) || !visit(context, key + length + 1, error)) {
            return false;
        }
    }
    return page->keys.count > 0 || !page->is_truncated ||
           failure(error, "the server's listing does not get any further");
}

static bool list(struct object_store *store, object_visitor *visit, void *context,
                 struct error *error)
{
    CLEANUP(buffer_release) struct buffer last = {0};

    for (;;) {
        AUTO_S3_REPLY struct s3_reply page = {0};

        if (!fetch_page(store, buffer_text(&last), &page, error) ||
            !visit_page(store, &page, &last, visit, context, error)) {
            return failure_within(error, "%s: cannot list", buffer_text(&store->address));
        }
        if (!page.is_truncated) {
            return true;
        }
    }
}

/* Only S3's own word shows that an object is absent: any web server can say 404. */
static bool judge_reply(struct object_transfer *transfer, long status, struct buffer *body,
                        struct error *error)
{
    AUTO_S3_REPLY struct s3_reply reply = {0};

    if (status == HTTP_OK || status == HTTP_NO_CONTENT) {
        return true;
    }
    if (!s3_reply_parse(body->bytes, body->size, &reply, error)) {
        return false;
    }
    buffer_truncate(body, 0);
    transfer->is_absent = transfer->action != OBJECT_PUT && status == HTTP_NOT_FOUND &&
                          reply.error_code && strcmp(reply.error_code, "NoSuchKey") == 0;
    return transfer->is_absent || refuse_reply(&reply, status, error);
}

static bool transfer_object(struct object_store *store, size_t slot,
                            struct object_transfer *transfer, struct error *error)
{
    static const char *const methods[] = {
        [OBJECT_PUT] = "PUT", [OBJECT_GET] = "GET", [OBJECT_DELETE] = "DELETE"};
    CLEANUP(buffer_release) struct buffer target = {0};
    CLEANUP(buffer_release) struct buffer remarks = {0};
    struct buffer *body = transfer->action == OBJECT_GET ? &transfer->bytes : &remarks;
    long status;

    buffer_printf(&target, "/%s/%s", path_of(store), transfer->name);
    const struct s3_request request = {methods[transfer->action], buffer_text(&target),
                                       transfer->action == OBJECT_PUT ? &transfer->bytes : NULL};
    return (buffer_check(&target, error) &&
            s3_client_send(client_of(store), slot, &request, &status, body, error) &&
            judge_reply(transfer, status, body, error)) ||
           failure_within(error, "%s: cannot %s", buffer_text(&store->address), request.method);
}

static void destroy(struct object_store *store)
{
    s3_client_close(client_of(store));
    free(store);
}

static bool check_path(const char *path, struct error *error)
{
    bool is_plain = path[0] != '/' && path[0] != '.' && !strstr(path, "//") && !strstr(path, "/.");

    for (; *path; path++) {
        is_plain &= *path == '/' || is_unreserved(*path);
    }
    return is_plain || failure_usage(error, "write " S3_SCHEME "BUCKET or " S3_SCHEME
                                            "BUCKET/PREFIX, in letters, digits, '-', '_' and '.'");
}

bool s3_store_open(const char *address, const atomic_uint_fast64_t *give_up_ns,
                   struct object_store **store, struct error *error)
{
    struct s3_client *client;

    if (!check_path(address + strlen(S3_SCHEME), error) ||
        !s3_client_open(give_up_ns, &client, error)) {
        return false;
    }
    struct s3_store *opened = malloc(sizeof(*opened));
    if (!opened) {
        s3_client_close(client);
        return failure_memory(error);
    }
    *opened = (struct s3_store){{prepare, list, transfer_object, destroy, {0}}, client};
    *store = &opened->objects;
    return true;
}
