/*
 * A stream of Arm SPE packets: decoded whole and a byte at a time, which must agree, and then as
 * the trace data of a recording. tests/e2e/reader_corpus.py writes the corpus.
 */
#include "collector/perfdata/format.h"
#include "collector/perfdata/spe/data_src.h"
#include "collector/perfdata/trace_data.h"
#include "common/util/buffer.h"
#include "fuzz/target.h"
#include "support/read_everything.h"

static void append_words(struct buffer *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append_le(out, words[i], sizeof(*words));
    }
}

static void append_outcome(struct buffer *out, enum spe_outcome outcome,
                           const struct spe_record *record)
{
    static const struct spe_core cores[] = {
        {0x410fd4f0, 0}, {0xc00fac40, 0}, {0x480fd060, SPE_SNOOPED}, {0, 0}};
    const uint64_t fields[] = {outcome,           record->ip,      record->data_address,
                               record->timestamp, record->context, record->latency};

    append_words(out, fields, LENGTH_OF(fields));
    for (size_t i = 0; i < LENGTH_OF(cores); i++) {
        buffer_append_le(out, spe_data_src(record, &cores[i]), sizeof(uint64_t));
    }
}

static void decode_in_steps(const uint8_t *data, size_t size, size_t step, struct buffer *out)
{
    struct spe_decoder decoder = {0};
    size_t taken = 0;

    for (size_t end = step; end <= size && step > 0; end += step) {
        struct cursor stream = cursor_over(data + taken, end - taken);
        struct spe_record record;
        enum spe_outcome outcome;

        while ((outcome = spe_decode(&decoder, &stream, &record)) != SPE_NEEDS_MORE) {
            append_outcome(out, outcome, &record);
        }
        if (cursor_left(&stream) >= SPE_LONGEST_PACKET_BYTES) {
            abort();
        }
        taken += stream.position;
    }
}

static void append_record(struct buffer *out, uint32_t type, const uint64_t *words, size_t count)
{
    buffer_append_le(out, type | (RECORD_HEADER_BYTES + count * sizeof(*words)) << 48, 8);
    append_words(out, words, count);
}

static void read_as_recording(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer pipe = {0};
    const uint64_t attr[PERF_ATTR_SIZE_VER0 / sizeof(uint64_t)] = {[3] = PERF_SAMPLE_TIME};
    const uint64_t info[] = {TRACE_ARM_SPE, 2, 4, 0, 1, 0, 0, 4, 0x410fd4f0, 0, 0, 0};
    const uint64_t halves[2][5] = {{size / 2}, {size - size / 2}};

    buffer_append_text(&pipe, "PERFILE2");
    buffer_append_le(&pipe, PIPE_HEADER_BYTES, 8);
    append_record(&pipe, RECORD_ATTR, attr, LENGTH_OF(attr));
    append_record(&pipe, RECORD_AUXTRACE_INFO, info, LENGTH_OF(info));
    for (size_t i = 0; i < LENGTH_OF(halves); i++) {
        append_record(&pipe, RECORD_AUXTRACE, halves[i], LENGTH_OF(halves[i]));
        buffer_append(&pipe, data + i * (size / 2), halves[i][0]);
    }
    read_everything(pipe.bytes, pipe.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer whole = {0};
    CLEANUP(buffer_release) struct buffer piecemeal = {0};

    decode_in_steps(data, size, size, &whole);
    decode_in_steps(data, size, 1, &piecemeal);
    if (whole.size != piecemeal.size ||
        memcmp(buffer_text(&whole), buffer_text(&piecemeal), whole.size) != 0) {
        abort();
    }
    read_as_recording(data, size);
    return 0;
}
