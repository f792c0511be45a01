#include "reporter/nightly/trends.h"

#include <assert.h>
#include <math.h>

#include "reporter/hunt/view.h"

/* Contention that is not sharing gets a trend if it reaches this share on some night. */
#define NOTABLE_SHARE 0.01

enum {
    /* With fewer samples, a minor finding's night is as good as empty, and takes no memory. */
    FEWEST_TRACKED_SAMPLES = 16
};

struct trend_index {
    uint64_t key;
    /* Values */
    uint64_t position;
};

static bool is_worth_tracking(const struct finding *finding)
{
    return finding && (finding_is_sharing(finding) || finding->share >= NOTABLE_SHARE ||
                       finding->contention >= FEWEST_TRACKED_SAMPLES);
}

static void set_point(struct trend *trend, size_t age, const struct change *change, enum side side)
{
    const struct finding *finding = change->of[side];
    struct trend_point *point = &trend->points[age];

    *point = (struct trend_point){.is_set = true, .known = change->kind != CHANGE_UNKNOWN};
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        point->cost_per_second[sampler] = change->cost_per_second[side][sampler];
    }
    if (finding) {
        point->known = true;
        point->hosts = (uint32_t)finding->host_count;
        point->contention = finding->contention;
        point->share = finding->share;
        trend->peak_share = fmax(trend->peak_share, finding->share);
        trend->was_sharing |= finding_is_sharing(finding);
    }
}

static bool start_trend(struct trends *trends, const struct changes *changes,
                        const struct change *change)
{
    const struct finding *finding = change_finding(change);
    const struct coverage *coverage =
        &changes->sides[change->of[SIDE_NEW] ? SIDE_NEW : SIDE_OLD]->coverage;
    struct trend trend = {
        .key = finding->key,
        .id = finding->id,
        .object = arena_strdup(&trends->text, finding->object),
        .dso = arena_strdup(&trends->text, finding->dso),
        .verdict = finding->conclusion.verdict,
        .evidence = finding->evidence,
        .program = finding_id_program_key(
            coverage_program(coverage, finding->dso) ? finding->dso : finding->code_dso),
    };
    struct trend_index *index = row_set_upsert(&trends->indexes, &finding->key);

    if (!index || !trend.object || !trend.dso) {
        return false;
    }
    set_point(&trend, 0, change, SIDE_NEW);
    index->position = trends->list.count;
    return ARRAY_PUSH(&trends->list, trend);
}

static bool add_change(struct trends *trends, size_t age, const struct changes *changes,
                       const struct change *change)
{
    const struct finding *finding = change_finding(change);

    if (finding->suppressed_by) {
        return true;
    }
    if (!row_set_find(&trends->indexes, &finding->key) && is_worth_tracking(change->of[SIDE_OLD]) &&
        !start_trend(trends, changes, change)) {
        return false;
    }
    const struct trend_index *index = row_set_find(&trends->indexes, &finding->key);
    if (index) {
        set_point(&trends->list.items[index->position], age, change, SIDE_OLD);
    }
    return true;
}

/* A night's page always describes its leading findings, whatever changed on that night. */
static bool note_described(struct trends *trends, size_t age, const struct findings *findings)
{
    CLEANUP(row_set_release) struct row_set keys = row_set_empty(1, 1);

    if (!hunt_list_explained(findings, &(struct hunt_options){.format = FORMAT_HTML}, &keys)) {
        return false;
    }
    for (size_t i = 0; i < keys.count; i++) {
        const struct trend_index *index = row_set_find(&trends->indexes, row_set_at(&keys, i));
        struct trend *trend = index ? &trends->list.items[index->position] : NULL;

        if (trend && !trend->described_on) {
            trend->described_on = trends->days[age];
        }
    }
    return true;
}

bool trends_add_night(struct trends *trends, const char *day, const struct changes *changes,
                      struct error *error)
{
    const struct row_set *programs = &changes->sides[SIDE_OLD]->coverage.programs;
    size_t age = trends->night_count++;

    assert(age < TREND_NIGHTS);
    if (age == 0) {
        trends->indexes = ROW_SET_OF(struct trend_index, position);
    }
    trends->programs[age] = row_set_empty(1, 1);
    trends->days[age] = arena_strdup(&trends->text, day);

    bool added = trends->days[age] != NULL;
    for (size_t i = 0; added && i < programs->count; i++) {
        added = row_set_upsert(&trends->programs[age], row_set_at(programs, i)) != NULL;
    }
    for (size_t i = 0; added && i < changes->list.count; i++) {
        added = add_change(trends, age, changes, &changes->list.items[i]);
    }
    added = added && (age == 0 || note_described(trends, age, changes->sides[SIDE_OLD]));
    return added || failure_memory(error);
}

/* Samplers have different units, so each is scaled to its own worst night before they are mixed. */
static void find_levels(struct trend *trend, size_t night_count)
{
    double peaks[SAMPLER_COUNT] = {0};
    double highest = 0;

    for (size_t age = 0; age < night_count; age++) {
        for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
            peaks[sampler] = fmax(peaks[sampler], trend->points[age].cost_per_second[sampler]);
        }
    }
    for (size_t age = 0; age < night_count; age++) {
        struct trend_point *point = &trend->points[age];
        double samplers = 0;

        for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
            if (peaks[sampler] > 0 && !isnan(point->cost_per_second[sampler])) {
                point->level += point->cost_per_second[sampler] / peaks[sampler];
                samplers++;
            }
        }
        point->level = samplers > 0 ? point->level / samplers : point->contention ? NAN : 0;
        highest = fmax(highest, point->level);
    }
    for (size_t age = 0; highest > 0 && age < night_count; age++) {
        trend->points[age].level /= highest;
    }
}

static int compare_trends(const void *left, const void *right)
{
    const struct trend *a = left;
    const struct trend *b = right;
    int order = compare_u64(a->evidence, b->evidence);

    order = order ? order : (a->peak_share < b->peak_share) - (a->peak_share > b->peak_share);
    return order ? order : compare_u64(a->key, b->key);
}

void trends_finish(struct trends *trends)
{
    size_t kept = 0;

    for (size_t i = 0; i < trends->list.count; i++) {
        struct trend *trend = &trends->list.items[i];

        if (!trend->was_sharing && trend->peak_share < NOTABLE_SHARE) {
            continue;
        }
        /* Neither that night nor tonight has it, so no comparison has spoken of it. */
        for (size_t age = 1; age < trends->night_count; age++) {
            if (!trend->points[age].is_set) {
                trend->points[age].known =
                    trend->points[0].known && row_set_find(&trends->programs[age], &trend->program);
            }
        }
        find_levels(trend, trends->night_count);
        trends->list.items[kept++] = *trend;
    }
    trends->list.count = kept;
    row_set_release(&trends->indexes);
    ARRAY_SORT(&trends->list, compare_trends);
}

void trends_release(struct trends *trends)
{
    for (size_t age = 0; age < trends->night_count; age++) {
        row_set_release(&trends->programs[age]);
    }
    free(trends->list.items);
    row_set_release(&trends->indexes);
    arena_release(&trends->text);
    *trends = (struct trends){0};
}
