/*
 * A capture of the simulated HotSpot that tests/e2e/jvm_corpus.py writes. Its file is its memory.
 */
#include <fcntl.h>

#include "collector/jvm/capture.h"
#include "support/testing.h"

enum {
    LIBRARY = 0x400,
    PROBE_COUNT = 7,
    PROBE_BYTES = 9 * sizeof(uint64_t),
};

static void capture_file(const char *path, size_t rounds, struct jvm_snapshot *snapshot)
{
    AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
    struct jvm_capture *capture;
    struct hotspot vm;

    assert_succeeds(hotspot_open(&vm, memory, LIBRARY, &error));
    assert_succeeds(jvm_capture_new(&vm, snapshot, &capture, &error));
    for (size_t i = 0; i < rounds * PROBE_COUNT; i++) {
        struct jvm_probe probe = {0};

        assert_int_equal(pread(memory, &probe, PROBE_BYTES, (off_t)(i % PROBE_COUNT * PROBE_BYTES)),
                         PROBE_BYTES);
        assert_succeeds(jvm_capture_add_probe(capture, &probe, NS_PER_SECOND, &error));
    }
    assert_succeeds(jvm_capture_finish(capture, &error));
    jvm_capture_free(capture);
}

static void expect_fields(const char *path)
{
    static const struct {
        const char *class;
        enum jvm_layout_kind kind;
        const char *field;
    } wanted[] = {
        {"shop.Counters", JVM_INSTANCE, "hits"},
        {"shop.Counters", JVM_STATICS, "total"},
        {"long[]", JVM_ARRAY, "[]"},
        {"shop.Counters", JVM_INSTANCE, "slots"},
    };
    CLEANUP(jvm_snapshot_release) struct jvm_snapshot snapshot = {0};

    capture_file(path, 3, &snapshot);
    assert_string_equal(snapshot.program, "shop");
    assert_int_equal(snapshot.accesses.count, LENGTH_OF(wanted));
    for (size_t i = 0; i < LENGTH_OF(wanted); i++) {
        const struct jvm_access *access = &snapshot.accesses.items[i];
        const struct jvm_layout *layout = jvm_snapshot_layout(&snapshot, access->layout);

        assert_string_equal(layout->name, wanted[i].class);
        assert_int_equal(layout->kind, wanted[i].kind);
        assert_string_equal(jvm_snapshot_field_of(&snapshot, access)->name, wanted[i].field);
    }
}

static void only_accesses_that_fit_a_field_are_named(void **state)
{
    (void)state;
    expect_fields(TESTS_DIR "/fuzz/corpus/jvm/field-table");
    expect_fields(TESTS_DIR "/fuzz/corpus/jvm/field-stream");
}

static void one_probe_keeps_the_code_and_names_nothing(void **state)
{
    CLEANUP(jvm_snapshot_release) struct jvm_snapshot snapshot = {0};

    (void)state;
    capture_file(TESTS_DIR "/fuzz/corpus/jvm/field-stream", 1, &snapshot);
    assert_int_equal(snapshot.code.count, 1);
    assert_int_equal(snapshot.accesses.count, 0);
}

static void tables_are_not_walked_before_they_are_set_up(void **state)
{
    AUTO_CLOSE int memory =
        open(TESTS_DIR "/fuzz/corpus/jvm/before-constructors", O_RDONLY | O_CLOEXEC);
    struct hotspot vm;
    struct error error;

    (void)state;
    assert_false(hotspot_open(&vm, memory, LIBRARY, &error));
    assert_string_equal(error.message, "it was still starting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_accesses_that_fit_a_field_are_named),
        cmocka_unit_test(one_probe_keeps_the_code_and_names_nothing),
        cmocka_unit_test(tables_are_not_walked_before_they_are_set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
