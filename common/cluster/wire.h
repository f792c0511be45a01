/* The frames and bodies of proto/wire.proto. docs/protocol.md describes the exchange. */
#ifndef COMMON_CLUSTER_WIRE_H
#define COMMON_CLUSTER_WIRE_H

#include "common/profile/selection.h"
#include "common/util/buffer.h"
#include "wire.pb-c.h"

enum {
    WIRE_VERSION = 1
};

/* Short names for the enums of wire.proto, which says what each value means. */
enum frame_kind {
    FRAME_CALL = WIRE__FRAME_KIND__CALL,
    FRAME_PULL = WIRE__FRAME_KIND__PULL,
    FRAME_CHUNK = WIRE__FRAME_KIND__CHUNK,
    FRAME_WORKING = WIRE__FRAME_KIND__WORKING,
    FRAME_REPLY = WIRE__FRAME_KIND__REPLY,
};

enum operation {
    OPERATION_PING = WIRE__OPERATION__PING,
    OPERATION_UPLOAD = WIRE__OPERATION__UPLOAD,
    OPERATION_NOTE_LOCATIONS = WIRE__OPERATION__NOTE_LOCATIONS,
    OPERATION_SUPERSEDE = WIRE__OPERATION__SUPERSEDE,
    OPERATION_LIST = WIRE__OPERATION__LIST,
    OPERATION_MERGE = WIRE__OPERATION__MERGE,
    OPERATION_LIST_LOCATIONS = WIRE__OPERATION__LIST_LOCATIONS,
    OPERATION_STATUS = WIRE__OPERATION__STATUS,
    OPERATION_FORGET = WIRE__OPERATION__FORGET,
    OPERATION_DRAIN = WIRE__OPERATION__DRAIN,
    OPERATION_FETCH = WIRE__OPERATION__FETCH,
    OPERATION_ADOPT = WIRE__OPERATION__ADOPT,
    OPERATION_FIND_LOST = WIRE__OPERATION__FIND_LOST,
    OPERATION_EXTEND_HISTORY = WIRE__OPERATION__EXTEND_HISTORY,
    OPERATION_ALLOW_EXPIRY = WIRE__OPERATION__ALLOW_EXPIRY,
};

enum outcome {
    OUTCOME_DONE = WIRE__OUTCOME__DONE,
    OUTCOME_PASSING = WIRE__OUTCOME__PASSING,
    OUTCOME_DENIED = WIRE__OUTCOME__DENIED,
    OUTCOME_REFUSED = WIRE__OUTCOME__REFUSED,
    OUTCOME_DRAINING = WIRE__OUTCOME__DRAINING,
    OUTCOME_STALE = WIRE__OUTCOME__STALE,
    OUTCOME_TOO_NEW = WIRE__OUTCOME__TOO_NEW,
    OUTCOME_COUNT,
};

/* REFUSED or TOO_NEW for an error of that kind, and otherwise PASSING. */
enum outcome wire_outcome_of_error(const struct error *error);

/* Numbers that arrive are unchecked. */
struct frame {
    uint32_t version; /* set by frame_encode */
    uint32_t kind;
    uint64_t call;
    uint32_t operation;
    uint32_t patience_ms;
    uint64_t size;
    uint64_t digest;
    uint64_t offset;
    const uint8_t *data; /* borrowed */
    size_t data_size;
    uint32_t outcome;
    uint32_t format;   /* of a call or a reply; at least 1 when it arrives */
    uint64_t clock_ns; /* of a reply; 0 if it does not say */
};

/* Replaces the contents of `out`. */
MUST_CHECK bool frame_encode(const struct frame *frame, struct buffer *out, struct error *error);

/* The frame's data is put in `arena`. */
MUST_CHECK bool frame_decode(const void *bytes, size_t size, struct arena *arena,
                             struct frame *frame, struct error *error);

/* Points the frame at the chunk of `body` that starts at `offset`, which is within it. */
void frame_carry_chunk(struct frame *frame, const struct buffer *body, uint64_t offset);

uint64_t wire_body_digest(const struct buffer *body);

/* Appends the frame's data to a body that will have `size` bytes, if it is the next chunk. */
MUST_CHECK bool wire_body_add_chunk(struct buffer *body, uint64_t size, const struct frame *frame,
                                    struct error *error);

/* Appends a message to `out`. */
MUST_CHECK bool wire_pack(const ProtobufCMessage *message, struct buffer *out, struct error *error);

/*
 * Returns a message that lives in `arena`, or NULL with the error set. It never takes more than a
 * small multiple of its size in memory.
 */
void *wire_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                  struct arena *arena, struct error *error);

/* protobuf-c has no const: these lend bytes and text to a message that is only to be packed. */
ProtobufCBinaryData wire_bytes(const void *bytes, size_t size);
char *wire_text(const char *text);

/* Each borrows the other's strings. */
Wire__Selection wire_from_selection(const struct selection *selection);
MUST_CHECK bool wire_to_selection(const Wire__Selection *message, struct selection *selection,
                                  struct error *error);

#endif
