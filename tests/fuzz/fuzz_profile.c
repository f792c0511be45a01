/*
 * Decodes a profile, then merges, finishes and encodes what was accepted.
 *
 * Checksums would stop nearly every mutation at the door, so an input that does not start with the
 * magic is taken as bare chunks (a u16 kind, a u16 size, the protobuf) and is framed first.
 */
#include <stdlib.h>

#include "common/profile/chunks.h"
#include "common/profile/profile_file.h"
#include "common/profile/service_selection.h"
#include "fuzz/target.h"

enum {
    MEMORY_LIMIT_BYTES = 16 << 20
};

static const struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL};

static void expect(bool condition)
{
    if (!condition) {
        abort();
    }
}

static void frame(const uint8_t *data, size_t size, struct buffer *file)
{
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    CLEANUP(buffer_release) struct buffer payload = {0};
    struct cursor input = cursor_over(data, size);
    struct error error;

    expect(chunk_writer_start(&writer, 1, COMPRESS_FAST, file, &error));
    for (;;) {
        uint16_t kind = cursor_u16(&input);
        struct cursor body = cursor_slice(&input, cursor_u16(&input));

        buffer_truncate(&payload, 0);
        buffer_append(&payload, body.bytes, body.size);
        expect(chunk_write(&writer, input.overrun ? CHUNK_END : kind, &payload, NULL, &error));
        if (input.overrun) {
            return;
        }
    }
}

static void use(const struct profile *profile)
{
    const struct profile_needs kept = {ALL_TABLES, DIMENSION_STACK};
    AUTO_PROFILE struct profile *sum = NULL;
    AUTO_PROFILE struct profile *again = NULL;
    CLEANUP(buffer_release) struct buffer file = {0};
    struct error error;

    expect(profile_reduce(profile, kept, PROFILE_FORMAT, &sum, &error));
    expect(profile_encode(sum, COMPRESS_FAST, &file, &error));
    expect(profile_decode(file.bytes, file.size, everything, UINT64_MAX, &again, &error));
}

/* As a report on one service, and as a shard that is asked for one part. */
static void select_from(const struct buffer *bytes)
{
    const char *globs[] = {"*a*"};
    const struct profile_needs by_service = {ALL_TABLES, DIMENSION_SERVICE};
    const struct profile_scope scopes[] = {
        {{ALL_TABLES, 0}, .services = {globs, 1, 1}},
        {by_service, .rows = SCOPE_RECORDINGS},
        {by_service, .rows = SCOPE_PART, .part = "cart", .is_for_encoding = true},
    };
    struct profile_file file = profile_file_in_memory(bytes->bytes, bytes->size);

    file.memory_limit = MEMORY_LIMIT_BYTES;
    for (const struct profile_scope *scope = scopes; scope < scopes + LENGTH_OF(scopes); scope++) {
        AUTO_PROFILE struct profile *profile = NULL;
        CLEANUP(buffer_release) struct buffer encoded = {0};
        struct error error;

        if (profile_file_read(&file, scope, &profile, &error) && profile) {
            expect(profile_finish(profile, &error));
            expect(scope->services.count == 0 || service_selection_restate(profile, &error));
            expect(profile_encode(profile, COMPRESS_FAST, &encoded, &error));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer file = {0};
    AUTO_PROFILE struct profile *profile = NULL;
    struct error error;

    if (profile_sniff(data, size)) {
        buffer_append(&file, data, size);
    } else {
        frame(data, size, &file);
    }
    if (profile_decode(file.bytes, file.size, everything, MEMORY_LIMIT_BYTES, &profile, &error)) {
        use(profile);
    }
    select_from(&file);
    return 0;
}
