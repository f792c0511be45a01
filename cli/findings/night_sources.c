#include "cli/findings/night_sources.h"

#include "common/util/timestamp.h"

/* When a profile's dated recordings start. */
struct period {
    uint64_t first_ns; /* 0 if none is dated */
    uint64_t last_ns;
    size_t dated;
    size_t on_last_day;
};

static uint64_t start_of_day(uint64_t time_ns)
{
    return time_ns - time_ns % NS_PER_DAY;
}

static struct period period_of(const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);
    struct period period = {0};

    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns = recordings[i].start_ns;

        if (start_ns) {
            period.first_ns = period.dated++ ? min_u64(period.first_ns, start_ns) : start_ns;
            period.last_ns = max_u64(period.last_ns, start_ns);
        }
    }
    for (size_t i = 0; period.dated && i < count; i++) {
        period.on_last_day += recordings[i].start_ns >= start_of_day(period.last_ns);
    }
    return period;
}

static bool load(const struct source_options *options, bool may_be_empty,
                 struct loaded_sources *loaded, struct error *error)
{
    const struct source_request request = {
        .needs = {.tables = ALL_TABLES},
        .for_storing = true,
        .may_be_empty = may_be_empty,
    };

    loaded_sources_release(loaded);
    *loaded = (struct loaded_sources){0};
    return sources_load(options, &request, loaded, error);
}

static bool load_day(const struct source_options *options, uint64_t day_ns, bool may_be_empty,
                     struct loaded_sources *loaded, struct error *error)
{
    struct source_options of_day = *options;
    struct selection *selection = &of_day.selection;
    uint64_t end_ns = add_saturating(day_ns, NS_PER_DAY);

    selection->since_ns = max_u64(selection->since_ns, day_ns);
    selection->until_ns = selection->until_ns ? min_u64(selection->until_ns, end_ns) : end_ns;
    return load(&of_day, may_be_empty, loaded, error) ||
           failure_within(error, "%s", timestamp_format_day(day_ns).text);
}

/* An older day is better than no report, but it must not pass for last night's. */
static bool load_last_whole_day(const struct source_options *options, uint64_t *day_ns,
                                struct loaded_sources *loaded, struct error *error)
{
    const struct source_request only_recordings = {
        .needs = {.tables = TABLE_BIT(TABLE_RECORDINGS)}};
    CLEANUP(loaded_sources_release) struct loaded_sources listing = {0};
    uint64_t yesterday_ns = start_of_day(timestamp_now()) - NS_PER_DAY;
    struct source_options earlier = *options;

    *day_ns = yesterday_ns;
    if (!load_day(options, yesterday_ns, true, loaded, error)) {
        return false;
    }
    if (profile_count(loaded->profile, TABLE_RECORDINGS) > 0) {
        return true;
    }
    earlier.selection.until_ns = yesterday_ns;
    if (!sources_load(&earlier, &only_recordings, &listing, error)) {
        return false;
    }
    uint64_t last_ns = period_of(listing.profile).last_ns;
    if (!last_ns) {
        return failure(error, "the cluster has no recording of %s; choose another day with --day",
                       timestamp_format_day(yesterday_ns).text);
    }
    *day_ns = start_of_day(last_ns);
    if (!options->reading.quiet) {
        command_warn("the cluster has no recording of yesterday; reporting on %s",
                     timestamp_format_day(*day_ns).text);
    }
    return load_day(options, *day_ns, false, loaded, error) &&
           gaps_add(&loaded->gaps, error, "the cluster has no recording of any whole day since %s",
                    timestamp_format_day(*day_ns).text);
}

static bool load_given_sources(const struct source_options *options, uint64_t *day_ns,
                               struct loaded_sources *loaded, struct error *error)
{
    bool is_chosen = *day_ns != 0;

    if (!load(options, false, loaded, error)) {
        return false;
    }
    struct period period = period_of(loaded->profile);
    if (period.dated == 0) {
        *day_ns = is_chosen ? *day_ns : start_of_day(timestamp_now());
        if (!is_chosen && !options->reading.quiet) {
            command_warn("the recordings are undated, so they are filed under today; see --day");
        }
        return true;
    }
    uint64_t first_day_ns = start_of_day(period.first_ns);
    uint64_t last_day_ns = start_of_day(period.last_ns);
    if (is_chosen) {
        return (first_day_ns == *day_ns && last_day_ns == *day_ns) ||
               load_day(options, *day_ns, false, loaded, error);
    }
    /* One round of recordings that crosses midnight is still one night. */
    if (period.last_ns - period.first_ns < NS_PER_DAY) {
        *day_ns = 2 * period.on_last_day >= period.dated ? last_day_ns : first_day_ns;
        return true;
    }
    *day_ns = last_day_ns;
    if (!options->reading.quiet) {
        command_warn("the recordings span several days; reporting on the last, %s; see --day",
                     timestamp_format_day(*day_ns).text);
    }
    return load_day(options, *day_ns, false, loaded, error);
}

bool night_sources_load(const struct source_options *options, uint64_t *day_ns,
                        struct loaded_sources *loaded, struct error *error)
{
    *day_ns = start_of_day(*day_ns);
    if (options->cluster && *day_ns) {
        return load_day(options, *day_ns, false, loaded, error);
    }
    if (options->cluster && !options->selection.since_ns && !options->selection.until_ns) {
        return load_last_whole_day(options, day_ns, loaded, error);
    }
    return load_given_sources(options, day_ns, loaded, error);
}
