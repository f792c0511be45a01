#include "aggregator/server/calls.h"
#include "common/util/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#define SHORTEST_BEAT_NS (50 * NS_PER_MS)
#define LONGEST_BEAT_NS (2 * NS_PER_SECOND)

enum call_stage {
    STAGE_WAITING,
    STAGE_RECEIVING,
    STAGE_RUNNING,
    STAGE_REPLYING,
};

struct open_call {
    struct job job; /* first, so that a finished job leads back to its call */
    struct peer peer;
    enum call_stage stage;
    bool is_abandoned; /* running for a caller that has gone */
    uint64_t number;
    uint64_t size;
    uint64_t digest;
    uint64_t reply_sent;
    uint64_t beat_ns; /* between signs of life */
    uint64_t next_beat_ns;
    uint64_t deadline_ns;
    TAILQ_ENTRY(open_call) link;
};

TAILQ_HEAD(call_list, open_call);

struct lane_load {
    struct call_list waiting; /* oldest first */
    struct call_list active;
    size_t waiting_count;
    size_t active_count;
    uint64_t body_bytes;
};

struct calls {
    struct shard_state *state;
    struct call_hooks hooks;
    struct lane_load lanes[LANE_COUNT];
    struct buffer encoded;
    uint64_t now_ns;
};

struct lane_limits lane_limits_of(enum lane_id lane)
{
    if (lane == LANE_UPLOADS) {
        return (struct lane_limits){.active = 128, .body_bytes = 64 * MIB, .waiting = 4096};
    }
    return (struct lane_limits){.active = 8, .body_bytes = 64 * MIB, .waiting = 1024};
}

struct calls *calls_new(struct shard_state *state, struct call_hooks hooks)
{
    struct calls *calls = calloc(1, sizeof(*calls));

    if (!calls) {
        return NULL;
    }
    calls->state = state;
    calls->hooks = hooks;
    for (enum lane_id lane = 0; lane < LANE_COUNT; lane++) {
        TAILQ_INIT(&calls->lanes[lane].waiting);
        TAILQ_INIT(&calls->lanes[lane].active);
    }
    return calls;
}

static struct lane_load *load_of(struct calls *calls, const struct open_call *call)
{
    return &calls->lanes[call->job.spec->lane];
}

static void close_call(struct calls *calls, struct open_call *call)
{
    struct lane_load *load = load_of(calls, call);

    if (call->stage == STAGE_WAITING) {
        TAILQ_REMOVE(&load->waiting, call, link);
        load->waiting_count--;
    } else {
        TAILQ_REMOVE(&load->active, call, link);
        load->active_count--;
        load->body_bytes -= call->size;
    }
    job_release(&call->job);
    free(call);
}

/* The visitor may close the call that it is given, and no other. */
static void visit_calls(struct calls *calls, void (*visit)(struct calls *, struct open_call *))
{
    for (enum lane_id lane = 0; lane < LANE_COUNT; lane++) {
        struct call_list *lists[] = {&calls->lanes[lane].waiting, &calls->lanes[lane].active};

        for (size_t i = 0; i < LENGTH_OF(lists); i++) {
            for (struct open_call *call = TAILQ_FIRST(lists[i]), *next; call; call = next) {
                next = TAILQ_NEXT(call, link);
                visit(calls, call);
            }
        }
    }
}

void calls_free(struct calls *calls)
{
    if (calls) {
        visit_calls(calls, close_call);
        buffer_release(&calls->encoded);
        free(calls);
    }
}

static void abandon_call(struct calls *calls, struct open_call *call)
{
    if (call->stage == STAGE_RUNNING) {
        call->is_abandoned = true;
        atomic_store(&call->job.cancelled, true);
    } else {
        close_call(calls, call);
    }
}

/* A client chooses its routing id, so the key is part of who it is. */
static bool is_from(const struct open_call *call, const struct peer *peer)
{
    return call->peer.routing_id_size == peer->routing_id_size &&
           memcmp(call->peer.routing_id, peer->routing_id, peer->routing_id_size) == 0 &&
           strcmp(call->peer.key.text, peer->key.text) == 0 && !call->is_abandoned;
}

static struct open_call *find_in(const struct call_list *list, const struct peer *peer)
{
    struct open_call *call = TAILQ_FIRST(list);

    while (call && !is_from(call, peer)) {
        call = TAILQ_NEXT(call, link);
    }
    return call;
}

/* A connection has one call at a time. */
static struct open_call *find_call(const struct calls *calls, const struct peer *peer)
{
    struct open_call *call = NULL;

    for (enum lane_id lane = 0; lane < LANE_COUNT && !call; lane++) {
        call = find_in(&calls->lanes[lane].active, peer);
    }
    for (enum lane_id lane = 0; lane < LANE_COUNT && !call; lane++) {
        call = find_in(&calls->lanes[lane].waiting, peer);
    }
    return call;
}

static bool send_frame(struct calls *calls, const struct peer *peer, struct frame frame)
{
    struct error error;

    return frame_encode(&frame, &calls->encoded, &error) &&
           calls->hooks.send(calls->hooks.context, peer, &calls->encoded);
}

static bool send_reply(struct calls *calls, const struct peer *peer, uint64_t number,
                       uint32_t format, enum outcome outcome, const struct buffer *body)
{
    struct frame frame = {.kind = FRAME_REPLY,
                          .call = number,
                          .outcome = outcome,
                          .format = format,
                          .clock_ns = format >= 3 ? timestamp_now() : 0,
                          .size = body->size,
                          .digest = wire_body_digest(body)};

    frame_carry_chunk(&frame, body, 0);
    return send_frame(calls, peer, frame);
}

PRINTF_LIKE(6)
static void turn_away(struct calls *calls, const struct peer *peer, uint64_t number,
                      enum meter meter, enum outcome outcome, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer reason = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    meter_add(calls->state, meter, 1);
    state_log(calls->state, LOG_WARNING, "turned away %s: %s", peer->description,
              buffer_text(&reason));
    (void)send_reply(calls, peer, number, 1, outcome, &reason);
}

/* What broke in transit may arrive whole next time. */
static void break_off(struct calls *calls, struct open_call *call, const char *reason)
{
    turn_away(calls, &call->peer, call->number, METER_MALFORMED, OUTCOME_PASSING, "%s: %s",
              call->job.spec->name, reason);
    abandon_call(calls, call);
}

/* Pulls the next chunk of an admitted call's body, or hands the whole of it to a worker. */
static void advance(struct calls *calls, struct open_call *call)
{
    const struct buffer *body = &call->job.body;

    if (body->size < call->size) {
        struct frame pull = {.kind = FRAME_PULL, .call = call->number, .offset = body->size};

        call->deadline_ns = calls->now_ns + STALL_LIMIT_NS;
        if (!send_frame(calls, &call->peer, pull)) {
            close_call(calls, call);
        }
    } else if (wire_body_digest(body) != call->digest) {
        break_off(calls, call, "its body does not match its digest");
    } else {
        call->stage = STAGE_RUNNING;
        call->deadline_ns = calls->now_ns + CALL_LIFETIME_NS;
        calls->hooks.submit(calls->hooks.context, &call->job);
    }
}

static void admit_in_lane(struct calls *calls, enum lane_id lane)
{
    struct lane_load *load = &calls->lanes[lane];
    struct lane_limits limits = lane_limits_of(lane);

    for (struct open_call *call = TAILQ_FIRST(&load->waiting), *next; call; call = next) {
        if (load->active_count >= limits.active ||
            (load->active_count > 0 && load->body_bytes + call->size > limits.body_bytes)) {
            return;
        }
        next = TAILQ_NEXT(call, link);
        TAILQ_REMOVE(&load->waiting, call, link);
        TAILQ_INSERT_TAIL(&load->active, call, link);
        load->waiting_count--;
        load->active_count++;
        load->body_bytes += call->size;
        call->stage = STAGE_RECEIVING;
        advance(calls, call);
    }
}

static void admit_waiting(struct calls *calls)
{
    size_t open = 0;

    for (enum lane_id lane = 0; lane < LANE_COUNT; lane++) {
        admit_in_lane(calls, lane);
        open += calls->lanes[lane].waiting_count + calls->lanes[lane].active_count;
    }
    meter_set(calls->state, METER_CALLS, open);
}

/* The operation that the frame calls for, or NULL once the caller has been told why not. */
static const struct operation_spec *vet_call(struct calls *calls, const struct peer *peer,
                                             const struct frame *frame)
{
    const struct operation_spec *spec = operation_spec_of(frame->operation);

    if (!spec) {
        turn_away(calls, peer, frame->call, METER_MALFORMED, OUTCOME_DENIED,
                  "knows no operation %u: upgrade the shard", frame->operation);
    } else if (!(spec->roles & 1U << peer->role)) {
        turn_away(calls, peer, frame->call, METER_DENIED, OUTCOME_DENIED,
                  "refused the key: its role is %s, which may not %s", role_name(peer->role),
                  spec->name);
    } else if (frame->size > spec->body_limit_bytes) {
        turn_away(calls, peer, frame->call, METER_MALFORMED, OUTCOME_REFUSED,
                  "%s: %" PRIu64 " bytes are over the limit of %" PRIu64, spec->name, frame->size,
                  spec->body_limit_bytes);
    } else if (calls->lanes[spec->lane].waiting_count >= lane_limits_of(spec->lane).waiting) {
        turn_away(calls, peer, frame->call, METER_BUSY, OUTCOME_PASSING,
                  "is busy: %zu calls are waiting", calls->lanes[spec->lane].waiting_count);
    } else {
        return spec;
    }
    return NULL;
}

static void begin_call(struct calls *calls, const struct peer *peer, const struct frame *frame)
{
    const struct operation_spec *spec = vet_call(calls, peer, frame);
    struct error error;

    if (!spec) {
        return;
    }
    struct open_call *call = calloc(1, sizeof(*call));
    if (!call) {
        turn_away(calls, peer, frame->call, METER_BUSY, OUTCOME_PASSING, "out of memory");
        return;
    }
    call->job.spec = spec;
    call->job.role = peer->role;
    call->job.format = (uint32_t)min_u64(frame->format, PROFILE_FORMAT);
    memcpy(call->job.caller, peer->description, sizeof(call->job.caller));
    memcpy(call->job.key_name, peer->key_name, sizeof(call->job.key_name));
    call->peer = *peer;
    call->number = frame->call;
    call->size = frame->size;
    call->digest = frame->digest;
    call->beat_ns =
        min_u64(max_u64(frame->patience_ms * NS_PER_MS / 4, SHORTEST_BEAT_NS), LONGEST_BEAT_NS);
    call->next_beat_ns = calls->now_ns + call->beat_ns;
    call->deadline_ns = calls->now_ns + CALL_LIFETIME_NS;
    TAILQ_INSERT_TAIL(&calls->lanes[spec->lane].waiting, call, link);
    calls->lanes[spec->lane].waiting_count++;
    if (frame->size <= INLINE_BODY_BYTES &&
        !wire_body_add_chunk(&call->job.body, call->size, frame, &error)) {
        break_off(calls, call, error.message);
    }
}

static void serve_pull(struct calls *calls, struct open_call *call, uint64_t offset)
{
    struct frame chunk = {.kind = FRAME_CHUNK, .call = call->number};

    /* In order only, or a caller could hold its place for ever. */
    if (offset != call->reply_sent) {
        break_off(calls, call, "a pull out of order");
        return;
    }
    frame_carry_chunk(&chunk, &call->job.reply, offset);
    call->reply_sent += chunk.data_size;
    call->deadline_ns = calls->now_ns + STALL_LIMIT_NS;
    if (!send_frame(calls, &call->peer, chunk) || call->reply_sent == call->job.reply.size) {
        close_call(calls, call);
    }
}

static void continue_call(struct calls *calls, struct open_call *call, const struct frame *frame)
{
    struct error error;

    if (frame->kind == FRAME_PULL && call->stage == STAGE_REPLYING) {
        serve_pull(calls, call, frame->offset);
    } else if (frame->kind != FRAME_CHUNK || call->stage != STAGE_RECEIVING) {
        break_off(calls, call, "a frame out of turn");
    } else if (!wire_body_add_chunk(&call->job.body, call->size, frame, &error)) {
        break_off(calls, call, error.message);
    } else {
        advance(calls, call);
    }
}

static void dispatch_frame(struct calls *calls, const struct peer *peer, const struct frame *frame)
{
    struct open_call *call = find_call(calls, peer);
    bool is_welcome = peer->role != ROLE_NONE && frame->version == WIRE_VERSION;

    if (is_welcome && call && call->number == frame->call && frame->kind != FRAME_CALL) {
        continue_call(calls, call, frame);
        return;
    }
    if (call) {
        abandon_call(calls, call);
    }
    if (peer->role == ROLE_NONE) {
        turn_away(calls, peer, frame->call, METER_DENIED, OUTCOME_DENIED,
                  "refused the key: it has been revoked");
    } else if (frame->version != WIRE_VERSION) {
        turn_away(calls, peer, frame->call, METER_MALFORMED, OUTCOME_DENIED,
                  "speaks protocol %d, not %u", WIRE_VERSION, frame->version);
    } else if (frame->kind == FRAME_CALL) {
        begin_call(calls, peer, frame);
    } else {
        turn_away(calls, peer, frame->call, METER_MALFORMED, OUTCOME_PASSING,
                  "has no such call under way");
    }
}

void calls_receive(struct calls *calls, const struct peer *peer, const void *bytes, size_t size,
                   uint64_t now_ns)
{
    CLEANUP(arena_release) struct arena arena = {0};
    struct frame frame;
    struct error error;

    calls->now_ns = now_ns;
    if (frame_decode(bytes, size, &arena, &frame, &error)) {
        dispatch_frame(calls, peer, &frame);
    } else {
        turn_away(calls, peer, 0, METER_MALFORMED, wire_outcome_of_error(&error), "%s",
                  error.message);
    }
    admit_waiting(calls);
}

static void begin_reply(struct calls *calls, struct open_call *call)
{
    struct job *job = &call->job;

    if (job->reply.size > REPLY_LIMIT_BYTES) {
        job_decline(job, OUTCOME_REFUSED, "the reply is over the limit of %" PRIu64 " MiB",
                    REPLY_LIMIT_BYTES / MIB);
    }
    call->stage = STAGE_REPLYING;
    call->reply_sent = min_u64(job->reply.size, CHUNK_BYTES);
    call->deadline_ns = calls->now_ns + STALL_LIMIT_NS;
    if (call->is_abandoned ||
        !send_reply(calls, &call->peer, call->number, job->format, job->outcome, &job->reply) ||
        call->reply_sent == job->reply.size) {
        close_call(calls, call);
    }
}

void calls_finish(struct calls *calls, struct job *first, uint64_t now_ns)
{
    calls->now_ns = now_ns;
    for (struct job *job = first, *next; job; job = next) {
        next = job->next;
        begin_reply(calls, (struct open_call *)job);
    }
    admit_waiting(calls);
}

/* A sign of life that cannot be sent is also how a killed caller is noticed. */
static void tend_call(struct calls *calls, struct open_call *call)
{
    if (call->is_abandoned) {
        return;
    }
    if (calls->now_ns > call->deadline_ns) {
        turn_away(calls, &call->peer, call->number, METER_BUSY, OUTCOME_PASSING, "%s: timed out",
                  call->job.spec->name);
        abandon_call(calls, call);
    } else if (calls->now_ns >= call->next_beat_ns) {
        struct frame beat = {.kind = FRAME_WORKING, .call = call->number};

        call->next_beat_ns = calls->now_ns + call->beat_ns;
        if (!send_frame(calls, &call->peer, beat)) {
            abandon_call(calls, call);
        }
    }
}

void calls_tick(struct calls *calls, uint64_t now_ns)
{
    calls->now_ns = now_ns;
    visit_calls(calls, tend_call);
    admit_waiting(calls);
}

static void cancel_call(struct calls *calls, struct open_call *call)
{
    (void)calls;
    atomic_store(&call->job.cancelled, true);
}

void calls_cancel_all(struct calls *calls)
{
    visit_calls(calls, cancel_call);
}
