#include "collector/collect/filter.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <string.h>

static bool take(const char **text, char expected)
{
    if (**text != expected) {
        return false;
    }
    ++*text;
    return true;
}

static bool take_whole(const char **text, uint64_t *value)
{
    const char *start = *text;

    for (*value = 0; isdigit((unsigned char)**text) && *value < UINT64_MAX / 100; ++*text) {
        *value = *value * 10 + (uint64_t)(**text - '0');
    }
    return *text != start;
}

/* A decimal number, in billionths. */
static bool take_decimal(const char **text, uint64_t *billionths)
{
    if (!take_whole(text, billionths) ||
        __builtin_mul_overflow(*billionths, NS_PER_SECOND, billionths)) {
        return false;
    }
    uint64_t unit = take(text, '.') ? NS_PER_SECOND / 10 : 0;
    for (; unit && isdigit((unsigned char)**text); ++*text, unit /= 10) {
        *billionths = add_saturating(*billionths, unit * (uint64_t)(**text - '0'));
    }
    return true;
}

/* "START,STOP", either of which may be left out. */
static bool take_seconds(const char **text, struct time_range *range)
{
    *range = (struct time_range){0, UINT64_MAX};
    if (**text != ',' && !take_decimal(text, &range->first)) {
        return false;
    }
    if (take(text, ',') && **text && **text != ' ' && !take_decimal(text, &range->last)) {
        return false;
    }
    return range->first <= range->last;
}

/* "10%" is the first tenth of `whole`, "10%/2" the second, and "10%-30%" what lies between. */
static bool take_percentages(const char **text, struct time_range whole, struct time_range *range)
{
    const uint64_t all = 100 * NS_PER_SECOND;
    uint64_t from = 0;
    uint64_t to;
    uint64_t slice;

    if (!take_decimal(text, &to) || !take(text, '%') || to > all) {
        return false;
    }
    if (take(text, '-')) {
        from = to;
        if (!take_decimal(text, &to) || !take(text, '%')) {
            return false;
        }
    } else if (take(text, '/')) {
        if (!take_whole(text, &slice) || slice == 0 || (uint128)slice * to > all) {
            return false;
        }
        from = (slice - 1) * to;
        to *= slice;
    }
    uint128 length = whole.last - whole.first;
    range->first = whole.first + (uint64_t)((length * from + all / 2) / all);
    range->last = whole.first + (uint64_t)((length * to + all / 2) / all) - (to < all ? 1 : 0);
    return from < to && to <= all;
}

static bool time_ranges_admit(const time_ranges *ranges, uint64_t time_ns)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (time_ns >= ranges->items[i].first && time_ns <= ranges->items[i].last) {
            return true;
        }
    }
    return ranges->count == 0;
}

bool filter_admits(const struct compiled_filter *filter, const struct sample *sample)
{
    return (sample->time_ns == 0 || time_ranges_admit(&filter->times, sample->time_ns)) &&
           number_ranges_admit(&filter->cpus, sample->cpu);
}

bool filter_visit_chunk(const struct compiled_filter *filter, struct sample_reader *reader,
                        size_t chunk, batch_visitor *visit, void *context, uint64_t *filtered,
                        struct error *error)
{
    bool admits_all = filter->times.count == 0 && filter->cpus.count == 0;
    struct sample_batch batch;
    const struct sample *samples;
    size_t count = 1;

    if (!sample_reader_seek(reader, chunk, error)) {
        return false;
    }
    while (count) {
        if (!sample_reader_next(reader, &samples, &count, error)) {
            return false;
        }
        for (size_t start = 0; start < count; start += ROW_SET_BATCH) {
            size_t end = min_u64(start + ROW_SET_BATCH, count);

            batch.count = 0;
            for (size_t i = start; i < end; i++) {
                batch.samples[batch.count] = &samples[i];
                batch.count += admits_all || filter_admits(filter, &samples[i]);
            }
            *filtered += end - start - batch.count;
            if (!visit(context, &batch, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool widen_times(void *context, const struct sample_batch *batch, struct error *error)
{
    struct time_range *times = context;

    (void)error;
    for (size_t i = 0; i < batch->count; i++) {
        times->first = min_u64(times->first, batch->samples[i]->time_ns);
        times->last = max_u64(times->last, batch->samples[i]->time_ns);
    }
    return true;
}

static bool find_time_span(const struct recording *recording, struct time_range *times,
                           struct error *error)
{
    const struct compiled_filter everything = {0};
    struct sample_reader *reader = NULL;
    uint64_t filtered = 0;
    bool read = sample_reader_new(recording, 0, &reader, error);

    *times = (struct time_range){UINT64_MAX, 0};
    for (size_t chunk = 0; read && chunk < recording_chunk_count(recording); chunk++) {
        read = filter_visit_chunk(&everything, reader, chunk, widen_times, times, &filtered, error);
    }
    sample_reader_free(reader);
    times->first = min_u64(times->first, times->last);
    return read;
}

static bool compile_times(const char *given, const struct recording *recording, time_ranges *times,
                          struct error *error)
{
    bool percentages = strchr(given, '%') != NULL;
    struct time_range whole = {0};
    const char *text = given;

    if (!recording_info(recording)->has_times) {
        return failure(error, "%s: --time needs a recording with timestamps",
                       recording_info(recording)->name);
    }
    if (percentages && !find_time_span(recording, &whole, error)) {
        return false;
    }
    do {
        struct time_range range;
        bool parsed =
            percentages ? take_percentages(&text, whole, &range) : take_seconds(&text, &range);

        if (!parsed || (*text && !take(&text, percentages ? ',' : ' '))) {
            return failure_usage(error,
                                 "--time takes START,STOP in seconds, or parts of the recording "
                                 "such as 10%%/2 or 0%%-25%%, not '%s'",
                                 given);
        }
        if (!ARRAY_PUSH(times, range)) {
            return failure_memory(error);
        }
    } while (*text);
    return true;
}

static bool compile_cpus(const char *given, const struct recording_info *info, number_ranges *cpus,
                         struct error *error)
{
    return number_ranges_parse("--cpu", given, 0, cpus, error) &&
           (info->sample_types & PERF_SAMPLE_CPU ||
            failure(error, "%s: --cpu needs a recording made with --sample-cpu", info->name));
}

bool filter_compile(const struct sample_filter *filter, const struct recording *recording,
                    struct compiled_filter *compiled, struct error *error)
{
    return (!filter->times || compile_times(filter->times, recording, &compiled->times, error)) &&
           (!filter->cpus ||
            compile_cpus(filter->cpus, recording_info(recording), &compiled->cpus, error));
}

void filter_release(struct compiled_filter *compiled)
{
    free(compiled->times.items);
    free(compiled->cpus.items);
}
