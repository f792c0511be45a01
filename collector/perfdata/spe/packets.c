#include "collector/perfdata/spe/packets.h"

#include "common/util/basics.h"

enum packet_kind {
    PACKET_INVALID,
    PACKET_PADDING,
    PACKET_ALIGNMENT,
    PACKET_END,
    PACKET_TIMESTAMP,
    PACKET_EVENTS,
    PACKET_SOURCE,
    PACKET_CONTEXT,
    PACKET_OPERATION,
    PACKET_ADDRESS,
    PACKET_COUNTER,
};

enum {
    ADDRESS_OF_CODE = 0,
    ADDRESS_OF_DATA = 2,
    ADDRESS_PHYSICAL = 3,
    COUNTER_TOTAL_LATENCY = 0,
    CLASS_OTHER = 0,
    CLASS_LOAD_OR_STORE = 1,
    CLASS_RESERVED = 3,
};

#define ADDRESS_BITS ((UINT64_C(1) << 56) - 1)

struct packet {
    enum packet_kind kind;
    unsigned index; /* which address or counter; an operation's class; an alignment's power of 2 */
    uint64_t payload;
};

static enum packet_kind kind_of(uint8_t header)
{
    static const struct {
        uint8_t mask;
        uint8_t value;
        enum packet_kind kind;
    } kinds[] = {
        {0xf8, 0xb0, PACKET_ADDRESS},   {0xf8, 0x98, PACKET_COUNTER},
        {0xff, 0x00, PACKET_PADDING},   {0xcf, 0x42, PACKET_EVENTS},
        {0xfc, 0x48, PACKET_OPERATION}, {0xcf, 0x43, PACKET_SOURCE},
        {0xff, 0x71, PACKET_TIMESTAMP}, {0xfc, 0x64, PACKET_CONTEXT},
        {0xff, 0x01, PACKET_END},
    };

    for (size_t i = 0; i < LENGTH_OF(kinds); i++) {
        if ((header & kinds[i].mask) == kinds[i].value) {
            return kinds[i].kind;
        }
    }
    return PACKET_INVALID;
}

static uint64_t take_payload(struct cursor *stream, uint8_t header)
{
    switch (header >> 4 & 3) {
    case 0:
        return cursor_u8(stream);
    case 1:
        return cursor_u16(stream);
    case 2:
        return cursor_u32(stream);
    default:
        return cursor_u64(stream);
    }
}

/* A header of two bytes: an alignment, or an address or counter with a wider index. */
static struct packet take_extended(struct cursor *stream, uint8_t first)
{
    uint8_t second = cursor_u8(stream);
    struct packet packet = {.kind = kind_of(second), .index = (first & 3U) << 3 | (second & 7U)};

    if (packet.kind == PACKET_PADDING) {
        return (struct packet){.kind = PACKET_ALIGNMENT, .index = (first & 15U) + 1};
    }
    if (packet.kind != PACKET_ADDRESS && packet.kind != PACKET_COUNTER) {
        return (struct packet){.kind = PACKET_INVALID};
    }
    packet.payload = take_payload(stream, second);
    return packet;
}

static struct packet take_packet(struct cursor *stream)
{
    uint8_t header = cursor_u8(stream);
    struct packet packet = {.kind = kind_of(header), .index = header & 7U};

    if ((header & 0xfc) == 0x20) {
        return take_extended(stream, header);
    }
    if (packet.kind >= PACKET_TIMESTAMP) {
        packet.payload = take_payload(stream, header);
    }
    return packet;
}

/* The top byte of the payload holds flags or a tag; kernel addresses get theirs back. */
static void apply_address(struct spe_record *record, struct packet packet)
{
    uint64_t address = packet.payload & ADDRESS_BITS;

    if (packet.index == ADDRESS_OF_CODE) {
        uint64_t level = packet.payload >> 61 & 3;
        bool in_kernel = packet.payload >> 63 && (level == 1 || level == 2);

        record->ip = in_kernel ? address | ~ADDRESS_BITS : address;
    } else if (packet.index == ADDRESS_OF_DATA) {
        record->data_address = address >> 52 == 15 ? address | ~ADDRESS_BITS : address;
    } else if (packet.index == ADDRESS_PHYSICAL) {
        record->physical_address = address;
    }
}

static enum spe_operation operation_of(struct packet packet)
{
    bool is_vector = (packet.payload & 0x09) == 0x08 || (packet.payload & 0xfc) == 0x04;

    if ((packet.index & 3) == CLASS_LOAD_OR_STORE) {
        return packet.payload & 1 ? SPE_STORE : SPE_LOAD;
    }
    return (packet.index & 3) == CLASS_OTHER && is_vector ? SPE_VECTOR_ARITHMETIC : SPE_OTHER;
}

static void apply(struct spe_record *record, struct packet packet)
{
    switch (packet.kind) {
    case PACKET_TIMESTAMP:
        record->timestamp = packet.payload;
        break;
    case PACKET_EVENTS:
        record->events |= packet.payload;
        break;
    case PACKET_SOURCE:
        record->source = (uint16_t)packet.payload;
        break;
    case PACKET_CONTEXT:
        record->context = (uint32_t)packet.payload;
        record->has_context = true;
        break;
    case PACKET_OPERATION:
        record->operation = operation_of(packet);
        break;
    case PACKET_ADDRESS:
        apply_address(record, packet);
        break;
    case PACKET_COUNTER:
        if (packet.index == COUNTER_TOTAL_LATENCY) {
            record->latency = (uint16_t)packet.payload;
        }
        break;
    default:
        break;
    }
}

static void advance(struct spe_decoder *decoder, struct cursor *stream, size_t size)
{
    cursor_skip(stream, size);
    decoder->offset += size;
}

/* Whether the record had anything in it. */
static bool close_record(struct spe_decoder *decoder, struct spe_record *record)
{
    bool had_packets = decoder->has_packets;

    *record = decoder->record;
    decoder->record = (struct spe_record){0};
    decoder->has_packets = false;
    return had_packets;
}

enum spe_outcome spe_decode(struct spe_decoder *decoder, struct cursor *stream,
                            struct spe_record *record)
{
    for (;;) {
        size_t padding = min_u64(decoder->padding_left, cursor_left(stream));

        advance(decoder, stream, padding);
        decoder->padding_left -= padding;

        struct cursor rest = *stream;
        rest.big_endian = false;
        struct packet packet = take_packet(&rest);
        if (rest.overrun) {
            return SPE_NEEDS_MORE;
        }
        bool is_invalid = packet.kind == PACKET_INVALID ||
                          (packet.kind == PACKET_OPERATION && (packet.index & 3) == CLASS_RESERVED);
        advance(decoder, stream,
                packet.kind == PACKET_INVALID ? 1 : rest.position - stream->position);

        if (is_invalid) {
            if (close_record(decoder, record)) {
                return SPE_BROKEN_RECORD;
            }
        } else if (packet.kind == PACKET_ALIGNMENT) {
            decoder->padding_left = -decoder->offset & ((UINT64_C(1) << packet.index) - 1);
        } else if (packet.kind != PACKET_PADDING) {
            apply(&decoder->record, packet);
            decoder->has_packets = true;
        }
        if (packet.kind == PACKET_END || packet.kind == PACKET_TIMESTAMP) {
            (void)close_record(decoder, record);
            return SPE_RECORD;
        }
    }
}
