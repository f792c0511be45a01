/* The frames and bodies of proto/wire.proto. docs/protocol.md describes the exchange. */
#ifndef COMMON_CLUSTER_WIRE_H
#define COMMON_CLUSTER_WIRE_H

#include "common/profile/selection.h"
#include "common/util/buffer.h"
#include "wire.pb-c.h"

enum {
    WIRE_VERSION = 1
};

/* The values of these three enums are part of the protocol. */
enum frame_kind {
    FRAME_CALL = 1,
    FRAME_PULL, /* from whoever receives a body */
    FRAME_CHUNK,
    FRAME_WORKING,
    FRAME_REPLY,
};

enum operation {
    OPERATION_PING = 1,
    OPERATION_UPLOAD,
    OPERATION_NOTE_LOCATIONS,
    OPERATION_SUPERSEDE,
    OPERATION_LIST,
    OPERATION_MERGE,
    OPERATION_LIST_LOCATIONS,
    OPERATION_STATUS,
    OPERATION_FORGET,
    OPERATION_DRAIN,
    OPERATION_FETCH,
    OPERATION_ADOPT,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_PASSING,  /* down, busy or out of disk: the same call may succeed later */
    OUTCOME_DENIED,   /* the key or the protocol version: nothing helps until someone acts */
    OUTCOME_REFUSED,  /* what was sent, which will never be taken */
    OUTCOME_DRAINING, /* the shard does not have this recording, and takes no new ones */
    OUTCOME_STALE,    /* a listed recording is no longer there */
    OUTCOME_COUNT,
};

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
