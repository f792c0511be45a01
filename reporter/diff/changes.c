#include "reporter/diff/changes.h"

#include <math.h>

#include "common/util/timestamp.h"
#include "reporter/diff/doubts.h"
#include "reporter/diff/kinship.h"
#include "reporter/diff/observed_time.h"
#include "reporter/diff/variation.h"
#include "reporter/hunt/spread.h"

/* Periods vary too, and a profile keeps no record of how much. */
#define PERIOD_DISPERSION 1.5
/* A few samples understate the tail of their latencies. */
#define LEAST_LATENCY_DISPERSION 1.3
/* Gone needs this part of the old cost to lie on hosts that were recorded again; same, the next. */
#define PAIRED_PART_FOR_GONE 0.2
#define PAIRED_PART_FOR_SAME 0.5
/* With at most this part of its cost left, and no longer sharing, a finding is gone. */
#define RESIDUE 0.1

/* The contention in one program that has no counterpart on the other side, added up. */
struct unpaired {
    uint64_t condition;
    uint64_t side;
    /* Values */
    uint64_t samples[SAMPLER_COUNT];
    struct wide_sum cost[SAMPLER_COUNT];
};

struct differ {
    struct changes *changes;
    struct observed_time observed;
    struct kinship kinship;
    struct row_set unpaired;
};

/* The side whose finding says what to look for. */
static enum side leading_side(const struct change *change)
{
    return change->of[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
}

static bool is_on_both_sides(const struct change *change)
{
    return change->of[SIDE_OLD] && change->of[SIDE_NEW];
}

/* A finding with a counterpart is still unpaired on the hosts where the other side could not have
 * named it. */
static bool add_unpaired(struct differ *differ, enum side side, const struct finding *finding,
                         bool has_counterpart)
{
    const struct findings *findings = differ->changes->sides[side];
    struct visibility_conditions conditions = observed_time_conditions(findings, finding);
    uint64_t key[] = {conditions.program, side};
    struct unpaired *unpaired = row_set_upsert(&differ->unpaired, key);

    for (size_t i = 0; unpaired && i < finding->cost_count; i++) {
        const struct host_cost *cost = &finding->costs[i];
        uint64_t host = findings->coverage.hosts.items[cost->host].key;

        if (has_counterpart &&
            observed_time_is_paired(&differ->observed, conditions.exact, host, cost->sampler)) {
            continue;
        }
        unpaired->samples[cost->sampler] =
            add_saturating(unpaired->samples[cost->sampler], cost->contention);
        wide_add(&unpaired->cost[cost->sampler], (uint128)fmin(cost->cost, 0x1p127));
    }
    return unpaired != NULL;
}

/* The finding that was this one, or else the greatest of its kin. */
static const struct finding *find_forebear(const struct differ *differ, const struct kin *kin,
                                           const struct finding *finding)
{
    const struct findings *old = differ->changes->sides[SIDE_OLD];
    const struct finding *found = findings_find(old, finding->key);

    for (size_t i = 0; !found && i < finding->former_count; i++) {
        const struct finding *former = findings_find(old, finding->formers[i].key);

        found = kinship_of(&differ->kinship, SIDE_OLD, former) == kin ? former : NULL;
    }
    return found ? found : kin->of[SIDE_OLD][0];
}

/* Renamed findings are listed as the new side has them. */
static bool match_kin(struct differ *differ, enum side side, const struct kin *kin,
                      const struct finding *finding)
{
    struct change change = {.of[SIDE_NEW] = finding, .comparison.ratio = NAN};

    if (!add_unpaired(differ, side, finding, true)) {
        return false;
    }
    if (side == SIDE_OLD) {
        return true;
    }
    change.of[SIDE_OLD] = find_forebear(differ, kin, finding);
    return ARRAY_PUSH(&differ->changes->list, change);
}

static bool match_findings(struct differ *differ)
{
    struct changes *changes = differ->changes;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < changes->sides[side]->count; i++) {
            const struct finding *finding = &changes->sides[side]->items[i];
            const struct finding *counterpart =
                findings_find(changes->sides[side_other(side)], finding->key);
            const struct kin *kin = kinship_of(&differ->kinship, side, finding);
            struct change change = {.comparison.ratio = NAN};

            if (kin) {
                if (!match_kin(differ, side, kin, finding)) {
                    return false;
                }
                continue;
            }
            change.of[side] = finding;
            change.of[side_other(side)] = counterpart;
            if (!add_unpaired(differ, side, finding, counterpart != NULL) ||
                ((!counterpart || side == SIDE_OLD) && !ARRAY_PUSH(&changes->list, change))) {
                return false;
            }
        }
    }
    return true;
}

static double dispersion_of(const struct changes *changes, const struct change *change)
{
    double of_latency = LEAST_LATENCY_DISPERSION;
    double clump = 1;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct finding *finding = change->of[side];
        struct latencies latencies;

        if (!finding) {
            continue;
        }
        latencies_of(changes->sides[side], finding, &latencies);
        of_latency = fmax(of_latency, latencies_dispersion(&latencies));
        /* A line that much code touches goes whole to one function or another, by chance. */
        if (finding->kind >= LINE_FUNCTION && !finding_is_sharing(finding)) {
            clump =
                fmax(clump, (double)finding->contention / (double)max_u64(finding->instances, 1));
        }
    }
    return PERIOD_DISPERSION * of_latency * clump;
}

/* Takes the hosts that are paired under a condition, or with NULL all. Returns their share. */
static double add_costs(const struct differ *differ, enum side side, const struct finding *finding,
                        const uint64_t *paired_under, struct readings *readings)
{
    const struct findings *findings = differ->changes->sides[side];
    double share = 0;

    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct host_cost *cost = &finding->costs[i];
        uint64_t host = findings->coverage.hosts.items[cost->host].key;

        if (!paired_under ||
            observed_time_is_paired(&differ->observed, *paired_under, host, cost->sampler)) {
            readings->of[side][cost->sampler].samples += (double)cost->contention;
            readings->of[side][cost->sampler].cost += cost->cost;
            share += cost->cost * findings->share_per_cost[cost->sampler];
        }
    }
    return share;
}

/* Kin are compared as a whole. */
static const struct finding *const *
members_of(const struct differ *differ, const struct change *change, enum side side, size_t *count)
{
    const struct kin *kin = kinship_of(&differ->kinship, SIDE_NEW, change->of[SIDE_NEW]);

    *count = kin ? kin->count[side] : change->of[side] != NULL;
    return kin ? kin->of[side] : &change->of[side];
}

/* Returns the part of the cost that was taken, on the side where that is least. */
static double take_readings(const struct differ *differ, const struct change *change,
                            uint64_t condition, bool paired, struct readings *readings)
{
    const struct time_under_condition *time = observed_time_of(&differ->observed, condition);
    double least_part = 1;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t count;
        const struct finding *const *members = members_of(differ, change, side, &count);
        double taken = 0;
        double whole = 0;

        for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
            uint64_t ns = paired ? time->paired_ns[side][sampler] : time->all_ns[side][sampler];

            readings->of[side][sampler] = (struct sampler_reading){
                .seconds = timestamp_seconds(ns),
                .mean_period = differ->observed.mean_period[side][sampler],
            };
        }
        for (size_t i = 0; i < count; i++) {
            taken += add_costs(differ, side, members[i], paired ? &condition : NULL, readings);
            whole += members[i]->share;
        }
        if (whole > 0) {
            least_part = fmin(least_part, taken / whole);
        }
    }
    return least_part;
}

/* The finding's part of its kin on the new side, which it is taken to have had before too. */
static double part_of_kin(const struct differ *differ, const struct change *change)
{
    const struct kin *kin = kinship_of(&differ->kinship, SIDE_NEW, change->of[SIDE_NEW]);
    double whole = 0;

    for (size_t i = 0; kin && i < kin->count[SIDE_NEW]; i++) {
        whole += kin->of[SIDE_NEW][i]->share;
    }
    return whole > 0 ? change->of[SIDE_NEW]->share / whole : 1;
}

static void keep_rates(const struct differ *differ, struct change *change,
                       const struct readings *all)
{
    double part = part_of_kin(differ, change);
    bool inferred = change_finding(change)->evidence == EVIDENCE_INFERRED;

    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
            const struct sampler_reading *reading = &all->of[side][sampler];
            bool looked = reading->seconds > 0 && inferred == (sampler == SAMPLER_TIMER);

            change->cost_per_second[side][sampler] =
                looked ? part * reading->cost / reading->seconds : NAN;
        }
    }
}

static void keep_efforts(const struct differ *differ, struct change *change, uint64_t condition)
{
    const struct time_under_condition *time = observed_time_of(&differ->observed, condition);

    for (size_t side = 0; side < SIDE_COUNT; side++) {
        double recordings = (double)time->recordings[side][SAMPLER_TIMER];
        double period_ns = differ->observed.mean_period[side][SAMPLER_TIMER];

        change->efforts[side] = (struct timer_effort){
            recordings, (double)time->all_ns[side][SAMPLER_TIMER] / period_ns / recordings};
    }
}

/*
 * Hosts that are named anew for every run, as in CI, never pair up. A finding on most of them is
 * new all the same: it would have shown on the old ones too.
 */
static bool may_ignore_hosts(const struct differ *differ, const struct change *change,
                             const struct time_under_condition *time)
{
    if (differ->changes->options.any_host || is_on_both_sides(change)) {
        return true;
    }
    return change->of[SIDE_NEW] && time->paired_hosts == 0 &&
           2 * change->of[SIDE_NEW]->host_count > time->hosts[SIDE_NEW];
}

/* Sets the change's readings to the fairest that compare. False if there are none. */
static bool choose_readings(const struct differ *differ, struct change *change, uint64_t condition,
                            struct readings *readings)
{
    change->paired = !differ->changes->options.any_host;
    if (change->paired) {
        change->paired_part = take_readings(differ, change, condition, true, readings);
        if (noise_compare(readings, 1).samples > 0) {
            return true;
        }
    }
    change->paired = false;
    change->paired_part = take_readings(differ, change, condition, false, readings);
    return may_ignore_hosts(differ, change, observed_time_of(&differ->observed, condition)) &&
           noise_compare(readings, 1).samples > 0;
}

static enum change_reason why_unknown(const struct differ *differ, const struct change *change,
                                      uint64_t program_condition)
{
    enum side blind = side_other(leading_side(change));
    const struct coverage *coverage = &differ->changes->sides[blind]->coverage;
    struct readings all = {.dispersion = 1};

    if (coverage_is_blind(coverage)) {
        return REASON_NOTHING_RECORDED;
    }
    if (coverage->recorded_ns == 0 ||
        differ->changes->sides[side_other(blind)]->coverage.recorded_ns == 0) {
        return REASON_NO_DURATION;
    }
    if (observed_time_of(&differ->observed, program_condition)->hosts[blind] == 0) {
        return REASON_PROGRAM_NOT_RECORDED;
    }
    (void)take_readings(differ, change, program_condition, false, &all);
    return noise_compare(&all, 1).samples > 0 ? REASON_HOSTS_NOT_RECORDED : REASON_OTHER_SAMPLER;
}

/*
 * The other side recorded the program, but could not have given the finding this id. It may be any
 * of the unpaired ones there, so it is known to be absent only if all of them together are far
 * smaller.
 */
static void compare_with_unpaired(const struct differ *differ, struct change *change,
                                  uint64_t condition, struct readings *readings)
{
    enum side blind = side_other(leading_side(change));
    const struct unpaired *unpaired =
        row_set_find(&differ->unpaired, (uint64_t[]){condition, blind});

    for (size_t sampler = 0; unpaired && sampler < SAMPLER_COUNT; sampler++) {
        if (readings->of[side_other(blind)][sampler].samples > 0) {
            readings->of[blind][sampler].samples = (double)unpaired->samples[sampler];
            readings->of[blind][sampler].cost = (double)wide_value(unpaired->cost[sampler]);
        }
    }
    struct comparison bound = noise_compare(readings, 1);
    change->reason = REASON_OTHER_NAMES;
    if (blind == SIDE_NEW ? bound.ratio <= RESIDUE : bound.ratio >= 1 / RESIDUE) {
        change->comparison = bound;
    }
}

/* Sharing in a program that the old side never ran is new, on the hosts that it did record. */
static bool choose_for_new_program(const struct differ *differ, struct change *change,
                                   uint64_t program_condition, struct readings *readings)
{
    return !change->of[SIDE_OLD] && finding_is_sharing(change->of[SIDE_NEW]) &&
           observed_time_of(&differ->observed, program_condition)->hosts[SIDE_OLD] == 0 &&
           choose_readings(differ, change, ANY_RECORDING, readings) &&
           (change->paired || differ->changes->options.any_host);
}

/* A finding that was never seen before is new, however much it comes and goes. */
static bool estimate_variance(const struct differ *differ, struct change *change,
                              uint64_t condition, const struct readings *readings)
{
    struct variation_subject subject = {
        .sides = differ->changes->sides,
        .observed = &differ->observed,
        .condition = condition,
        .paired = change->paired,
    };

    if (!change->of[SIDE_OLD] || change->comparison.surprise < noise_threshold(1)) {
        return true;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        subject.members[side] = members_of(differ, change, side, &subject.member_count[side]);
    }
    return variation_estimate(&subject, readings, &change->variance);
}

/* False when memory runs out. */
static bool compare(const struct differ *differ, struct change *change)
{
    const struct changes *changes = differ->changes;
    enum side lead = leading_side(change);
    struct visibility_conditions conditions =
        observed_time_conditions(changes->sides[lead], change->of[lead]);
    const struct time_under_condition *time = observed_time_of(&differ->observed, conditions.exact);
    bool both_could_name = time->hosts[SIDE_OLD] && time->hosts[SIDE_NEW];
    uint64_t condition =
        !both_could_name && is_on_both_sides(change) ? conditions.program : conditions.exact;
    struct readings readings = {.dispersion = dispersion_of(changes, change)};

    (void)take_readings(differ, change, condition, false, &readings);
    keep_rates(differ, change, &readings);
    keep_efforts(differ, change, condition);
    if (choose_readings(differ, change, condition, &readings)) {
        double margin = 1 + changes->options.minimum_change_percent / 100;

        change->comparison = noise_compare(&readings, is_on_both_sides(change) ? margin : 1);
        return estimate_variance(differ, change, condition, &readings);
    }
    if (choose_for_new_program(differ, change, conditions.program, &readings)) {
        change->comparison = noise_compare(&readings, 1);
    } else if (!is_on_both_sides(change) &&
               choose_readings(differ, change, conditions.program, &readings)) {
        compare_with_unpaired(differ, change, conditions.program, &readings);
    } else {
        change->reason = why_unknown(differ, change, conditions.program);
    }
    return true;
}

/* Whether the finding is absent on one side, or is a mere trace of the sharing on the other. */
static bool is_absent(const struct change *change, enum side side, double part_left)
{
    const struct finding *finding = change->of[side];

    return !finding || (part_left <= RESIDUE && !finding_is_sharing(finding) &&
                        finding_is_sharing(change->of[side_other(side)]));
}

static enum change_reason why_same(const struct changes *changes, const struct change *change)
{
    double margin = 1 + changes->options.minimum_change_percent / 100;
    double ratio = change->comparison.ratio;

    if (!is_on_both_sides(change) || !noise_is_testable(&change->comparison)) {
        return REASON_TOO_FEW_SAMPLES;
    }
    return ratio <= margin && ratio >= 1 / margin ? REASON_TOO_SMALL : REASON_WITHIN_NOISE;
}

static void classify(const struct changes *changes, struct change *change, double threshold)
{
    double ratio = change->comparison.ratio;
    bool is_beyond_noise = change->comparison.surprise >= threshold;

    change->kind = CHANGE_UNKNOWN;
    if (isnan(ratio) || (change->reason == REASON_OTHER_NAMES && !is_beyond_noise)) {
        return;
    }
    change->reason = REASON_NONE;
    if (is_beyond_noise && ratio > 1) {
        change->kind = is_absent(change, SIDE_OLD, 1 / ratio) ? CHANGE_NEW : CHANGE_WORSE;
    } else if (is_beyond_noise && !is_absent(change, SIDE_NEW, ratio)) {
        change->kind = CHANGE_BETTER;
    } else if (is_beyond_noise &&
               (change->of[SIDE_NEW] || change->paired_part >= PAIRED_PART_FOR_GONE)) {
        change->kind = CHANGE_GONE;
    } else if (!is_on_both_sides(change) && change->paired_part < PAIRED_PART_FOR_SAME) {
        change->reason = REASON_HOSTS_NOT_RECORDED;
    } else if (!is_on_both_sides(change) && change->comparison.weight >= threshold) {
        /* It is well established on one side, and the other would have missed it anyway. */
        change->reason = REASON_TOO_BRIEF;
    } else {
        change->kind = CHANGE_SAME;
        change->reason = why_same(changes, change);
    }
}

static double greater_share(const struct change *change)
{
    return fmax(change->of[SIDE_OLD] ? change->of[SIDE_OLD]->share : 0,
                change->of[SIDE_NEW] ? change->of[SIDE_NEW]->share : 0);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order = compare_u64(a->kind, b->kind);

    order = order ? order : compare_u64(change_finding(a)->evidence, change_finding(b)->evidence);
    order = order ? order
                  : (greater_share(a) < greater_share(b)) - (greater_share(a) > greater_share(b));
    return order ? order : compare_u64(change_finding(a)->key, change_finding(b)->key);
}

static bool judge_all(const struct differ *differ)
{
    struct changes *changes = differ->changes;
    size_t test_count = 0;

    for (size_t i = 0; i < changes->list.count; i++) {
        if (!compare(differ, &changes->list.items[i])) {
            return false;
        }
        test_count += noise_is_testable(&changes->list.items[i].comparison);
    }
    for (size_t i = 0; i < changes->list.count; i++) {
        classify(changes, &changes->list.items[i], noise_threshold(test_count));
    }
    doubts_apply(changes, noise_threshold(test_count));
    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];

        changes->counts[change->kind] += !change_finding(change)->suppressed_by;
    }
    ARRAY_SORT(&changes->list, compare_changes);
    return true;
}

bool changes_build(const struct findings *old, const struct findings *new,
                   const struct diff_options *options, struct changes *changes, struct error *error)
{
    struct differ differ = {.changes = changes, .unpaired = ROW_SET_OF(struct unpaired, samples)};

    *changes = (struct changes){.sides = {old, new}, .options = *options};
    bool built = observed_time_measure(changes->sides, &differ.observed, error) &&
                 kinship_find(changes->sides, &differ.kinship, error) &&
                 ((match_findings(&differ) && judge_all(&differ)) || failure_memory(error));
    if (!built) {
        changes_release(changes);
    }
    observed_time_release(&differ.observed);
    kinship_release(&differ.kinship);
    row_set_release(&differ.unpaired);
    return built;
}

void changes_release(struct changes *changes)
{
    free(changes->list.items);
    *changes = (struct changes){0};
}

const char *change_name(enum change_kind kind)
{
    static const char *const names[CHANGE_KIND_COUNT] = {
        "new", "worse", "better", "gone", "unknown", "same",
    };

    return names[kind];
}
