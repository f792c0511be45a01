/* Whatever is stored, deleted and rolled up, a shard's answer is the plain merge of what is asked.
 */
#include "aggregator/store/answer.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/rollup.h"
#include "common/util/file.h"
#include "support/random.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 3,
    STEPS = 25,
    RECORDINGS = 24
};

struct recording {
    struct buffer file;
    uint64_t dimensions;
    uint64_t serial; /* 0 while it is not in the store */
};

struct world {
    uint64_t random;
    struct store store;
    struct recording recordings[RECORDINGS];
    uint64_t rollups_read;
};

/* Two days and two label sets, so that there are several groups and each fills a batch. */
static void store_recording(struct world *world, size_t index)
{
    struct recording *recording = &world->recordings[index];
    struct upload_info info = {.id = {index, 0}, .dimensions = recording->dimensions};
    struct arrival arrival = {
        .info = &info,
        .profile = {recording->file.bytes, recording->file.size},
        .arrived_ns = 1 + random_below(&world->random, 2) * 86400 * NS_PER_SECOND,
        .replaces = true,
    };
    struct receipt receipt;

    buffer_append(&info.labels, "a=b", random_below(&world->random, 2) * sizeof("a=b"));
    assert_succeeds(store_begin_writing(&world->store, &error));
    assert_succeeds(
        store_end(&world->store, ledger_add(&world->store, &arrival, &receipt, &error), &error));
    assert_succeeds(store_number(&world->store, "SELECT max(serial) FROM recordings",
                                 &recording->serial, &error));
    upload_info_release(&info);
}

static void change_something(struct world *world)
{
    const struct rollup_policy policy = {.batch = 2, .deadline_ns = UINT64_MAX};
    size_t index = random_below(&world->random, RECORDINGS);
    uint64_t *serial = &world->recordings[index].serial;
    uint64_t sealed = 0;

    switch (random_below(&world->random, 4)) {
    case 0:
        assert_succeeds(ledger_delete(&world->store, &(serial_list){serial, 1, 1}, &error));
        *serial = 0;
        break;
    case 1:
        store_recording(world, index);
        break;
    default:
        assert_succeeds(rollup_seal_due(&world->store, &policy, &sealed, &error));
    }
}

static void add_decoded(struct profile *total, const struct buffer *file,
                        struct profile_needs needs)
{
    AUTO_PROFILE struct profile *part = NULL;

    assert_succeeds(profile_decode(file->bytes, file->size, needs, UINT64_MAX, &part, &error));
    assert_succeeds(profile_merge(total, part, &error));
}

static void ask_something(struct world *world)
{
    const struct profile_needs choices[] = {
        {ALL_TABLES, 0},
        {ALL_TABLES, DIMENSION_SERVICE},
        {TABLE_BIT(TABLE_ACCESSES) | TABLE_BIT(TABLE_LINE_HOSTS), 0},
        {TABLE_BIT(TABLE_HISTS), DIMENSION_CPU},
    };
    struct profile_needs needs = choices[random_below(&world->random, LENGTH_OF(choices))];
    AUTO_PROFILE struct profile *expected = profile_new(needs);
    AUTO_PROFILE struct profile *answered = NULL;
    CLEANUP(answer_release) struct answer answer = {0};
    uint64_t serials[RECORDINGS];
    struct question question = {
        .serials = serials,
        .scope.needs = needs,
        .reader_format = PROFILE_FORMAT,
        .exact = true,
        .may_seal = random_below(&world->random, 2),
    };

    require(expected);
    for (size_t i = 0; i < RECORDINGS; i++) {
        if (world->recordings[i].serial && random_below(&world->random, 8) > 0) {
            serials[question.serial_count++] = world->recordings[i].serial;
            add_decoded(expected, &world->recordings[i].file, needs);
        }
    }
    assert_succeeds(profile_finish(expected, &error));
    assert_succeeds(answer_question(&world->store, &question, &answer, &error));
    assert_succeeds(profile_decode(answer.profile.bytes, answer.profile.size, needs, UINT64_MAX,
                                   &answered, &error));
    assert_same_profile(answered, expected);
    world->rollups_read += answer.rollups_read;
}

static void ask_for_what_was_replaced(struct world *world)
{
    CLEANUP(answer_release) struct answer exact = {0};
    CLEANUP(answer_release) struct answer lenient = {0};

    store_recording(world, 0);
    uint64_t listed = world->recordings[0].serial;
    struct question question = {.serials = &listed, .serial_count = 1, .exact = true};
    store_recording(world, 0);
    assert_succeeds(answer_question(&world->store, &question, &exact, &error));
    assert_true(exact.is_stale);
    question.exact = false;
    assert_succeeds(answer_question(&world->store, &question, &lenient, &error));
    assert_int_equal(lenient.problems.lines.count, 1);
}

static void live_through(uint64_t seed, const char *folder)
{
    struct world world = {.random = seed};

    assert_succeeds(store_open(&world.store, folder, STORE_CREATE, NULL, &error));
    assert_succeeds(store_execute(&world.store, "PRAGMA synchronous = OFF", &error));
    for (size_t i = 0; i < RECORDINGS; i++) {
        bool keeps_cpu = seed % 2 == 0 || i % 2 == 0;
        AUTO_PROFILE struct profile *profile =
            random_profile(&world.random, DIMENSION_SERVICE | (keeps_cpu ? DIMENSION_CPU : 0));

        world.recordings[i].dimensions = profile->has.dimensions;
        encode_or_stop(profile, &world.recordings[i].file);
        store_recording(&world, i);
    }
    for (size_t step = 0; step < STEPS; step++) {
        change_something(&world);
        ask_something(&world);
    }
    assert_true(world.rollups_read > 0);
    ask_for_what_was_replaced(&world);
    for (size_t i = 0; i < RECORDINGS; i++) {
        buffer_release(&world.recordings[i].file);
    }
    store_close(&world.store);
}

static void answers_equal_plain_merges(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        CLEANUP(buffer_release) struct buffer folder = {0};

        buffer_printf(&folder, "%s/hitmap-store-XXXXXX", file_temporary_folder());
        require(!folder.failed && mkdtemp((char *)folder.bytes));
        live_through(seed, buffer_text(&folder));
        assert_succeeds(file_remove_tree(buffer_text(&folder), &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(answers_equal_plain_merges)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
