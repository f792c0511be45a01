#include "reporter/nightly/night.h"

#include <assert.h>
#include <string.h>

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

/* The earlier nights that trends cover, by their positions in the archive's list. */
struct earlier_days {
    size_t first;
    size_t end;
};

static struct earlier_days find_earlier_days(const struct night *night,
                                             const struct archive *archive)
{
    size_t end = 0;

    while (end < archive->days.count && strcmp(archive->days.items[end], night->day) < 0) {
        end++;
    }
    return (struct earlier_days){end - min_u64(end, TREND_NIGHTS - 1), end};
}

static bool open_night(const struct night *night, struct archive *archive, const char *day,
                       struct profile_file *file, struct error *error)
{
    const char *path = archive_path(archive, day, NIGHT_PROFILE_FILE);
    bool opened = (path || failure_memory(error)) && profile_file_at_path(path, file, error);

    file->thread_count = night->thread_count;
    return opened;
}

static bool choose_leading(struct night *night, const struct profile_file *file,
                           struct finding_totals *totals, struct error *error)
{
    const struct profile_scope scope = {.needs = finding_totals_needs(night->gate->span)};
    const struct finding_choice choice = gate_finding_choice(night->gate);

    return finding_totals_add_file(totals, file, &scope, error) &&
           finding_totals_choose(totals, &choice, &night->leading_keys, error);
}

/* A night that cannot be read is named when its turn comes. */
static bool is_out_of_memory(bool succeeded, const struct error *error)
{
    return !succeeded && error->kind == ERROR_NO_MEMORY;
}

static bool find_any_in_parts(struct night *night, struct archive *archive, struct error *error)
{
    struct earlier_days days = find_earlier_days(night, archive);

    night->reads_leading = night->file != NULL;
    for (size_t i = days.first; !night->reads_leading && i < days.end; i++) {
        CLEANUP(profile_header_release) struct profile_header header = {0};
        struct profile_file file;
        bool is_read = open_night(night, archive, archive->days.items[i], &file, error) &&
                       profile_file_header(&file, &header, error);

        if (is_out_of_memory(is_read, error)) {
            return false;
        }
        night->reads_leading = header.has_parts;
    }
    return true;
}

/* A finding that led on any night is read on all of them, so that none seems to come or go. */
static bool choose_on_earlier_nights(struct night *night, struct archive *archive,
                                     struct error *error)
{
    struct earlier_days days = find_earlier_days(night, archive);

    for (size_t i = days.first; i < days.end; i++) {
        AUTO_FINDING_TOTALS struct finding_totals totals = finding_totals_empty(night->gate->span);
        struct profile_file file;
        bool is_read = open_night(night, archive, archive->days.items[i], &file, error) &&
                       choose_leading(night, &file, &totals, error);

        if (is_out_of_memory(is_read, error)) {
            return false;
        }
    }
    return true;
}

static bool read_outline(const struct night *night, const struct profile_file *file,
                         struct profile **profile, struct error *error)
{
    const struct profile_scope scope = {
        .needs = findings_needs(night->gate->span),
        .findings = night->reads_leading ? &night->leading_keys : NULL,
        .is_outline = night->reads_leading,
    };

    return night_lines_read(file, &scope, profile, error);
}

static bool read_leading(struct night *night, struct error *error)
{
    AUTO_FINDING_TOTALS struct finding_totals totals = finding_totals_empty(night->gate->span);
    const struct finding_choice choice = gate_finding_choice(night->gate);
    uint64_t counts[VERDICT_COUNT];

    if (!night_lines_copy(night->file, night->gate->span, &night->lines, error) ||
        !choose_leading(night, &night->lines.file, &totals, error)) {
        return false;
    }
    finding_totals_count_others(&totals, &choice, &night->leading_keys, counts);
    finding_totals_release(&totals);
    if (!read_outline(night, &night->lines.file, &night->leading, error)) {
        return false;
    }
    memcpy(night->leading->minor_findings, counts, sizeof(counts));
    return true;
}

bool night_find(struct night *night, struct archive *archive, struct error *error)
{
    night->source_gap_count = night->gaps->lines.count;
    night->leading_keys = row_set_empty(1, 1);
    night->findings = &night->own_findings;
    if (!find_any_in_parts(night, archive, error) ||
        (night->reads_leading && !choose_on_earlier_nights(night, archive, error))) {
        return false;
    }
    if (night->reads_leading &&
        !(night->file ? read_leading(night, error)
                      : finding_totals_list_keys(night->profile, night->gate->span,
                                                 &night->leading_keys, error))) {
        return false;
    }
    bool built = gate_build_findings(night->gate, night->file ? night->leading : night->profile,
                                     night->findings, night->gaps, error);
    night->gate_gap_count = night->gaps->lines.count - night->source_gap_count;
    return built;
}

static bool read_night(const struct night *night, struct archive *archive, const char *day,
                       struct profile **profile, struct findings *findings, struct error *error)
{
    struct profile_file file;

    return open_night(night, archive, day, &file, error) &&
           ((read_outline(night, &file, profile, error) &&
             gate_build_findings(night->gate, *profile, findings, NULL, error)) ||
            failure_within(error, "%s", (const char *)file.source));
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

    if (!read_night(night, archive, day, &profile, &findings, &cause)) {
        return cause.kind == ERROR_NO_MEMORY
                   ? failure_memory(error)
                   : gaps_add(night->gaps, error, "the night of %s is left out: %s", day,
                              cause.message);
    }
    night_lines_drop_accesses(profile, night->gate->span);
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
    struct earlier_days days = find_earlier_days(night, archive);

    assert(night->trends.night_count == 0);
    if (!index_hosts(night)) {
        return failure_memory(error);
    }
    if (!compare_with(night, night->day, night->findings, &with_itself, error)) {
        return false;
    }
    for (size_t i = days.end; i > days.first; i--) {
        const char *day = arena_strdup(&night->text, archive->days.items[i - 1]);

        if (!day) {
            return failure_memory(error);
        }
        if (!visit_night(night, archive, day, error)) {
            return false;
        }
    }
    trends_finish(&night->trends);
    return true;
}

const char *night_gate_result(const struct night *night)
{
    if (gate_match_changes(night->gate, &night->changes).count > 0) {
        return "failed";
    }
    return night->gaps->lines.count > 0 ? "undecided" : "passed";
}

void night_release(struct night *night)
{
    changes_release(&night->changes);
    trends_release(&night->trends);
    findings_release(&night->previous_findings);
    profile_free(night->previous_profile);
    findings_release(&night->details);
    profile_free(night->details_profile);
    findings_release(&night->own_findings);
    profile_free(night->leading);
    night_lines_release(&night->lines);
    row_set_release(&night->leading_keys);
    free(night->missing_hosts.items);
    row_set_release(&night->host_keys);
    arena_release(&night->text);
    *night = (struct night){0};
}
