#include "reporter/diff/variation.h"

#include <math.h>
#include <string.h>

#include "common/util/timestamp.h"

struct host_costs {
    uint64_t host; /* its key */
    /* Values */
    double cost[SIDE_COUNT];
};

/* What one sampler saw. */
struct estimator {
    const struct variation_subject *subject;
    enum sampler sampler;
    struct row_set hosts; /* scratch: struct host_costs */
};

static bool add_cost(struct estimator *estimator, enum side side, size_t host_index, double cost)
{
    const struct coverage *coverage = &estimator->subject->sides[side]->coverage;
    struct host_costs *host =
        row_set_upsert(&estimator->hosts, &coverage->hosts.items[host_index].key);

    if (host) {
        host->cost[side] += cost;
    }
    return host != NULL;
}

static struct time_on_host time_of(const struct estimator *estimator, const struct host_costs *host)
{
    const struct variation_subject *subject = estimator->subject;

    return observed_time_on_host(subject->observed, subject->condition, host->host,
                                 estimator->sampler);
}

static bool add_line(struct estimator *estimator, enum side side, row_id line, double *squares)
{
    const struct findings *findings = estimator->subject->sides[side];
    size_t count;
    const struct line_service_row *services =
        findings_rows_of(findings, TABLE_LINE_SERVICES, line, &count);

    for (size_t i = 0; i < count; i++) {
        if (services[i].sampler == estimator->sampler) {
            *squares += (double)wide_value(services[i].cost_squares);
        }
    }
    const struct line_host_row *hosts = findings_rows_of(findings, TABLE_LINE_HOSTS, line, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t number = findings->coverage.host_by_name[hosts[i].host];

        if (number && hosts[i].sampler == estimator->sampler &&
            !add_cost(estimator, side, number - 1, (double)wide_value(hosts[i].cost))) {
            return false;
        }
    }
    return true;
}

/*
 * A profile has the squares of each object's cost, so the finding's costliest stands for it.
 * Recordings from an older hitmap have none, which can only lower the estimate.
 */
static bool add_within_hosts(struct estimator *estimator, enum side side, double *variance)
{
    const struct findings *findings = estimator->subject->sides[side];
    const struct finding *finding = estimator->subject->members[side][0];
    struct line_object object = line_object_of(findings_line(findings, finding->lines[0].line));
    double squares = 0;
    double squares_if_steady = 0;
    uint64_t degrees_of_freedom = 0;

    row_set_clear(&estimator->hosts);
    for (size_t i = 0; i < finding->line_count; i++) {
        struct line_object own = line_object_of(findings_line(findings, finding->lines[i].line));

        if (memcmp(&own, &object, sizeof(own)) == 0 &&
            !add_line(estimator, side, finding->lines[i].line, &squares)) {
            return false;
        }
    }
    for (size_t i = 0; i < estimator->hosts.count; i++) {
        const struct host_costs *host = row_set_at(&estimator->hosts, i);
        struct time_on_host time = time_of(estimator, host);

        if (time.ns[side] == 0) {
            return true; /* its squares cannot be taken out of the sum */
        }
        squares_if_steady += host->cost[side] * host->cost[side] / timestamp_seconds(time.ns[side]);
        degrees_of_freedom += time.recordings[side] - 1;
    }
    if (degrees_of_freedom > 0 && squares > squares_if_steady) {
        *variance += (squares / squares_if_steady - 1) / (double)degrees_of_freedom;
    }
    return true;
}

static bool list_hosts(struct estimator *estimator)
{
    const struct variation_subject *subject = estimator->subject;

    row_set_clear(&estimator->hosts);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < subject->member_count[side]; i++) {
            const struct finding *finding = subject->members[side][i];

            for (size_t j = 0; j < finding->cost_count; j++) {
                const struct host_cost *cost = &finding->costs[j];

                if (cost->sampler == estimator->sampler &&
                    !add_cost(estimator, side, cost->host, cost->cost)) {
                    return false;
                }
            }
        }
    }
    return true;
}

/* Sums the squared differences between each host's part of a total, and the part expected of it. */
struct residuals {
    double count;
    double seen;
    double expected;
    double seen_squares;
    double expected_squares;
    double products;
};

static void add_residual(struct residuals *sums, double seen, double expected)
{
    sums->count++;
    sums->seen += seen;
    sums->expected += expected;
    sums->seen_squares += seen * seen;
    sums->expected_squares += expected * expected;
    sums->products += seen * expected;
}

static double variance_of(const struct residuals *sums)
{
    if (sums->count < 2 || sums->seen <= 0 || sums->expected <= 0) {
        return 0;
    }
    double squares = sums->seen_squares / (sums->seen * sums->seen) -
                     2 * sums->products / (sums->seen * sums->expected) +
                     sums->expected_squares / (sums->expected * sums->expected);
    return squares * sums->count / (sums->count - 1);
}

/* A host is expected to bear the part that it bore before. */
static double between_paired_hosts(const struct estimator *estimator)
{
    struct residuals sums = {0};

    for (size_t i = 0; i < estimator->hosts.count; i++) {
        const struct host_costs *host = row_set_at(&estimator->hosts, i);
        struct time_on_host time = time_of(estimator, host);

        if (time.ns[SIDE_OLD] && time.ns[SIDE_NEW]) {
            add_residual(&sums, host->cost[SIDE_NEW],
                         host->cost[SIDE_OLD] * (double)time.ns[SIDE_NEW] /
                             (double)time.ns[SIDE_OLD]);
        }
    }
    return variance_of(&sums);
}

/* A host is expected to bear its part of the time. Those with no cost share what is left evenly. */
static double between_any_hosts(const struct estimator *estimator, enum side side)
{
    const struct time_under_condition *all =
        observed_time_of(estimator->subject->observed, estimator->subject->condition);
    struct residuals sums = {0};

    for (size_t i = 0; i < estimator->hosts.count; i++) {
        const struct host_costs *host = row_set_at(&estimator->hosts, i);
        uint64_t time_ns = time_of(estimator, host).ns[side];

        if (time_ns) {
            add_residual(&sums, host->cost[side], (double)time_ns);
        }
    }
    double others = (double)all->hosts_by_sampler[side][estimator->sampler] - sums.count;
    double others_ns = (double)all->all_ns[side][estimator->sampler] - sums.expected;
    if (others > 0) {
        sums.count += others;
        sums.expected += others_ns;
        sums.expected_squares += others_ns * others_ns / others;
    }
    return variance_of(&sums);
}

static bool estimate_for_sampler(struct estimator *estimator, double *variance)
{
    const struct variation_subject *subject = estimator->subject;
    double within = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (subject->member_count[side] && !add_within_hosts(estimator, side, &within)) {
            return false;
        }
    }
    if (!list_hosts(estimator)) {
        return false;
    }
    double between = subject->paired ? between_paired_hosts(estimator)
                                     : between_any_hosts(estimator, SIDE_OLD) +
                                           between_any_hosts(estimator, SIDE_NEW);
    *variance = fmax(within, between);
    return true;
}

bool variation_estimate(const struct variation_subject *subject, const struct readings *readings,
                        double *variance)
{
    struct estimator estimator = {subject, .hosts = ROW_SET_OF(struct host_costs, cost)};
    double all_samples = 0;
    double weighted = 0;
    bool estimated = true;

    for (; estimated && estimator.sampler < SAMPLER_COUNT; estimator.sampler++) {
        double samples = readings->of[SIDE_OLD][estimator.sampler].samples +
                         readings->of[SIDE_NEW][estimator.sampler].samples;
        double own = 0;

        estimated = samples == 0 || estimate_for_sampler(&estimator, &own);
        weighted += samples * samples * own;
        all_samples += samples;
    }
    row_set_release(&estimator.hosts);
    *variance = all_samples > 0 ? weighted / (all_samples * all_samples) : 0;
    return estimated;
}
