/* Reports on random profiles, whose enums and numbers are as wild as a damaged file's can be. */
#include "reporter/hists/export.h"
#include "reporter/hists/hists.h"
#include "reporter/hists/stats.h"
#include "reporter/hists/tally.h"
#include "reporter/render/render.h"
#include "support/random.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 150
};

static const char *random_key(uint64_t *state)
{
    const struct sort_key *keys = random_below(state, 2) ? code_keys : memory_keys;
    size_t count = 1;

    while (keys[count].name) {
        count++;
    }
    return keys[random_below(state, count)].name;
}

static struct profile *random_fleet(uint64_t *state)
{
    struct profile *fleet = random_profile(state, DIMENSION_ALL);

    for (uint64_t more = random_below(state, 3); more > 0; more--) {
        AUTO_PROFILE struct profile *host = random_profile(state, DIMENSION_ALL);
        assert_succeeds(profile_merge(fleet, host, &error));
    }
    assert_succeeds(profile_finish(fleet, &error));

    struct recording_row *first = row_set_at(&fleet->tables[TABLE_RECORDINGS], 0);
    first->flags |= RECORDING_CALL_STACKS;
    return fleet;
}

static struct hists_options random_options(uint64_t *state, struct document *memory)
{
    static const char *const graphs[] = {"graph,0", "fractal,callee", "flat,0", "folded,0,count"};
    static const enum format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV};
    const char *keys[] = {random_key(state), random_key(state), random_key(state)};
    uint64_t choices = random_next(state);

    return (struct hists_options){
        .format = formats[random_below(state, LENGTH_OF(formats))],
        .sort = document_printf(memory, "%s,%s,%s", keys[0], keys[1], keys[2]),
        .fields = "+op,cache,memory,snoop,dtlb,weight1,p99",
        .call_graph = graphs[random_below(state, LENGTH_OF(graphs))],
        .hierarchy = choices & 1,
        .force_group = choices & 2,
        .keep_empty = choices & 4,
        .no_children = choices & 8,
    };
}

/* Returns how many rows it checked. */
static size_t assert_level_adds_up(const struct tally *tally, size_t level, size_t member)
{
    size_t count = tally->entries.levels[level].entries.count;
    uint128 total = 0;

    for (size_t entry = 0; entry < count; entry++) {
        const uint128 *sums = tally_slots(tally, level, entry, member);
        uint128 cost = tally_sum(tally, sums, SUM_COST);
        uint128 children = tally_sum(tally, sums, SUM_CHILDREN);
        uint128 in_buckets = 0;

        for (size_t bucket = 0; bucket < tally->context->layout.bucket_count; bucket++) {
            in_buckets += tally_bucket(tally, sums, bucket);
        }
        assert_true(in_buckets == 5 * cost);
        assert_true(cost <= children);
        assert_true(children <= tally->totals[member].cost);
        total += cost;
    }
    assert_true(total == tally->totals[member].cost);
    return count;
}

static void every_level_and_breakdown_adds_up(void **unused)
{
    size_t rows = 0;

    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t state = seed;
        AUTO_DOCUMENT struct document memory = {0};
        AUTO_PROFILE struct profile *profile = random_fleet(&state);
        struct hists_options options = random_options(&state, &memory);
        CLEANUP(report_context_release) struct report_context context = {0};

        assert_succeeds(report_context_open(&context, profile, &options, &error));
        for (size_t i = 0; i < context.events.groups.count; i++) {
            const struct event_group *group = &context.events.groups.items[i];
            CLEANUP(tally_release) struct tally tally = {0};

            assert_succeeds(tally_build(&tally, &context, group, &error));
            for (size_t cell = 0; cell < context.layout.level_count * group->member_count; cell++) {
                rows += assert_level_adds_up(&tally, cell / group->member_count,
                                             cell % group->member_count);
            }
        }
    }
    assert_true(rows > SEEDS);
}

static void every_report_renders_and_exports(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t state = seed;
        AUTO_PROFILE struct profile *profile = random_fleet(&state);
        AUTO_DOCUMENT struct document document = {0};
        struct hists_options options = random_options(&state, &document);
        CLEANUP(report_context_release) struct report_context context = {0};
        CLEANUP(buffer_release) struct buffer out = {0};

        assert_succeeds(hists_add_report(&document, &document.root, profile, &options, &error));
        stats_add_records(&document, &document.root, profile, true);
        stats_add_headers(&document, &document.root, profile);
        render_text(&document, (struct text_options){0}, &out);
        render_json(&document, &out);
        render_csv(&document, &out);
        assert_succeeds(buffer_check(&out, &error));
        assert_int_equal(strlen(buffer_text(&out)), out.size);

        assert_succeeds(report_context_open(&context, profile, &options, &error));
        if (context.events.members.count > 0) {
            assert_succeeds(export_folded(&context, &out, &error));
            assert_succeeds(export_pprof(&context, &out, &error));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_and_breakdown_adds_up),
        cmocka_unit_test(every_report_renders_and_exports),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
