/* Findings, diffs and their views on random profiles, whose numbers need not make any sense. */
#include <jansson.h>
#include <math.h>

#include "reporter/diff/kinship.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/view.h"
#include "reporter/render/render.h"
#include "support/random.h"
#include "support/random_profile.h"
#include "support/testing.h"

enum {
    SEEDS = 150,
    RECORDINGS = 3,
};

/* Left to chance, hardly a recording would be usable or a line contended. */
static void make_eventful(uint64_t *state, struct profile *profile)
{
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);

    recording->flags = 0;
    recording->sampler = 1 + random_below(state, SAMPLER_COUNT - 1);
    recording->samples |= 1;
    recording->usable_samples |= 1;
    recording->duration_ns |= random_below(state, 4);
    recording->counts.loads |= 1;
    recording->counts.contended |= 1;
    for (size_t i = 0; i < profile_count(profile, TABLE_LINES); i++) {
        struct line_row *line = row_set_at(&profile->tables[TABLE_LINES], i);

        line->evidence = recording->sampler == SAMPLER_TIMER;
        line->kind = random_below(state, LINE_CODE + 1);
        line->counts.contended |= 1;
        line->stalls |= 1;
        if (random_below(state, 2)) {
            line->judged = (struct judgement_tally){0};
            line->judged.contended[JUDGED_FALSE + random_below(state, 3)] = 1;
        }
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_LINE_HOSTS); i++) {
        struct line_host_row *row = row_set_at(&profile->tables[TABLE_LINE_HOSTS], i);

        row->host = recording->host;
        row->sampler = recording->sampler;
        row->contended = 1 + random_below(state, 500);
        row->cost.low |= 1;
        row->cost.high >>= 16; /* sums that saturate cannot add up */
    }
}

static struct profile *random_fleet(uint64_t seed)
{
    struct profile *fleet = profile_new((struct profile_needs){.tables = ALL_TABLES});

    require(fleet);
    for (size_t i = 0; i < RECORDINGS; i++) {
        AUTO_PROFILE struct profile *one = random_profile(&seed, 0);

        make_eventful(&seed, one);
        assert_succeeds(profile_merge(fleet, one, &error));
    }
    assert_succeeds(profile_finish(fleet, &error));
    return fleet;
}

static void render_and_release(struct document *document, enum format format)
{
    CLEANUP(buffer_release) struct buffer out = {0};

    assert_succeeds(document_check(document, &error));
    if (format == FORMAT_JSON) {
        render_json(document, &out);

        json_t *parsed =
            json_loads(buffer_text(&out), JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
        assert_non_null(parsed);
        json_decref(parsed);
    } else {
        render_text(document, (struct text_options){0}, &out);
        assert_null(strchr(buffer_text(&out), '\x1b'));
    }
    document_release(document);
}

/* A line that programs of one name have in common counts once for each that contends in it. */
static size_t count_lines_and_parts(const struct findings *findings)
{
    size_t count = 0;

    for (row_id line = 1; line <= profile_count(findings->profile, TABLE_LINES); line++) {
        size_t contending = 0;
        bool has_parts = false;

        for (size_t i = 0; i < findings->parts.count; i++) {
            const struct line_part *part = &findings->parts.items[i];

            has_parts |= part->whole == line;
            contending += part->whole == line && hunt_line_contention(&part->row) > 0;
        }
        count += has_parts ? contending : 1;
    }
    return count;
}

static void assert_all_contention_found(const struct findings *findings)
{
    uint128 in_profile = 0;
    uint128 in_findings = 0;

    for (row_id line = 1; line <= profile_count(findings->profile, TABLE_LINES); line++) {
        in_profile += hunt_line_contention(profile_row(findings->profile, TABLE_LINES, line));
    }
    for (size_t i = 0; i < findings->count; i++) {
        for (size_t j = 0; j < findings->items[i].line_count; j++) {
            in_findings +=
                hunt_line_contention(findings_line(findings, findings->items[i].lines[j].line));
        }
    }
    assert_true(in_findings == in_profile);
}

/* Renamed findings are listed as the new side has them, so an old one may be in any number. */
static void assert_listed_once(const struct changes *changes)
{
    CLEANUP(kinship_release) struct kinship kinship = {0};

    assert_succeeds(kinship_find(changes->sides, &kinship, &error));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < changes->sides[side]->count; i++) {
            const struct finding *finding = &changes->sides[side]->items[i];
            size_t listed = 0;

            for (size_t j = 0; j < changes->list.count; j++) {
                listed += changes->list.items[j].of[side] == finding;
            }
            if (side == SIDE_NEW || !kinship_of(&kinship, side, finding)) {
                assert_int_equal(listed, 1);
            }
        }
    }
}

static void shares_are_ranked_and_add_up(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = random_fleet(seed);
        CLEANUP(findings_release) struct findings findings = {0};
        size_t lines = 0;
        double measured = 0;

        assert_succeeds(findings_build(profile, SPAN_SINGLE, &findings, &error));
        for (size_t i = 0; i < findings.count; i++) {
            const struct finding *finding = &findings.items[i];

            assert_ptr_equal(findings_find(&findings, finding->key), finding);
            assert_true(i == 0 || finding[-1].evidence < finding->evidence ||
                        finding[-1].share >= finding->share);
            lines += finding->line_count;
            measured += finding->evidence == EVIDENCE_MEASURED ? finding->share : 0;
        }
        assert_int_equal(lines, count_lines_and_parts(&findings));
        assert_all_contention_found(&findings);
        assert_true(fabs(measured - (findings.contended_loads ? 1 : 0)) < 1e-9);
    }
}

static void every_view_renders(void **unused)
{
    static const enum format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_TUI};

    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = random_fleet(seed);
        CLEANUP(findings_release) struct findings findings = {0};
        enum format format = formats[seed % LENGTH_OF(formats)];
        struct document document = {0};

        assert_succeeds(
            findings_build(profile, seed % 5 ? SPAN_SINGLE : SPAN_DOUBLE, &findings, &error));
        hunt_add_coverage(&document, &document.root, &findings, NULL);
        hunt_add_findings(&document, &document.root, &findings,
                          &(struct hunt_options){.format = format});
        render_and_release(&document, format);
        for (size_t i = 0; i < findings.count; i++) {
            document = (struct document){0};
            hunt_add_explanation(&document, &document.root, &findings, &findings.items[i],
                                 &(struct hunt_options){.format = format});
            render_and_release(&document, format);
        }
    }
}

static void a_diff_has_every_finding_once_and_none_differs_from_itself(void **unused)
{
    const struct diff_options options = {.minimum_change_percent = 0};

    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO_PROFILE struct profile *old_profile = random_fleet(seed);
        AUTO_PROFILE struct profile *new_profile = random_fleet(seed + SEEDS);
        CLEANUP(findings_release) struct findings old = {0};
        CLEANUP(findings_release) struct findings new = {0};
        CLEANUP(changes_release) struct changes changes = {0};
        CLEANUP(changes_release) struct changes none = {0};
        enum format format = seed % 2 ? FORMAT_TEXT : FORMAT_JSON;
        struct document document = {0};

        assert_succeeds(findings_build(old_profile, SPAN_SINGLE, &old, &error));
        assert_succeeds(findings_build(new_profile, SPAN_SINGLE, &new, &error));
        assert_succeeds(changes_build(&old, &old, &options, &none, &error));
        assert_int_equal(none.counts[CHANGE_SAME] + none.counts[CHANGE_UNKNOWN], old.count);
        assert_succeeds(changes_build(&old, &new, &options, &changes, &error));
        assert_listed_once(&changes);
        diff_add_changes(&document, &document.root, &changes,
                         &(struct diff_view_options){.format = format, .all = true});
        render_and_release(&document, format);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_ranked_and_add_up),
        cmocka_unit_test(every_view_renders),
        cmocka_unit_test(a_diff_has_every_finding_once_and_none_differs_from_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
