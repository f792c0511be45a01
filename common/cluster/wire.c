#include "common/cluster/wire.h"

#include <inttypes.h>
#include <xxhash.h>

#include "common/cluster/limits.h"

enum {
    /* Two bytes can unpack into a struct, so crafted input could otherwise grow fifty-fold. */
    UNPACKED_GROWTH = 12,
    UNPACKED_SLACK_BYTES = 1 << 20
};

struct unpacking {
    struct arena *arena;
    size_t bytes_left;
    bool is_out_of_memory;
};

static void *allocate_unpacked(void *context, size_t size)
{
    struct unpacking *unpacking = context;

    if (size > unpacking->bytes_left) {
        return NULL;
    }
    unpacking->bytes_left -= size;
    void *memory = arena_alloc(unpacking->arena, 1, size);
    unpacking->is_out_of_memory |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

void *wire_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                  struct arena *arena, struct error *error)
{
    struct unpacking unpacking = {arena, size * UNPACKED_GROWTH + UNPACKED_SLACK_BYTES, false};
    ProtobufCAllocator allocator = {allocate_unpacked, leave_to_arena, &unpacking};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);

    if (unpacking.is_out_of_memory) {
        (void)failure_memory(error);
    } else if (!message) {
        error_set(error, ERROR_REFUSED, "malformed %s message", descriptor->short_name);
    }
    return message;
}

bool wire_pack(const ProtobufCMessage *message, struct buffer *out, struct error *error)
{
    uint8_t *room = buffer_extend(out, protobuf_c_message_get_packed_size(message));

    if (!room) {
        return failure_memory(error);
    }
    (void)protobuf_c_message_pack(message, room);
    return true;
}

ProtobufCBinaryData wire_bytes(const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){.len = size, .data = (uint8_t *)(bytes ? bytes : "")};
}

char *wire_text(const char *text)
{
    return (char *)text;
}

enum outcome wire_outcome_of_error(const struct error *error)
{
    if (error->kind == ERROR_TOO_NEW) {
        return OUTCOME_TOO_NEW;
    }
    return error->kind == ERROR_REFUSED ? OUTCOME_REFUSED : OUTCOME_PASSING;
}

bool frame_encode(const struct frame *frame, struct buffer *out, struct error *error)
{
    Wire__Frame message = WIRE__FRAME__INIT;

    message.version = WIRE_VERSION;
    message.kind = frame->kind;
    message.call = frame->call;
    message.operation = frame->operation;
    message.has_operation = frame->operation != 0;
    message.patience_ms = frame->patience_ms;
    message.has_patience_ms = frame->patience_ms != 0;
    message.size = frame->size;
    message.has_size = frame->size != 0;
    message.digest = frame->digest;
    message.has_digest = frame->digest != 0;
    message.offset = frame->offset;
    message.has_offset = frame->offset != 0;
    message.data = wire_bytes(frame->data, frame->data_size);
    message.has_data = frame->data_size != 0;
    message.outcome = frame->outcome;
    message.has_outcome = frame->outcome != 0;
    message.format = frame->format;
    message.has_format = frame->format > 1;
    message.clock_ns = frame->clock_ns;
    message.has_clock_ns = frame->clock_ns != 0;
    if (out->failed) {
        buffer_release(out);
    }
    buffer_truncate(out, 0);
    return wire_pack(&message.base, out, error);
}

bool frame_decode(const void *bytes, size_t size, struct arena *arena, struct frame *frame,
                  struct error *error)
{
    const Wire__Frame *message = wire_unpack(&wire__frame__descriptor, bytes, size, arena, error);

    if (!message) {
        return false;
    }
    *frame = (struct frame){
        .version = message->version,
        .kind = message->kind,
        .call = message->call,
        .operation = message->operation,
        .patience_ms = message->patience_ms,
        .size = message->size,
        .digest = message->digest,
        .offset = message->offset,
        .data = message->data.data,
        .data_size = message->data.len,
        .outcome = message->outcome,
        .format = (uint32_t)max_u64(message->format, 1),
        .clock_ns = message->clock_ns,
    };
    return true;
}

void frame_carry_chunk(struct frame *frame, const struct buffer *body, uint64_t offset)
{
    frame->offset = offset;
    frame->data_size = min_u64(body->size - offset, CHUNK_BYTES);
    frame->data = frame->data_size ? body->bytes + offset : NULL;
}

uint64_t wire_body_digest(const struct buffer *body)
{
    return XXH3_64bits(buffer_text(body), body->size);
}

bool wire_body_add_chunk(struct buffer *body, uint64_t size, const struct frame *frame,
                         struct error *error)
{
    /* Whole chunks only, so that a trickle cannot keep a transfer alive. */
    uint64_t expected = min_u64(size - body->size, CHUNK_BYTES);

    if (frame->offset != body->size || frame->data_size != expected) {
        return failure(error, "expected %" PRIu64 " bytes at offset %zu, not %zu at %" PRIu64,
                       expected, body->size, frame->data_size, frame->offset);
    }
    if (expected > 0) {
        buffer_append(body, frame->data, frame->data_size);
    }
    return buffer_check(body, error);
}

Wire__Selection wire_from_selection(const struct selection *selection)
{
    Wire__Selection message = WIRE__SELECTION__INIT;

    message.since_ns = selection->since_ns;
    message.until_ns = selection->until_ns;
    message.hosts = (char **)selection->hosts.items;
    message.n_hosts = selection->hosts.count;
    message.labels = (char **)selection->labels.items;
    message.n_labels = selection->labels.count;
    return message;
}

bool wire_to_selection(const Wire__Selection *message, struct selection *selection,
                       struct error *error)
{
    if (message->n_hosts > HOST_PATTERN_LIMIT || message->n_labels > LABEL_LIMIT) {
        return failure_refused(error, "a selection has at most %d hosts and %d labels",
                               HOST_PATTERN_LIMIT, LABEL_LIMIT);
    }
    *selection = (struct selection){
        .since_ns = message->since_ns,
        .until_ns = message->until_ns,
        .hosts = {.items = (const char **)message->hosts, .count = message->n_hosts},
        .labels = {.items = (const char **)message->labels, .count = message->n_labels},
    };
    if (!selection_validate(selection, error)) {
        error->kind = ERROR_REFUSED;
        return false;
    }
    return true;
}
