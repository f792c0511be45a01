/*
 * A shard without its sockets: frames go through the protocol, the operations and a real store.
 *
 * The input is a series of steps, each a control byte, a 16-bit length and that many bytes. These
 * are a frame; or, so that the fuzzer need not guess digests, the body of a well-formed call.
 */
#include <assert.h>

#include "aggregator/server/calls.h"
#include "aggregator/store/rollup.h"
#include "common/cluster/stored_copy.h"
#include "common/util/cursor.h"
#include "common/util/file.h"
#include "fuzz/target.h"

enum {
    STEP_LIMIT = 32,
    OPERATION_BITS = 0x0f, /* 0: the bytes are a frame */
    SECOND_PEER = 0x10,
    AS_COLLECTOR = 0x20,
    HOLD_JOBS = 0x40, /* leave them running for now */
    LET_TIME_PASS = 0x80,
};

struct bench {
    struct shard_state state;
    struct lane_worker worker;
    struct calls *calls;
    ARRAY_OF(struct job *) submitted;
    uint64_t now_ns;
};

/* Whatever the shard says must be a frame that a client can read. */
static bool check_sent(void *context, const struct peer *peer, const struct buffer *bytes)
{
    CLEANUP(arena_release) struct arena arena = {0};
    struct frame frame;
    struct error error;
    bool decodes = frame_decode(bytes->bytes, bytes->size, &arena, &frame, &error);

    (void)context;
    (void)peer;
    assert(decodes && bytes->size <= FRAME_LIMIT_BYTES);
    return true;
}

static void hold_job(void *context, struct job *job)
{
    struct bench *bench = context;
    bool held = array_reserve(&bench->submitted.items, &bench->submitted.capacity,
                              bench->submitted.count + 1, sizeof(void *));

    assert(held && job->spec->roles & 1U << job->role);
    bench->submitted.items[bench->submitted.count++] = job;
}

static void run_jobs(struct bench *bench)
{
    while (bench->submitted.count > 0) {
        struct job *job = bench->submitted.items[--bench->submitted.count];

        job->next = NULL;
        jobs_run(&bench->worker, job);
        calls_finish(bench->calls, job, bench->now_ns);
    }
}

/* What a client does with a shard's replies. */
static void read_as_replies(const uint8_t *bytes, size_t size)
{
    const ProtobufCMessageDescriptor *types[] = {
        &wire__receipt__descriptor,        &wire__merged__descriptor,    &wire__status__descriptor,
        &wire__host_locations__descriptor, &wire__forgotten__descriptor,
    };
    CLEANUP(arena_release) struct arena arena = {0};
    AUTO_ARRAY stored_copy_list copies = {0};
    struct error error;

    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        (void)wire_unpack(types[i], bytes, size, &arena, &error);
    }
    const Wire__Listing *listing =
        wire_unpack(&wire__listing__descriptor, bytes, size, &arena, &error);
    if (listing && stored_copies_unpack(listing, 0, &copies, &error)) {
        stored_copies_sort(&copies);
    }
}

static void take_step(struct bench *bench, uint8_t control, const uint8_t *bytes, size_t size)
{
    CLEANUP(buffer_release) struct buffer body = {0};
    CLEANUP(buffer_release) struct buffer encoded = {0};
    struct peer peer = {.routing_id = {control & SECOND_PEER},
                        .routing_id_size = 1,
                        .role = control & AS_COLLECTOR ? ROLE_COLLECTOR : ROLE_ADMIN};
    struct error error;

    buffer_append(&body, bytes, size);
    struct frame call = {.kind = FRAME_CALL,
                         .operation = control & OPERATION_BITS,
                         .size = size,
                         .digest = wire_body_digest(&body)};
    frame_carry_chunk(&call, &body, 0);
    if (call.operation && frame_encode(&call, &encoded, &error)) {
        calls_receive(bench->calls, &peer, encoded.bytes, encoded.size, bench->now_ns);
    } else {
        calls_receive(bench->calls, &peer, bytes, size, bench->now_ns);
        read_as_replies(bytes, size);
    }
    bench->now_ns += control & LET_TIME_PASS ? STALL_LIMIT_NS + 1 : NS_PER_MS;
    calls_tick(bench->calls, bench->now_ns);
    if (!(control & HOLD_JOBS)) {
        run_jobs(bench);
    }
}

static void play(struct bench *bench, struct cursor input)
{
    const struct rollup_policy policy = {.batch = 2, .deadline_ns = UINT64_MAX};
    struct error error;
    uint64_t sealed = 0;

    for (size_t step = 0; step < STEP_LIMIT && cursor_left(&input) > 0; step++) {
        uint8_t control = cursor_u8(&input);
        size_t size = cursor_u16(&input);

        size = min_u64(size, cursor_left(&input));
        take_step(bench, control, cursor_bytes(&input, size), size);
        if (control & LET_TIME_PASS) {
            bool rolled = rollup_seal_due(&bench->worker.store, &policy, &sealed, &error);

            assert(rolled);
        }
    }
    run_jobs(bench);

    /* No call outlives its deadline, whatever was sent. */
    calls_tick(bench->calls, bench->now_ns + 2 * CALL_LIFETIME_NS);
    assert(meter_read(&bench->state, METER_CALLS) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_release) struct buffer folder = {0};
    struct bench bench = {.worker.state = &bench.state};
    struct error error;

    buffer_printf(&folder, "%s/hitmap-fuzz-XXXXXX", file_temporary_folder());
    bool ready = !folder.failed && mkdtemp((char *)folder.bytes) &&
                 store_open(&bench.worker.store, buffer_text(&folder), STORE_CREATE, NULL, &error);
    state_init(&bench.state, &(struct shard_options){.folder = buffer_text(&folder)});
    bench.calls = calls_new(&bench.state, (struct call_hooks){&bench, check_sent, hold_job});
    assert(ready && bench.calls);

    play(&bench, cursor_over(data, size));

    calls_free(bench.calls);
    free(bench.submitted.items);
    store_close(&bench.worker.store);
    state_release(&bench.state);
    bool removed = file_remove_tree(buffer_text(&folder), &error);
    assert(removed);
    return 0;
}
