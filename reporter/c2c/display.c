#include "reporter/c2c/display.h"

#include <string.h>

static const struct display_mode modes[DISPLAY_COUNT] = {
    [DISPLAY_TOTAL_HITM] = {FAMILY_HITM, true, true, "Total HITMs", "HITMs"},
    [DISPLAY_LOCAL_HITM] = {FAMILY_HITM, true, false, "Local HITMs", "local HITMs"},
    [DISPLAY_REMOTE_HITM] = {FAMILY_HITM, false, true, "Remote HITMs", "remote HITMs"},
    [DISPLAY_PEER] = {FAMILY_PEER, true, true, "Peer Snoop", "peer loads"},
    [DISPLAY_CONTENDED] = {FAMILY_CONTENDED, true, true, "HITMs and Peer Snoop", "contended loads"},
};

const struct display_mode *display_mode_of(enum c2c_display display)
{
    return &modes[display];
}

static bool all_recorded_on_arm64(const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);

    for (size_t i = 0; i < count; i++) {
        const char *arch = profile_text(profile, recordings[i].arch);

        if (strcmp(arch, "aarch64") != 0 && strcmp(arch, "arm64") != 0) {
            return false;
        }
    }
    return count > 0;
}

enum c2c_display display_choose(const struct profile *profile, const struct c2c_counts *totals)
{
    bool has_hitm = totals->local_hitm > 0 || totals->remote_hitm > 0;
    bool has_peer = totals->local_peer > 0 || totals->remote_peer > 0;

    if (profile_count(profile, TABLE_RECORDINGS) == 1 || !(has_hitm || has_peer)) {
        return all_recorded_on_arm64(profile) ? DISPLAY_PEER : DISPLAY_TOTAL_HITM;
    }
    if (has_hitm && has_peer) {
        return DISPLAY_CONTENDED;
    }
    return has_peer ? DISPLAY_PEER : DISPLAY_TOTAL_HITM;
}

struct load_split display_line_loads(enum load_family family, const struct c2c_counts *counts)
{
    if (family == FAMILY_HITM) {
        return (struct load_split){counts->local_hitm, counts->remote_hitm};
    }
    if (family == FAMILY_PEER) {
        return (struct load_split){counts->local_peer, counts->remote_peer};
    }
    uint64_t remote = min_u64(counts->remote_contended, counts->contended);
    return (struct load_split){counts->contended - remote, remote};
}

struct load_split display_row_loads(enum load_family family, const struct access_counts *counts)
{
    const uint64_t *loads = counts->loads;

    if (family == FAMILY_HITM) {
        return (struct load_split){counts->local_hitm, counts->remote_hitm};
    }
    if (family == FAMILY_PEER) {
        return (struct load_split){counts->local_peer, counts->remote_peer};
    }
    /* A load has one latency class, so one that is both HITM and peer counts once. */
    return (struct load_split){
        .local = add_saturating(loads[LATENCY_LOCAL_HITM], loads[LATENCY_LOCAL_PEER]),
        .remote = add_saturating(loads[LATENCY_REMOTE_HITM], loads[LATENCY_REMOTE_PEER]),
    };
}

static uint64_t metric_of(const struct display_mode *mode, struct load_split loads)
{
    return add_saturating(mode->counts_local ? loads.local : 0,
                          mode->counts_remote ? loads.remote : 0);
}

uint64_t display_line_metric(const struct display_mode *mode, const struct c2c_counts *counts)
{
    return metric_of(mode, display_line_loads(mode->family, counts));
}

uint64_t display_row_metric(const struct display_mode *mode, const struct access_counts *counts)
{
    return metric_of(mode, display_row_loads(mode->family, counts));
}
