#include "reporter/nightly/night.h"

#include <assert.h>
#include <string.h>

#include "common/profile/codec.h"

struct known_host {
    uint64_t key;
    /* Values */
    uint64_t tonight; /* its index among tonight's hosts, plus one */
    uint64_t is_accounted_for;
};

static bool index_hosts(struct night *night)
{
    const struct coverage *coverage = &night->findings->coverage;

    night->host_keys = ROW_SET_OF(struct known_host, tonight);
    for (size_t i = 0; i < coverage->hosts.count; i++) {
        struct known_host *known = row_set_upsert(&night->host_keys, &coverage->hosts.items[i].key);

        if (!known) {
            return false;
        }
        known->tonight = i + 1;
        known->is_accounted_for = !coverage->hosts.items[i].blindness;
    }
    return true;
}

static bool note_missing_hosts(struct night *night, const char *day, const struct coverage *earlier)
{
    const struct covered_host *tonights = night->findings->coverage.hosts.items;

    for (size_t i = 0; i < earlier->hosts.count; i++) {
        const struct covered_host *host = &earlier->hosts.items[i];
        struct known_host *known = row_set_upsert(&night->host_keys, &host->key);

        if (!known) {
            return false;
        }
        if (host->blindness || known->is_accounted_for) {
            continue;
        }
        struct absent_host missing = {
            .name = arena_strdup(&night->text, host->name),
            .last_seen = day,
            .reason = known->tonight ? tonights[known->tonight - 1].blindness : "no recording",
        };
        if (!missing.name || !ARRAY_PUSH(&night->missing_hosts, missing)) {
            return false;
        }
        known->is_accounted_for = true;
    }
    return true;
}

static bool read_night(const struct night *night, const char *path, struct profile **profile,
                       struct findings *findings, struct error *error)
{
    enum line_span span = night->findings->span;

    if (!path) {
        return failure_memory(error);
    }
    if (!profile_load(path, findings_needs(span), profile, error)) {
        return false;
    }
    if (!findings_build(*profile, span, findings, error)) {
        profile_free(TAKE(*profile));
        return failure_within(error, "%s", path);
    }
    suppressions_apply(night->suppressions, findings);
    return true;
}

static bool compare_with(struct night *night, const char *day, const struct findings *earlier,
                         struct changes *changes, struct error *error)
{
    return changes_build(earlier, night->findings, &night->diff_options, changes, error) &&
           trends_add_night(&night->trends, day, changes, error) &&
           (note_missing_hosts(night, day, &earlier->coverage) || failure_memory(error));
}

/* The first night that saw anything is kept for the diff, so that an outage hides no change. */
static bool visit_night(struct night *night, struct archive *archive, const char *day,
                        struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;
    CLEANUP(findings_release) struct findings findings = {0};
    CLEANUP(changes_release) struct changes changes = {0};
    struct error cause;

    if (!read_night(night, archive_path(archive, day, NIGHT_PROFILE_FILE), &profile, &findings,
                    &cause)) {
        return cause.kind == ERROR_NO_MEMORY
                   ? failure_memory(error)
                   : gaps_add(night->gaps, error, "the night of %s is left out: %s", day,
                              cause.message);
    }
    build_index_add_history(&night->findings->builds, &findings.builds);
    if (night->previous_day || coverage_is_blind(&findings.coverage)) {
        return compare_with(night, day, &findings, &changes, error);
    }
    night->previous_day = day;
    night->previous_profile = TAKE(profile);
    night->previous_findings = findings;
    findings = (struct findings){0};

    bool compared = compare_with(night, day, &night->previous_findings, &night->changes, error);
    night->newly_missing_hosts = night->missing_hosts.count;
    return compared;
}

bool night_look_back(struct night *night, struct archive *archive, struct error *error)
{
    CLEANUP(changes_release) struct changes with_itself = {0};

    assert(night->trends.night_count == 0);
    if (!index_hosts(night)) {
        return failure_memory(error);
    }
    if (!compare_with(night, night->day, night->findings, &with_itself, error)) {
        return false;
    }
    for (size_t i = archive->days.count, visited = 1; i > 0 && visited < TREND_NIGHTS; i--) {
        if (strcmp(archive->days.items[i - 1], night->day) >= 0) {
            continue;
        }
        const char *day = arena_strdup(&night->text, archive->days.items[i - 1]);
        if (!day) {
            return failure_memory(error);
        }
        if (!visit_night(night, archive, day, error)) {
            return false;
        }
        visited++;
    }
    trends_finish(&night->trends);
    return true;
}

void night_release(struct night *night)
{
    changes_release(&night->changes);
    trends_release(&night->trends);
    findings_release(&night->previous_findings);
    profile_free(night->previous_profile);
    free(night->missing_hosts.items);
    row_set_release(&night->host_keys);
    arena_release(&night->text);
    *night = (struct night){0};
}
