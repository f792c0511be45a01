/*
 * A profile comes from a file, so its figures need not agree with each other. Whatever it holds,
 * every c2c view renders in every format, JSON stays valid, and no contended line goes uncounted.
 */
#include <jansson.h>

#include "reporter/c2c/c2c.h"
#include "reporter/c2c/ranking.h"
#include "reporter/render/html.h"
#include "reporter/render/render.h"
#include "support/random.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 60,
    VIEWS_PER_PROFILE = 6,
};

static struct profile *random_fleet(uint64_t *state)
{
    struct profile *sum = profile_new((struct profile_needs){ALL_TABLES, 0});

    require(sum);
    for (uint64_t hosts = 1 + random_below(state, 3); hosts > 0; hosts--) {
        AUTO_PROFILE struct profile *part = random_profile(state, 0);

        assert_succeeds(profile_merge(sum, part, &error));
    }
    assert_succeeds(profile_finish(sum, &error));
    return sum;
}

static struct c2c_options random_options(uint64_t *state, const struct profile *profile)
{
    static const char *const keys[] = {"iaddr", "dso,iaddr", "iaddr,tid,pid", "pid"};
    bool is_fleet = profile_count(profile, TABLE_RECORDINGS) > 1;
    struct c2c_options options = {.part = (enum c2c_part)random_below(state, 3)};

    options.display = (enum c2c_display)random_below(state, DISPLAY_COUNT);
    options.node_info = random_below(state, 4);
    options.double_lines = random_below(state, 2);
    options.show_all = random_below(state, 2);
    options.code_addresses = random_below(state, 2);
    options.instances = options.part == C2C_LINES && random_below(state, 2);
    bool has_threads = options.part == C2C_LINES && (!is_fleet || options.instances);
    const char *list = keys[random_below(state, has_threads ? LENGTH_OF(keys) : 2)];

    assert_succeeds(c2c_parse_coalescing(list, &options.coalescing, &error));
    return options;
}

static void assert_renders(const struct document *document)
{
    CLEANUP(buffer_release) struct buffer out = {0};

    render_json(document, &out);
    json_t *parsed =
        json_loads(buffer_text(&out), JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(parsed);
    json_decref(parsed);

    buffer_truncate(&out, 0);
    render_text(document, (struct text_options){0}, &out);
    render_html(document, &out);
    assert_succeeds(buffer_check(&out, &error));
    assert_null(strpbrk(buffer_text(&out), "\x1b\xff"));
    render_csv(document, &out);
    assert_succeeds(buffer_check(&out, &error));
}

static void every_view_renders(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t state = seed;
        AUTO_PROFILE struct profile *profile = random_fleet(&state);
        CLEANUP(coverage_release) struct coverage coverage = {0};

        assert_succeeds(coverage_measure(profile, &coverage, &error));
        for (int i = 0; i < VIEWS_PER_PROFILE; i++) {
            AUTO_DOCUMENT struct document document = {0};
            struct c2c_options options = random_options(&state, profile);

            assert_succeeds(c2c_add_report(&document, &document.root, &coverage, &options, &error));
            assert_renders(&document);
        }
    }
}

static void each_line_is_shown_in_order_or_counted_below_the_cutoff(void **unused)
{
    size_t shown = 0;
    size_t hidden = 0;

    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t state = seed;
        AUTO_PROFILE struct profile *profile = random_fleet(&state);
        CLEANUP(ranking_release) struct ranking ranking = {0};
        struct c2c_options options = random_options(&state, profile);

        options = (struct c2c_options){.display = options.display, .show_all = options.show_all};
        assert_succeeds(ranking_make(profile, &options, &ranking, &error));
        assert_int_equal(ranking.lines.count + ranking.below_cutoff.lines, ranking.shared_lines);
        assert_true(!options.show_all || ranking.below_cutoff.lines == 0);
        for (size_t i = 1; i < ranking.lines.count; i++) {
            assert_true(ranking.lines.items[i - 1].metric >= ranking.lines.items[i].metric);
        }
        shown += ranking.lines.count;
        hidden += ranking.below_cutoff.lines;
    }
    assert_true(shown > 0 && hidden > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_renders),
        cmocka_unit_test(each_line_is_shown_in_order_or_counted_below_the_cutoff),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
