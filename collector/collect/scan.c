#include "collector/collect/scan.h"

#include "collector/collect/first_binaries.h"
#include "collector/collect/missed_code.h"
#include "collector/collect/recording_rows.h"
#include "collector/collect/scanner.h"
#include "collector/collect/service_totals.h"
#include "common/util/parallel.h"

struct sample_scan {
    struct collection *collection;
    struct scanner *scanners;
};

static void scan_release(struct sample_scan *scan)
{
    for (size_t i = 0; scan->scanners && i < scan->collection->worker_count; i++) {
        scanner_release(&scan->scanners[i]);
    }
    free(scan->scanners);
}

static bool scan_chunk(void *context, size_t worker, size_t chunk, struct error *error)
{
    return scanner_add_chunk(&((struct sample_scan *)context)->scanners[worker], chunk, error);
}

static bool add_tallies(const struct scanner *scanner, const struct c2c_counts *counts,
                        struct error *error)
{
    const struct recording_info *info = scanner->worker->collection->info;
    uint64_t no_address = counts->load_no_address + counts->store_no_address;
    uint64_t no_operation = 0;

    for (size_t i = 0; i < info->event_count; i++) {
        enum sampler sampler = info->events[i].sampler;

        if (sampler != SAMPLER_OTHER && sampler != SAMPLER_TIMER) {
            no_operation += scanner->events[i].periods.count - scanner->events[i].usable;
        }
    }
    const struct recording_tally tallies[] = {
        {TALLY_DISCARDED, 0, "outside --time or --cpu", scanner->filtered},
        {TALLY_UNUSABLE, 0, UNUSABLE_NO_ADDRESS, no_address},
        {TALLY_UNUSABLE, 0, UNUSABLE_NO_OPERATION,
         no_operation - min_u64(no_operation, no_address)},
    };
    for (size_t i = 0; i < LENGTH_OF(tallies); i++) {
        if (!recording_rows_add_tally(scanner->worker->profile, &tallies[i], error)) {
            return false;
        }
    }
    return true;
}

static bool add_totals(const struct scanner *scanner, const struct activity *activity,
                       struct error *error)
{
    struct worker *worker = scanner->worker;
    struct profile *profile = worker->profile;
    const struct recording_info *info = worker->collection->info;
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);

    recording->counts = source_classes_total(&scanner->classes);
    recording->counts.no_map = scanner->no_map;
    for (size_t i = 0; i < info->event_count; i++) {
        struct event_row *event = row_set_at(&profile->tables[TABLE_EVENTS], worker->events[i] - 1);
        const struct outliers *periods = &scanner->events[i].periods;
        struct usual_period usual = worker->collection->periods[i];

        event->samples = periods->count;
        event->period = periods->sum > UINT64_MAX ? UINT64_MAX : (uint64_t)periods->sum;
        if (periods->greatest[0] > usual.limit) {
            uint128 tamed = periods->sum - periods->greatest[0] + usual.mean;

            event->wild_period = tamed < event->period ? event->period - (uint64_t)tamed : 0;
        }
        recording->samples += event->samples;
        recording->usable_samples += scanner->events[i].usable;
        if (info->events[i].sampler == SAMPLER_TIMER) {
            recording->cpu_time_ns =
                add_saturating(recording->cpu_time_ns, event->period - event->wild_period);
        }
    }
    AUTO_FREE row_id *binaries =
        array_new(machine_object_count(worker->collection->machine), sizeof(*binaries));
    return (binaries || failure_memory(error)) && add_tallies(scanner, &recording->counts, error) &&
           missed_code_add_rows(&scanner->missed_code, worker, error) &&
           (!profile_has(profile, TABLE_BINARIES) || code_add_binaries(worker, binaries, error)) &&
           service_totals_add_rows(&scanner->by_service, worker, activity, binaries, error);
}

/* That of the first event that gave evidence; hardware's is better than the timer's. */
static enum sampler find_sampler(const struct sample_scan *scan)
{
    const struct recording_info *info = scan->collection->info;
    enum sampler found = SAMPLER_OTHER;

    for (size_t event = 0; event < info->event_count; event++) {
        for (size_t i = 0; i < scan->collection->worker_count; i++) {
            if (scan->scanners[i].events[event].usable &&
                (found == SAMPLER_OTHER || found == SAMPLER_TIMER)) {
                found = info->events[event].sampler;
            }
        }
    }
    return found;
}

static bool find_usual_periods(const struct sample_scan *scan, struct recording_row *recording)
{
    struct collection *collection = scan->collection;
    const struct recording_info *info = collection->info;
    uint128 timer_ns = 0;
    uint64_t timer_samples = 0;

    collection->periods = array_new(info->event_count, sizeof(*collection->periods));
    for (size_t event = 0; collection->periods && event < info->event_count; event++) {
        struct outliers periods = OUTLIERS_NONE;

        for (size_t i = 0; i < collection->worker_count; i++) {
            outliers_absorb(&periods, &scan->scanners[i].events[event].periods);
        }
        struct usual_period usual = outliers_usual_period(&periods);
        collection->periods[event] = usual;
        recording->flags |= periods.greatest[0] > usual.limit ? RECORDING_WILD_PERIOD : 0U;
        if (info->events[event].sampler == SAMPLER_TIMER) {
            timer_ns += (uint128)usual.mean * periods.count;
            timer_samples += periods.count;
        }
    }
    collection->timer_period_ns = (uint64_t)(timer_ns / max_u64(timer_samples, 1));
    return collection->periods != NULL;
}

static void find_times(const struct sample_scan *scan, struct recording_row *recording)
{
    struct collection *collection = scan->collection;
    struct outliers all = OUTLIERS_NONE;

    for (size_t i = 0; i < collection->worker_count; i++) {
        outliers_absorb(&all, &scan->scanners[i].times);
    }
    collection->times = (struct time_range){0, UINT64_MAX};
    if (all.greatest[0] == 0 || !collection->info->has_times) {
        return;
    }
    struct time_range times = outliers_usual_times(&all);
    collection->times = times;
    if (times.first != all.least[0] || times.last != all.greatest[0]) {
        recording->flags |= RECORDING_WILD_TIME;
    }
    recording->duration_ns = times.first ? times.last - times.first : 0;
    if (!recording->start_ns && collection->info->has_wall_clock) {
        recording->start_ns =
            times.last - recording->duration_ns + collection->info->wall_minus_clock_ns;
    }
}

/* What is not a sum goes into the first worker's rows alone. */
static bool describe_whole(const struct sample_scan *scan, struct error *error)
{
    struct scanner *first = &scan->scanners[0];
    struct recording_row *recording =
        row_set_at(&first->worker->profile->tables[TABLE_RECORDINGS], 0);

    recording->sampler = find_sampler(scan);
    find_times(scan, recording);
    if (!find_usual_periods(scan, recording)) {
        return failure_memory(error);
    }
    for (size_t i = 1; i < scan->collection->worker_count; i++) {
        if (!activity_absorb(&first->activity, &scan->scanners[i].activity, error)) {
            return false;
        }
    }
    return activity_finish(&first->activity, error);
}

static bool add_inferred_blocks(const struct sample_scan *scan, struct error *error)
{
    struct scanner *first = &scan->scanners[0];

    for (size_t i = 1; i < scan->collection->worker_count; i++) {
        if (!inferrer_absorb(&first->inferrer, &scan->scanners[i].inferrer, error)) {
            return false;
        }
    }
    return inferrer_report(&first->inferrer, &first->blocks, error);
}

bool scan_samples(struct collection *collection, struct error *error)
{
    CLEANUP(scan_release) struct sample_scan scan = {collection, NULL};

    scan.scanners = array_new(collection->worker_count, sizeof(*scan.scanners));
    if (!scan.scanners) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < collection->worker_count; i++) {
        if (!scanner_init(&scan.scanners[i], &collection->workers[i], error)) {
            return false;
        }
    }
    if (!first_binaries_load(collection, scan.scanners[0].reader, error) ||
        !parallel_run(collection->worker_count, recording_chunk_count(collection->recording),
                      scan_chunk, &scan, error) ||
        !describe_whole(&scan, error)) {
        return false;
    }

    struct block_finder *blocks = &scan.scanners[0].blocks;
    for (size_t i = 0; i < collection->worker_count; i++) {
        if (!add_totals(&scan.scanners[i], &scan.scanners[0].activity, error) ||
            (i > 0 && !block_finder_absorb(blocks, &scan.scanners[i].blocks, error))) {
            return false;
        }
    }
    return add_inferred_blocks(&scan, error) && block_finder_list(blocks, collection, error);
}
