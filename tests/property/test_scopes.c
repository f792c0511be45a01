/* A fleet that is read through scopes, or in parts, gives what the plain merge of it gives. */
#include "common/profile/file_set.h"
#include "common/profile/parts.h"
#include "common/profile/service_selection.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 12,
    RECORDINGS = 6,
};

/* Random hists do not all name their recording, as those of a real one do. */
static const struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL & ~DIMENSION_HOST};

struct world {
    struct buffer files[RECORDINGS];
    struct profile *whole;
};

static void make_world(uint64_t seed, struct world *world)
{
    *world = (struct world){.whole = profile_new(everything)};
    require(world->whole);
    for (size_t i = 0; i < RECORDINGS; i++) {
        AUTO_PROFILE struct profile *profile = random_profile(&seed, everything.dimensions);

        encode_or_stop(profile, &world->files[i]);
        assert_succeeds(profile_merge(world->whole, profile, &error));
    }
    assert_succeeds(profile_finish(world->whole, &error));
}

static void world_release(struct world *world)
{
    for (size_t i = 0; i < RECORDINGS; i++) {
        buffer_release(&world->files[i]);
    }
    profile_free(world->whole);
}

static void add_bytes(struct file_set *set, const struct buffer *bytes)
{
    const struct profile_file file = profile_file_in_memory(bytes->bytes, bytes->size);

    assert_succeeds(file_set_add(set, &file, "a profile", &error));
}

static void store_in_parts(const struct fleet *fleet, struct buffer *out)
{
    const struct profile_scope scope = {everything, .rows = SCOPE_RECORDINGS};
    AUTO_PROFILE struct profile *recordings = NULL;
    AUTO_PARTS struct parts *parts = NULL;
    struct profile_file file;

    assert_succeeds(fleet_read(fleet, &scope, &recordings, &error));
    assert_succeeds(parts_make(fleet, recordings, &parts, &error));
    assert_succeeds(parts_complete(parts, recordings, &file, &error));
    assert_succeeds(profile_file_contents(&file, out, &error));
}

static void store_files(const struct buffer *files, size_t count, struct buffer *out)
{
    AUTO_FILE_SET struct file_set set = file_set_empty(2);
    const struct fleet fleet = file_set_as_fleet(&set);

    for (size_t i = 0; i < count; i++) {
        add_bytes(&set, &files[i]);
    }
    assert_succeeds(file_set_divide(&set, everything, &error));
    store_in_parts(&fleet, out);
}

static void assert_same_bytes(const struct buffer *a, const struct buffer *b)
{
    assert_int_equal(a->size, b->size);
    assert_memory_equal(a->bytes, b->bytes, a->size);
}

static void parts_have_the_same_bytes_in_any_grouping(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(world_release) struct world world;
        struct buffer stored[5] = {{0}};
        size_t split = 1 + seed % (RECORDINGS - 1);

        make_world(seed, &world);
        const struct fleet merged = fleet_of_profile(world.whole);
        store_files(world.files, split, &stored[0]);
        store_files(world.files + split, RECORDINGS - split, &stored[1]);
        store_files(stored, 2, &stored[2]);
        store_files(world.files, RECORDINGS, &stored[3]);
        store_in_parts(&merged, &stored[4]);
        assert_same_bytes(&stored[2], &stored[3]);
        assert_same_bytes(&stored[3], &stored[4]);
        for (size_t i = 0; i < LENGTH_OF(stored); i++) {
            buffer_release(&stored[i]);
        }
    }
}

static void assert_same_read(const struct fleet *a, const struct fleet *b,
                             const struct profile_scope *scope)
{
    AUTO_PROFILE struct profile *of_a = NULL;
    AUTO_PROFILE struct profile *of_b = NULL;

    assert_succeeds(fleet_read(a, scope, &of_a, &error));
    assert_succeeds(fleet_read(b, scope, &of_b, &error));
    if (scope->services.count) {
        assert_succeeds(service_selection_restate(of_a, &error));
        assert_succeeds(service_selection_restate(of_b, &error));
    }
    assert_same_profile(of_a, of_b);
}

static void a_scope_takes_the_same_before_and_after_a_merge(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(world_release) struct world world;
        CLEANUP(buffer_release) struct buffer stored = {0};
        CLEANUP(row_set_release) struct row_set no_findings = row_set_empty(1, 1);
        AUTO_FILE_SET struct file_set files = file_set_empty(2);
        AUTO_FILE_SET struct file_set parts = file_set_empty(2);
        const struct scope_narrowing nothing = {no_findings, no_findings};
        const char *glob = seed % 2 ? "a" : "[b]";
        const struct profile_needs of_lines = {
            TABLE_BIT(TABLE_MEMBERS) | TABLE_BIT(TABLE_LINE_HOSTS), 0};
        const struct profile_scope scopes[] = {
            {.needs = everything},
            {everything, .services = {&glob, 1, 1}},
            {of_lines, .services = {&glob, 1, 1}},
            {of_lines, .findings = &no_findings},
            {of_lines, .is_outline = true},
            {of_lines, .findings = &no_findings, .narrowing = &nothing},
        };

        make_world(seed, &world);
        for (size_t i = 0; i < RECORDINGS; i++) {
            add_bytes(&files, &world.files[i]);
        }
        store_files(world.files, RECORDINGS, &stored);
        add_bytes(&parts, &stored);

        const struct fleet fleets[] = {fleet_of_profile(world.whole), file_set_as_fleet(&files),
                                       file_set_as_fleet(&parts)};
        for (size_t i = 0; i < LENGTH_OF(scopes); i++) {
            assert_same_read(&fleets[0], &fleets[1], &scopes[i]);
            assert_same_read(&fleets[0], &fleets[2], &scopes[i]);
        }
    }
}

static void any_cut_or_flipped_byte_of_the_parts_is_refused(void **unused)
{
    CLEANUP(world_release) struct world world;
    CLEANUP(buffer_release) struct buffer stored = {0};
    const struct profile_scope scope = {.needs = everything};

    (void)unused;
    make_world(1, &world);
    store_files(world.files, 2, &stored);
    for (size_t at = 0; at < stored.size; at += at < 64 ? 1 : 997) {
        const struct profile_file cut = profile_file_in_memory(stored.bytes, at);
        const struct profile_file flipped = profile_file_in_memory(stored.bytes, stored.size);
        struct profile *profile;

        assert_fails_with(profile_file_read(&cut, &scope, &profile, &error), "");
        stored.bytes[at] ^= 1;
        assert_fails_with(profile_file_read(&flipped, &scope, &profile, &error), "offset ");
        stored.bytes[at] ^= 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_have_the_same_bytes_in_any_grouping),
        cmocka_unit_test(a_scope_takes_the_same_before_and_after_a_merge),
        cmocka_unit_test(any_cut_or_flipped_byte_of_the_parts_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
