#include "reporter/hunt/build_costs.h"

#include <math.h>
#include <string.h>

#include "common/util/timestamp.h"

/* With this part of the contention in no known build, a build that shows none may have had it. */
#define DOUBTFUL_PART 0.1

struct host_tally {
    uint64_t contention;
    double cost[SAMPLER_COUNT];
};

struct build_tally {
    struct host_tally sole; /* of the hosts that ran only this build */
    /* Two lower bounds on its contention, over all hosts. */
    uint64_t by_instances;
    uint64_t by_code;
};

struct build_split {
    const struct findings *findings;
    const struct finding *finding;
    uint64_t program;
    struct program_builds builds;
    struct build_tally *tallies; /* by the builds' positions */
    struct host_tally mixed;     /* of all other hosts */
};

static void tally_hosts(struct build_split *split)
{
    const struct finding *finding = split->finding;

    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct host_cost *cost = &finding->costs[i];
        const struct indexed_build *build =
            split->builds.count == 1
                ? split->builds.items[0]
                : build_index_sole_on_host(&split->findings->builds, split->program,
                                           finding->evidence, cost->host);
        struct host_tally *tally = build ? &split->tallies[build->position].sole : &split->mixed;

        tally->contention = add_saturating(tally->contention, cost->contention);
        tally->cost[cost->sampler] += cost->cost;
    }
}

static struct build_tally *find_tally(const struct build_split *split, string_id build_id)
{
    const struct indexed_build *build =
        build_id
            ? build_index_find(&split->findings->builds, split->program, split->finding->evidence,
                               profile_text(split->findings->profile, build_id))
            : NULL;

    return build ? &split->tallies[build->position] : NULL;
}

static void tally_line(const struct build_split *split, row_id line)
{
    const struct findings *findings = split->findings;
    struct line_accesses accesses = findings_accesses_of(findings, line);
    size_t count;
    const struct line_build_row *rows = findings_rows_of(findings, TABLE_LINE_BUILDS, line, &count);

    for (size_t i = 0; i < count; i++) {
        struct build_tally *tally = find_tally(split, rows[i].build_id);

        if (tally) {
            tally->by_instances = add_saturating(tally->by_instances, rows[i].contended);
        }
    }
    for (size_t i = 0; i < accesses.count; i++) {
        const struct site_row *site =
            profile_row(findings->profile, TABLE_SITES, accesses.rows[i].site);
        struct build_tally *tally = find_tally(split, site->build_id);

        if (tally) {
            tally->by_code =
                add_saturating(tally->by_code, hunt_access_contention(&accesses.rows[i]));
        }
    }
}

/* Its contention on the hosts that ran other builds too. */
static uint64_t mixed_contention(const struct build_tally *tally)
{
    uint64_t at_least = max_u64(tally->by_instances, tally->by_code);

    return at_least - min_u64(at_least, tally->sole.contention);
}

/* The least that a recording must know of the binary to give the finding its name. */
static enum debug_level needed_level(const struct build_split *split)
{
    const struct finding *finding = split->finding;

    if (split->program != finding_id_program_key(finding->dso)) {
        return DEBUG_LEVEL_NONE;
    }
    if (finding->kind == LINE_TYPE) {
        return DEBUG_LEVEL_TYPES;
    }
    return finding->kind == LINE_SYMBOLS || finding->kind == LINE_FUNCTION ? DEBUG_LEVEL_SYMBOLS
                                                                           : DEBUG_LEVEL_NONE;
}

static double sum_seconds(const struct indexed_build *build, enum debug_level least,
                          double seconds[SAMPLER_COUNT])
{
    double total = 0;

    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        seconds[sampler] = 0;
        for (size_t level = least; level < DEBUG_LEVEL_COUNT; level++) {
            seconds[sampler] += timestamp_seconds(build->recorded_ns[level][sampler]);
        }
        total += seconds[sampler];
    }
    return total;
}

/* `placed` is the mixed hosts' contention that some build has. */
static struct build_cost cost_build(const struct build_split *split,
                                    const struct indexed_build *build, uint64_t placed)
{
    const struct finding *finding = split->finding;
    const struct build_tally *tally = &split->tallies[build->position];
    uint64_t whole = max_u64(max_u64(placed, split->mixed.contention), 1);
    double part = (double)mixed_contention(tally) / (double)whole;
    uint64_t dealt = (uint64_t)((uint128)mixed_contention(tally) * split->mixed.contention / whole);
    double seconds[SAMPLER_COUNT];
    bool is_named_by_address = finding->kind == LINE_STATIC || finding->kind == LINE_CODE;
    bool could_show = sum_seconds(build, needed_level(split), seconds) > 0;
    struct build_cost cost = {
        .build_id = profile_text(split->findings->profile, build->build_id),
        .path = profile_text(split->findings->profile, build->path),
        .first_seen_ns = build->first_seen_ns,
        .hosts = build->hosts,
        .recorded_seconds =
            sum_seconds(build, could_show ? needed_level(split) : DEBUG_LEVEL_NONE, seconds),
        .contention = add_saturating(tally->sole.contention, dealt),
    };
    double unplaced = (double)(split->mixed.contention - min_u64(placed, split->mixed.contention));

    cost.is_known = cost.contention > 0 || (could_show && !is_named_by_address &&
                                            unplaced < DOUBTFUL_PART * (double)finding->contention);
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        double own = tally->sole.cost[sampler] + part * split->mixed.cost[sampler];

        cost.share += own * split->findings->share_per_cost[sampler];
        cost.cost_per_second[sampler] =
            cost.is_known && seconds[sampler] > 0 ? own / seconds[sampler] : NAN;
    }
    cost.level =
        cost.is_known && cost.recorded_seconds > 0 ? cost.share / cost.recorded_seconds : NAN;
    return cost;
}

static int compare_newest(const void *left, const void *right)
{
    const struct build_cost *a = left;
    const struct build_cost *b = right;
    int order = compare_u64(b->first_seen_ns, a->first_seen_ns);

    order = order ? order : compare_u64(b->contention, a->contention);
    return order ? order : strcmp(a->build_id, b->build_id);
}

static void scale_levels(struct build_cost *costs, size_t count)
{
    double highest = 0;

    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, costs[i].level);
    }
    for (size_t i = 0; highest > 0 && i < count; i++) {
        costs[i].level /= highest;
    }
}

struct build_costs build_costs_of(struct document *document, const struct findings *findings,
                                  const struct finding *finding)
{
    const struct covered_program *program = finding_program(findings, finding);
    struct build_costs result = {.since_ns = findings->builds.since_ns};
    struct build_split split = {findings, finding, .program = program ? program->key : 0};
    /* Where unrelated programs have one name, a build without the finding may be the other's. */
    bool has_namesakes = findings_part(findings, finding->lines[0].line) != NULL;
    uint64_t placed = 0;

    split.builds = build_index_of_program(&findings->builds, split.program, finding->evidence);

    AUTO_FREE struct build_tally *tallies = array_new(split.builds.count, sizeof(*tallies));
    struct build_cost *costs = document_alloc(document, split.builds.count, sizeof(*costs));
    if (!tallies || !costs) {
        document->failed = true;
        return result;
    }
    split.tallies = tallies;
    tally_hosts(&split);
    for (size_t i = 0; split.mixed.contention && i < finding->line_count; i++) {
        tally_line(&split, finding->lines[i].line);
    }
    for (size_t i = 0; i < split.builds.count; i++) {
        placed = add_saturating(placed, mixed_contention(&tallies[i]));
    }
    for (size_t i = 0; i < split.builds.count; i++) {
        costs[result.count] = cost_build(&split, split.builds.items[i], placed);
        result.count += !has_namesakes || costs[result.count].contention > 0;
    }
    scale_levels(costs, result.count);
    array_sort(costs, result.count, sizeof(*costs), compare_newest);
    result.items = costs;
    result.unplaced = split.mixed.contention - min_u64(placed, split.mixed.contention);
    return result;
}
