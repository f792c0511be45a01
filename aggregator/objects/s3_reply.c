#include "aggregator/objects/s3_reply.h"

#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <string.h>

#include "common/util/buffer.h"

enum {
    CODE_LIMIT_BYTES = 64
};

struct reading {
    struct s3_reply *reply;
    struct buffer path; /* of the open element, such as /Error/Code */
    struct buffer text; /* since the last tag */
    bool is_out_of_memory;
};

static void reading_release(struct reading *reading)
{
    buffer_release(&reading->path);
    buffer_release(&reading->text);
}

static const char *keep_text(struct reading *reading)
{
    const char *copy = arena_strdup(&reading->reply->text, buffer_text(&reading->text));

    reading->is_out_of_memory |= !copy;
    return copy;
}

/* The code goes to the log. The rest of an error does not, since it may repeat a credential. */
static bool is_error_code(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length])) {
        length++;
    }
    return length > 0 && length <= CODE_LIMIT_BYTES && !text[length];
}

static void take_element(struct reading *reading, const char *path, const char *text)
{
    struct s3_reply *reply = reading->reply;

    if (strcmp(path, "/ListBucketResult/Contents/Key") == 0) {
        reading->is_out_of_memory |= !ARRAY_PUSH(&reply->keys, keep_text(reading));
    } else if (strcmp(path, "/ListBucketResult/IsTruncated") == 0) {
        reply->is_truncated = strcmp(text, "true") == 0;
        reply->is_listing = reply->is_truncated || strcmp(text, "false") == 0;
    } else if (strcmp(path, "/Error/Code") == 0 && is_error_code(text)) {
        reply->error_code = keep_text(reading);
    }
}

static void open_element(void *context, const char *name, const char **attributes)
{
    struct reading *reading = context;

    (void)attributes;
    buffer_printf(&reading->path, "/%s", name);
    buffer_truncate(&reading->text, 0);
}

static void close_element(void *context, const char *name)
{
    struct reading *reading = context;

    reading->is_out_of_memory |= reading->path.failed || reading->text.failed;
    if (!reading->is_out_of_memory) {
        take_element(reading, buffer_text(&reading->path), buffer_text(&reading->text));
        buffer_truncate(&reading->path, reading->path.size - strlen(name) - 1);
        buffer_truncate(&reading->text, 0);
    }
}

static void add_text(void *context, const char *text, int length)
{
    buffer_append(&((struct reading *)context)->text, text, (size_t)length);
}

bool s3_reply_parse(const void *bytes, size_t size, struct s3_reply *reply, struct error *error)
{
    CLEANUP(reading_release) struct reading reading = {.reply = reply};
    XML_Parser parser = XML_ParserCreate(NULL);

    if (!parser) {
        return failure_memory(error);
    }
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    if (size > INT_MAX || XML_Parse(parser, bytes, (int)size, XML_TRUE) != XML_STATUS_OK) {
        reply->is_listing = false;
        reply->error_code = NULL;
    }
    reading.is_out_of_memory |= XML_GetErrorCode(parser) == XML_ERROR_NO_MEMORY;
    XML_ParserFree(parser);
    return !reading.is_out_of_memory || failure_memory(error);
}

void s3_reply_release(struct s3_reply *reply)
{
    free(reply->keys.items);
    arena_release(&reply->text);
}
