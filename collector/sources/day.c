#include "collector/sources/day.h"

#include "collector/sources/future.h"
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

/* Recordings that start at `end_ns` or later count as undated. */
static struct period period_of(const struct profile *profile, uint64_t end_ns)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t count = profile_count(profile, TABLE_RECORDINGS);
    struct period period = {0};

    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns = recordings[i].start_ns;

        if (start_ns && start_ns < end_ns) {
            period.first_ns = period.dated++ ? min_u64(period.first_ns, start_ns) : start_ns;
            period.last_ns = max_u64(period.last_ns, start_ns);
        }
    }
    for (size_t i = 0; period.dated && i < count; i++) {
        uint64_t start_ns = recordings[i].start_ns;

        period.on_last_day += start_ns >= start_of_day(period.last_ns) && start_ns < end_ns;
    }
    return period;
}

struct day_reader {
    const struct source_options *options;
    struct source_progress progress;
    struct loaded_sources *loaded;
    bool wants_future; /* the user named a time there */
};

static bool load(const struct day_reader *reader, const struct source_options *options,
                 bool may_be_empty, struct error *error)
{
    const struct source_request request = {
        .needs = {.tables = ALL_TABLES},
        .for_storing = true,
        .may_be_empty = may_be_empty,
        .without_future = !reader->wants_future,
    };

    profile_free(TAKE(reader->loaded->profile));
    parts_free(TAKE(reader->loaded->parts));
    reader->loaded->is_large = false;
    gaps_release(&reader->loaded->gaps);
    return sources_read(options, &request, reader->progress, reader->loaded, error);
}

static bool load_day(const struct day_reader *reader, uint64_t day_ns, bool may_be_empty,
                     struct error *error)
{
    struct source_options of_day = *reader->options;
    struct selection *selection = &of_day.selection;
    uint64_t end_ns = add_saturating(day_ns, NS_PER_DAY);

    selection->since_ns = max_u64(selection->since_ns, day_ns);
    selection->until_ns = selection->until_ns ? min_u64(selection->until_ns, end_ns) : end_ns;
    return load(reader, &of_day, may_be_empty, error) ||
           failure_within(error, "%s", timestamp_format_day(day_ns).text);
}

/* An older day is better than no report, but it must not pass for last night's. */
static bool load_last_whole_day(const struct day_reader *reader, uint64_t *day_ns,
                                struct error *error)
{
    const struct source_request only_recordings = {
        .needs = {.tables = TABLE_BIT(TABLE_RECORDINGS)}};
    CLEANUP(loaded_sources_release) struct loaded_sources listing = {0};
    uint64_t yesterday_ns = start_of_day(timestamp_now()) - NS_PER_DAY;
    struct source_options earlier = *reader->options;
    struct loaded_sources *loaded = reader->loaded;

    *day_ns = yesterday_ns;
    if (!load_day(reader, yesterday_ns, true, error)) {
        return false;
    }
    if (profile_count(loaded->profile, TABLE_RECORDINGS) > 0) {
        return true;
    }
    earlier.selection.until_ns = yesterday_ns;
    if (!sources_read(&earlier, &only_recordings, reader->progress, &listing, error)) {
        return false;
    }
    uint64_t last_ns = period_of(listing.profile, yesterday_ns).last_ns;
    if (!last_ns) {
        return failure(error, "the cluster has no recording of %s; choose another day with --day",
                       timestamp_format_day(yesterday_ns).text);
    }
    *day_ns = start_of_day(last_ns);

    struct timestamp_text day = timestamp_format_day(*day_ns);
    return (earlier.reading.quiet ||
            gaps_add(&loaded->warnings, error,
                     "the cluster has no recording of yesterday; reporting on %s", day.text)) &&
           load_day(reader, *day_ns, false, error) &&
           gaps_add(&loaded->gaps, error, "the cluster has no recording of any whole day since %s",
                    day.text);
}

static bool load_given_sources(const struct day_reader *reader, uint64_t *day_ns,
                               struct error *error)
{
    struct gaps *warnings = &reader->loaded->warnings;
    bool quiet = reader->options->reading.quiet;
    bool is_chosen = *day_ns != 0;

    if (!load(reader, reader->options, false, error)) {
        return false;
    }
    struct period period =
        period_of(reader->loaded->profile, reader->wants_future ? UINT64_MAX : timestamp_future());
    if (period.dated == 0) {
        *day_ns = is_chosen ? *day_ns : start_of_day(timestamp_now());
        return is_chosen || quiet ||
               gaps_add(warnings, error,
                        "the recordings are undated, so they are filed under today; see --day");
    }
    uint64_t first_day_ns = start_of_day(period.first_ns);
    uint64_t last_day_ns = start_of_day(period.last_ns);
    if (is_chosen) {
        return (first_day_ns == *day_ns && last_day_ns == *day_ns) ||
               load_day(reader, *day_ns, false, error);
    }
    /* One round of recordings that crosses midnight is still one night. */
    if (period.last_ns - period.first_ns < NS_PER_DAY) {
        *day_ns = 2 * period.on_last_day >= period.dated ? last_day_ns : first_day_ns;
        return true;
    }
    *day_ns = last_day_ns;
    return (quiet ||
            gaps_add(warnings, error,
                     "the recordings span several days; reporting on the last, %s; see --day",
                     timestamp_format_day(*day_ns).text)) &&
           load_day(reader, *day_ns, false, error);
}

bool day_read_sources(const struct source_options *options, struct source_progress progress,
                      uint64_t *day_ns, struct loaded_sources *loaded, struct error *error)
{
    bool wants_future =
        max_u64(start_of_day(*day_ns), options->selection.since_ns) >= timestamp_future();
    const struct day_reader reader = {options, progress, loaded, wants_future};
    bool read;

    *day_ns = start_of_day(*day_ns);
    if (options->cluster && *day_ns) {
        read = load_day(&reader, *day_ns, false, error);
    } else if (options->cluster && !options->selection.since_ns && !options->selection.until_ns) {
        read = load_last_whole_day(&reader, day_ns, error);
    } else {
        read = load_given_sources(&reader, day_ns, error);
    }
    gaps_sort(&loaded->warnings); /* reading twice warns twice */
    return read;
}
