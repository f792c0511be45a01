/* The shard's admission of calls and its deadlines, on a clock of the test's own. */
#include "aggregator/server/calls.h"
#include "support/testing.h"

struct rig {
    struct shard_state state;
    struct calls *calls;
    size_t frames[FRAME_REPLY + 1]; /* sent, by kind */
    uint32_t last_outcome;
    struct job *last_job;
    bool callers_are_gone;
};

static bool count_frame(void *context, const struct peer *peer, const struct buffer *bytes)
{
    CLEANUP(arena_release) struct arena arena = {0};
    struct rig *rig = context;
    struct frame frame;

    (void)peer;
    assert_succeeds(frame_decode(bytes->bytes, bytes->size, &arena, &frame, &error));
    require(frame.kind <= FRAME_REPLY);
    rig->frames[frame.kind]++;
    rig->last_outcome = frame.kind == FRAME_REPLY ? frame.outcome : rig->last_outcome;
    return !rig->callers_are_gone;
}

static void keep_job(void *context, struct job *job)
{
    ((struct rig *)context)->last_job = job;
}

static int set_up(void **state)
{
    struct rig *rig = calloc(1, sizeof(*rig));

    require(rig);
    state_init(&rig->state, &(struct shard_options){0});
    rig->calls = calls_new(&rig->state, (struct call_hooks){rig, count_frame, keep_job});
    require(rig->calls);
    *state = rig;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    calls_free(rig->calls);
    state_release(&rig->state);
    free(rig);
    return 0;
}

static void call_from(struct rig *rig, size_t caller, enum operation operation, uint64_t size)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct peer peer = {.routing_id_size = sizeof(caller), .role = ROLE_ADMIN};
    struct frame frame = {.kind = FRAME_CALL,
                          .operation = operation,
                          .size = size,
                          .digest = wire_body_digest(&bytes)};

    memcpy(peer.routing_id, &caller, sizeof(caller));
    assert_succeeds(frame_encode(&frame, &bytes, &error));
    calls_receive(rig->calls, &peer, bytes.bytes, bytes.size, 0);
}

static void uploads_wait_their_turn_and_the_surplus_is_told_to_come_back(void **state)
{
    struct lane_limits limits = lane_limits_of(LANE_UPLOADS);
    struct rig *rig = *state;
    size_t caller = 0;

    while (caller < limits.active + limits.waiting) {
        call_from(rig, caller++, OPERATION_UPLOAD, 100000);
    }
    assert_int_equal(rig->frames[FRAME_PULL], limits.active);
    assert_int_equal(rig->frames[FRAME_REPLY], 0);
    call_from(rig, caller++, OPERATION_UPLOAD, 100000);
    assert_int_equal(rig->frames[FRAME_REPLY], 1);
    assert_int_equal(rig->last_outcome, OUTCOME_PASSING);

    call_from(rig, caller, OPERATION_STATUS, 0);
    assert_non_null(rig->last_job);

    /* Those that were let in never send a chunk, and lose their places to the next. */
    calls_tick(rig->calls, STALL_LIMIT_NS + 1);
    assert_int_equal(rig->frames[FRAME_REPLY], 1 + limits.active);
    assert_int_equal(rig->frames[FRAME_PULL], 2 * limits.active);
}

static void large_uploads_share_a_budget_of_bytes(void **state)
{
    uint64_t budget = lane_limits_of(LANE_UPLOADS).body_bytes;
    struct rig *rig = *state;

    call_from(rig, 0, OPERATION_UPLOAD, UPLOAD_LIMIT_BYTES);
    for (size_t caller = 1; caller <= 5; caller++) {
        call_from(rig, caller, OPERATION_UPLOAD, budget / 2);
    }
    assert_int_equal(rig->frames[FRAME_PULL], 1);
    calls_tick(rig->calls, STALL_LIMIT_NS + 1);
    assert_int_equal(rig->frames[FRAME_PULL], 3);
}

static void queries_never_hold_up_an_upload_and_are_cancelled_with_their_callers(void **state)
{
    size_t places = lane_limits_of(LANE_MERGES).active;
    struct rig *rig = *state;

    for (size_t caller = 1; caller <= 2 * places; caller++) {
        call_from(rig, caller, OPERATION_MERGE, 0);
    }
    call_from(rig, 0, OPERATION_UPLOAD, 100000);
    assert_int_equal(rig->frames[FRAME_PULL], 1);

    require(rig->last_job);
    calls_tick(rig->calls, NS_PER_SECOND);
    assert_int_equal(rig->frames[FRAME_WORKING], 2 * places + 1);
    assert_false(atomic_load(&rig->last_job->cancelled));
    rig->callers_are_gone = true;
    calls_tick(rig->calls, 2 * NS_PER_SECOND);
    assert_true(atomic_load(&rig->last_job->cancelled));
    assert_int_equal(meter_read(&rig->state, METER_CALLS), places);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            uploads_wait_their_turn_and_the_surplus_is_told_to_come_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(large_uploads_share_a_budget_of_bytes, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            queries_never_hold_up_an_upload_and_are_cancelled_with_their_callers, set_up,
            tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
