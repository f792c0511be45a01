/* What an archive says, and how it is reached: S3's XML, the names of objects, the credentials
 * file. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "aggregator/objects/s3_access.h"
#include "aggregator/objects/s3_reply.h"
#include "aggregator/store/archived_copy.h"
#include "fuzz/target.h"

static void read_name(const char *name)
{
    struct archived_copy archived;
    struct object_transfer transfer;

    if (archived_copy_parse(name, &archived)) {
        archived_copy_name(&archived, &transfer);
        assert(strcmp(transfer.name, name) == 0 && !strchr(name, '/'));
    }
}

static void read_reply(const uint8_t *data, size_t size)
{
    AUTO_S3_REPLY struct s3_reply reply = {0};
    struct error error;
    bool is_read = s3_reply_parse(data, size, &reply, &error);

    assert(is_read && !(reply.is_listing && reply.error_code));
    for (const char *code = reply.error_code; code && *code; code++) {
        assert(isalnum((unsigned char)*code));
    }
    for (size_t i = 0; i < reply.keys.count; i++) {
        read_name(reply.keys.items[i]);
    }
}

static void read_credentials(const uint8_t *data, size_t size)
{
    CLEANUP(s3_access_release) struct s3_access access = {0};
    struct error error;

    if (s3_access_parse_file(data, size, "default", &access, &error)) {
        assert(access.secret[0] && memmem(data, size, access.secret, strlen(access.secret)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_reply(data, size);
    read_credentials(data, size);
    return 0;
}
