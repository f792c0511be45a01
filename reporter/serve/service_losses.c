#include "reporter/serve/service_losses.h"

#include <math.h>
#include <string.h>

#include "common/profile/services.h"

struct service_position {
    uint64_t key;
    /* Values */
    uint64_t position;
};

static double busy_cores(const struct coverage *coverage, const char *name)
{
    double cores = 0;

    for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
        const struct covered_service *service = services_find(coverage, name, evidence);

        cores += service ? service->cores : 0;
    }
    return cores;
}

static struct service_loss start_loss(const struct coverage *coverage, const char *name)
{
    struct service_loss loss = {.name = name};
    double samples = 0;
    double unjudged = 0;

    for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
        const struct covered_service *service = services_find(coverage, name, evidence);

        if (service) {
            loss.could_show = true;
            loss.is_measured |= evidence == EVIDENCE_MEASURED;
            samples += (double)service->samples;
            unjudged += (double)service->unjudged_samples;
        }
    }
    loss.is_unjudged =
        samples > 0 && unjudged_is_much(&(struct unjudged){.share = unjudged / samples});
    return loss;
}

static bool list_services(const struct findings *findings, struct row_set *positions,
                          service_losses *losses)
{
    const struct profile *profile = findings->profile;
    const struct service_row *rows = profile_rows(profile, TABLE_SERVICES);

    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICES); i++) {
        const char *name = profile_text(profile, rows[i].name);

        if (services_key_is_joint(name)) {
            continue;
        }
        struct service_position *found =
            row_set_upsert(positions, &(uint64_t){finding_id_program_key(name)});
        if (!found) {
            return false;
        }
        if (positions->count > losses->count) {
            found->position = losses->count;
            if (!ARRAY_PUSH(losses, start_loss(&findings->coverage, name))) {
                return false;
            }
        }
    }
    return true;
}

static void add_part(struct service_loss *loss, const struct finding *finding, size_t index)
{
    const struct service_part *part = &finding->worth.parts[index];
    enum verdict verdict = service_losses_verdict(finding, index);
    double cores = isnan(part->cores) ? 0 : part->cores;
    double share = finding->evidence == EVIDENCE_MEASURED ? part->share : 0;

    if (verdict > VERDICT_MIXED) {
        return;
    }
    loss->findings[verdict]++;
    loss->cores_by[verdict] += cores;
    loss->cores += cores;
    loss->share += share;
    if (!loss->costliest || cores > loss->costliest_cores ||
        (cores == loss->costliest_cores && share > loss->costliest_share)) {
        loss->costliest = finding;
        loss->costliest_cores = cores;
        loss->costliest_share = share;
    }
}

/* Each finding's cost is an upper bound, so their sum can pass the whole. */
static void settle_cores(const struct coverage *coverage, struct service_loss *loss)
{
    double busy = busy_cores(coverage, loss->name);
    double scale = loss->cores > busy ? busy / loss->cores : 1;

    scale = busy > 0 ? scale : NAN;
    for (size_t verdict = 0; verdict < SERVICE_LOSS_VERDICTS; verdict++) {
        loss->cores_by[verdict] *= scale;
    }
    loss->cores *= scale;
    loss->cpu_share = busy > 0 ? loss->cores / busy : NAN;
}

static int compare_falling(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_losses(const void *left, const void *right)
{
    const struct service_loss *a = left;
    const struct service_loss *b = right;
    int order = compare_falling(fmax(a->cores, 0), fmax(b->cores, 0));

    order = order ? order : compare_falling(a->share, b->share);
    return order ? order : strcmp(a->name, b->name);
}

bool service_losses_list(const struct findings *findings, service_losses *losses)
{
    CLEANUP(row_set_release)
    struct row_set positions = ROW_SET_OF(struct service_position, position);

    if (!list_services(findings, &positions, losses)) {
        return false;
    }
    for (size_t i = 0; losses->items && i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        for (size_t j = 0; !finding->suppressed_by && j < finding->worth.service_count; j++) {
            const struct service_position *found = row_set_find(
                &positions, &(uint64_t){finding_id_program_key(finding->worth.services[j])});

            if (found) {
                add_part(&losses->items[found->position], finding, j);
            }
        }
    }
    for (size_t i = 0; losses->items && i < losses->count; i++) {
        settle_cores(&findings->coverage, &losses->items[i]);
    }
    ARRAY_SORT(losses, compare_losses);
    return true;
}
