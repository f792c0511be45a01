#include "reporter/coverage/services.h"

#include "common/profile/finding_id.h"
#include "common/profile/services.h"
#include "reporter/coverage/coverage.h"

struct service_on_host {
    uint64_t key;
    uint64_t evidence;
    string_id host;
    /* Values */
    uint64_t cpu_time_ns;
    uint64_t recorded_ns;
};

static bool add_row(struct coverage *coverage, const struct service_row *row, struct row_set *hosts)
{
    const struct profile *profile = coverage->profile;
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, row->recording);
    const uint64_t key[] = {finding_id_program_key(profile_text(profile, row->name)),
                            coverage_evidence_of(recording), recording->host};

    if (coverage_blindness(profile, recording) != BLIND_NOT ||
        services_key_is_joint(profile_text(profile, row->name))) {
        return true;
    }
    struct covered_service *service = row_set_upsert(&coverage->services, key);
    struct service_on_host *host = row_set_upsert(hosts, key);
    if (!service || !host) {
        return false;
    }
    service->samples = add_saturating(service->samples, row->samples);
    service->unjudged_samples = add_saturating(
        service->unjudged_samples, add_saturating(row->serial_samples, row->missed_samples));
    service->cpu_time_ns = add_saturating(service->cpu_time_ns, row->cpu_time_ns);
    if (recording->cpu_time_ns) {
        host->cpu_time_ns = add_saturating(host->cpu_time_ns, row->cpu_time_ns);
        host->recorded_ns = add_saturating(host->recorded_ns, recording_row_sampled_ns(recording));
    }
    return true;
}

bool services_measure(struct coverage *coverage)
{
    CLEANUP(row_set_release) struct row_set hosts = ROW_SET_OF(struct service_on_host, cpu_time_ns);
    const struct service_row *rows = profile_rows(coverage->profile, TABLE_SERVICES);

    coverage->services = ROW_SET_OF(struct covered_service, samples);
    for (size_t i = 0; i < profile_count(coverage->profile, TABLE_SERVICES); i++) {
        if (!add_row(coverage, &rows[i], &hosts)) {
            return false;
        }
    }
    for (size_t i = 0; i < hosts.count; i++) {
        const struct service_on_host *host = row_set_at(&hosts, i);
        struct covered_service *service = row_set_find(&coverage->services, host);

        if (host->recorded_ns) {
            service->cores += (double)host->cpu_time_ns / (double)host->recorded_ns;
        }
    }
    return true;
}

const struct covered_service *services_find(const struct coverage *coverage, const char *name,
                                            enum evidence evidence)
{
    return row_set_find(&coverage->services, (uint64_t[]){finding_id_program_key(name), evidence});
}
