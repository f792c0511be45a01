#include "reporter/hunt/worth.h"

#include <math.h>

#include "common/profile/stable_name.h"
#include "reporter/hunt/wording.h"

/*
 * An atomic instruction takes about 20 cycles on a line that its core owns, and 80 or more on one
 * that must come from another core. So a quarter of its stalls would remain. A plain access to an
 * owned line hides behind the instructions around it.
 */
#define ATOMIC_TIME_LEFT 0.25

/* Under both of these, a finding is not worth fixing. */
#define NEGLIGIBLE_CPU_SHARE 0.01
#define NEGLIGIBLE_CORES 1.0

#define ROUNDING 1e-9

struct service_sum {
    string_id service;
    /* Values */
    double share;
    double contention;
    uint64_t lacks_counts; /* some of its rows are from before format 4 */
    struct judgement_tally judged;
    double cpu_time_ns;
    double atomic_ns;
};

static bool add_line(const struct findings *findings, row_id line, struct row_set *sums)
{
    const struct line_part *part = findings_part(findings, line);
    row_id whole = part ? part->whole : line;
    double weight = (double)hunt_line_contention(findings_line(findings, line)) /
                    (double)max_u64(hunt_line_contention(findings_line(findings, whole)), 1);
    size_t count;
    const struct line_service_row *rows =
        findings_rows_of(findings, TABLE_LINE_SERVICES, whole, &count);

    for (size_t i = 0; i < count; i++) {
        struct service_sum *sum = row_set_upsert(sums, &rows[i].service);

        if (!sum) {
            return false;
        }
        double per_cost =
            rows[i].sampler < SAMPLER_COUNT ? findings->share_per_cost[rows[i].sampler] : 0;
        uint64_t *instances = &sum->judged.instances[rows[i].judgement];
        uint64_t *contended = &sum->judged.contended[rows[i].judgement];

        *instances = add_saturating(*instances, rows[i].instances);
        *contended = add_saturating(*contended, rows[i].contended);
        sum->lacks_counts |= rows[i].instances == 0;
        sum->contention += weight * (double)rows[i].contended;
        sum->share += weight * (double)wide_value(rows[i].cost) * per_cost;
        sum->cpu_time_ns += weight * (double)rows[i].cpu_time_ns;
        sum->atomic_ns += weight * (double)rows[i].atomic_ns;
    }
    return true;
}

static int compare_sums(const void *left, const void *right)
{
    const struct service_sum *a = left;
    const struct service_sum *b = right;
    int order = (a->share < b->share) - (a->share > b->share);

    return order ? order : compare_u64(a->service, b->service);
}

static struct service_part part_of(const struct finding *finding, const struct service_sum *sum,
                                   bool is_alone)
{
    struct service_part part = {.share = sum->share, .cpu_share = NAN, .cores = NAN};

    /* Older rows have no counts, but a service that has all the cost has all the rest too. */
    if (is_alone && sum->share >= finding->share * (1 - ROUNDING)) {
        part.contention = finding->contention;
        part.is_judged = true;
        part.verdict = finding->conclusion.verdict;
        return part;
    }
    for (size_t i = 0; i < JUDGEMENT_COUNT; i++) {
        part.is_judged |= sum->judged.instances[i] > 0;
    }
    part.contention = sum->lacks_counts ? 0 : (uint64_t)fmin(round(sum->contention), 0x1p63);
    part.verdict = verdict_conclude(&sum->judged).verdict;
    return part;
}

static bool list_services(struct findings *findings, struct row_set *sums, struct finding *finding)
{
    struct worth *worth = &finding->worth;

    worth->parts = arena_alloc(&findings->arena, max_u64(sums->count, 1), sizeof(*worth->parts));
    worth->services = arena_alloc(&findings->arena, sums->count + 1, sizeof(*worth->services));
    if (!worth->services || !worth->parts) {
        return false;
    }
    array_sort(sums->words, sums->count, sizeof(struct service_sum), compare_sums);
    row_set_drop_index(sums);
    for (size_t i = 0; i < sums->count; i++) {
        const struct service_sum *sum = row_set_at(sums, i);
        const char *name = profile_text(findings->profile, sum->service);

        worth->parts[i] = part_of(finding, sum, sums->count == 1);
        worth->services[i] = arena_strndup(&findings->arena, name, stable_name_length(name));
        if (!worth->services[i]) {
            return false;
        }
    }
    worth->service_count = sums->count;
    return true;
}

static void add_up_services(const struct findings *findings, const struct row_set *sums,
                            struct finding *finding)
{
    double saved_ns = 0;
    double whole_ns = 0;
    double cores = 0;

    for (size_t i = 0; i < sums->count; i++) {
        const struct service_sum *sum = row_set_at(sums, i);
        const struct covered_service *service =
            services_find(&findings->coverage, finding->worth.services[i], finding->evidence);

        if (!service || service->cpu_time_ns == 0 || sum->cpu_time_ns == 0) {
            continue;
        }
        /* Loads overlap, so their latencies can add up to more time than there was. */
        double service_ns = (double)service->cpu_time_ns;
        double saved = fmin(sum->cpu_time_ns - ATOMIC_TIME_LEFT * sum->atomic_ns, service_ns);

        finding->worth.parts[i].cpu_share = saved / service_ns;
        finding->worth.parts[i].cores =
            service->cores > 0 ? saved / service_ns * service->cores : NAN;
        saved_ns += saved;
        whole_ns += service_ns;
        cores += saved / service_ns * service->cores;
    }
    finding->worth.cpu_share = whole_ns > 0 ? saved_ns / whole_ns : NAN;
    finding->worth.cores = cores > 0 ? cores : NAN;
}

bool worth_estimate(struct findings *findings, struct error *error)
{
    CLEANUP(row_set_release) struct row_set sums = ROW_SET_OF(struct service_sum, share);

    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];

        row_set_clear(&sums);
        for (size_t j = 0; j < finding->line_count; j++) {
            if (!add_line(findings, finding->lines[j].line, &sums)) {
                return failure_memory(error);
            }
        }
        if (!list_services(findings, &sums, finding)) {
            return failure_memory(error);
        }
        add_up_services(findings, &sums, finding);
    }
    return true;
}

bool worth_is_negligible(const struct worth *worth)
{
    return worth->cpu_share < NEGLIGIBLE_CPU_SHARE && worth->cores < NEGLIGIBLE_CORES;
}

const char *worth_share_words(struct document *document, const struct finding *finding)
{
    if (isnan(finding->worth.cpu_share)) {
        return NULL;
    }
    const char *percent = wording_percent(document, finding->worth.cpu_share);
    const char *qualifier = finding->evidence == EVIDENCE_INFERRED ? "about " : "at most ";
    return document_printf(document, "%s%s", *percent == '<' ? "" : qualifier, percent);
}

static const char *describe_cores(struct document *document, double cores)
{
    if (isnan(cores)) {
        return "";
    }
    return cores < 0.01 ? ", or under 0.01 cores"
                        : document_printf(document, ", or %.*f cores", cores < 10 ? 2 : 1, cores);
}

const char *worth_words(struct document *document, const struct finding *finding)
{
    const struct worth *worth = &finding->worth;

    if (isnan(worth->cpu_share)) {
        return NULL;
    }
    return document_printf(
        document, "%s of the CPU time of %s%s", worth_share_words(document, finding),
        worth->service_count == 1 ? worth->services[0]
                                  : wording_counted(document, worth->service_count, "service"),
        describe_cores(document, worth->cores));
}
