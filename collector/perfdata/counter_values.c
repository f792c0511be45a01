#include "collector/perfdata/counter_values.h"

enum {
    TIME_FIELDS = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    MEMBER_FIELDS = PERF_FORMAT_ID | PERF_FORMAT_LOST,
};

static size_t bytes_of(const struct event *event, uint64_t fields)
{
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(event->read_format & fields);
}

struct cursor counter_values_take(const struct event *event, struct cursor *sample)
{
    size_t member_bytes = sizeof(uint64_t) + bytes_of(event, MEMBER_FIELDS);

    if (!(event->read_format & PERF_FORMAT_GROUP)) {
        return cursor_slice(sample, member_bytes + bytes_of(event, TIME_FIELDS));
    }
    uint64_t count = min_u64(cursor_u64(sample), UINT32_MAX);
    cursor_skip(sample, bytes_of(event, TIME_FIELDS));
    return cursor_slice(sample, count * member_bytes);
}

bool counter_values_next(const struct event *event, int32_t tid, struct cursor *values,
                         struct counter_value *counter)
{
    bool per_thread = event_has_flag(event, ATTR_INHERIT) && (event->sample_type & PERF_SAMPLE_TID);

    if (cursor_left(values) == 0) {
        return false;
    }
    *counter = (struct counter_value){.tid = per_thread ? (uint32_t)tid : 0};
    counter->value = cursor_u64(values);
    if (!(event->read_format & PERF_FORMAT_GROUP)) {
        cursor_skip(values, bytes_of(event, TIME_FIELDS));
    }
    counter->id = cursor_u64(values);
    cursor_skip(values, bytes_of(event, PERF_FORMAT_LOST));
    return !values->overrun;
}
