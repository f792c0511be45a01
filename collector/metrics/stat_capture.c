#include "collector/metrics/stat_capture.h"

#include <inttypes.h>
#include <stdio.h>

#include "collector/metrics/stat_names.h"
#include "collector/metrics/stat_text.h"
#include "common/metrics/constants.h"
#include "common/util/timestamp.h"

static bool append_facts(const struct planning *planning, const struct stat_run_options *options,
                         struct buffer *text, struct error *error)
{
    CLEANUP(host_facts_release) struct host_facts facts = {0};
    char start[32];

    (void)snprintf(start, sizeof(start), "%" PRIu64, timestamp_now());
    if (!this_machine_add_facts(&planning->plan, &facts, error) ||
        !host_facts_set(&facts, FACT_MODEL, planning->catalog->model, error) ||
        !host_facts_set(&facts, FACT_START_NS, start, error) ||
        !host_facts_set(&facts, FACT_SYSTEM_WIDE, options->all_cpus ? "1" : "0", error)) {
        return false;
    }
    host_facts_append_lines(&facts, text);
    return buffer_check(text, error);
}

static bool refuse_run(int perf_status, struct error *error)
{
    return failure(error,
                   "perf stat counted nothing, and exited with status %d; counting the whole "
                   "machine needs root or CAP_PERFMON, and --no-all-cpus does not",
                   perf_status);
}

/* Reads the output back as a report would, so that a useless file is never written. */
static bool check_counts(struct stat_capture *capture, struct error *error)
{
    struct profile_needs needs = {.tables = TABLE_BIT(TABLE_COUNTS)};
    size_t clocks = 0;

    if (!stat_text_collect("perf's output", capture->text.bytes, capture->text.size, NULL, needs,
                           &capture->profile, error)) {
        return capture->status != 0 && error->kind != ERROR_NO_MEMORY &&
               refuse_run(capture->status, error);
    }
    const struct recording_row *recording = profile_row(capture->profile, TABLE_RECORDINGS, 1);
    const struct count_row *rows = profile_rows(capture->profile, TABLE_COUNTS);

    capture->has_duration = recording->duration_ns > 0;
    capture->count = profile_count(capture->profile, TABLE_COUNTS);
    for (size_t i = 0; i < capture->count; i++) {
        const char *event = profile_text(capture->profile, rows[i].event);

        if (stat_name_is_tool(event)) {
            clocks++;
        } else if ((!rows[i].counted || rows[i].not_counted) && capture->uncounted++ == 0) {
            capture->first_uncounted = event;
        }
    }
    return capture->uncounted == 0 || capture->uncounted + clocks < capture->count ||
           refuse_run(capture->status, error);
}

bool stat_capture_run(const struct planning *planning, const struct stat_run_options *options,
                      int stop_descriptor, struct stat_capture *capture, struct error *error)
{
    return append_facts(planning, options, &capture->text, error) &&
           stat_run(&planning->plan, options, stop_descriptor, &capture->text, &capture->status,
                    error) &&
           check_counts(capture, error);
}

void stat_capture_release(struct stat_capture *capture)
{
    buffer_release(&capture->text);
    profile_free(capture->profile);
}
