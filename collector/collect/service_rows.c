#include "collector/collect/service_rows.h"

#include <math.h>
#include <string.h>

#include "common/util/text.h"
#include "common/util/timestamp.h"

#define SERVICE_LABEL "service="
/* Few servers run slower, so cycles at this rate give an upper bound on the time. */
#define SLOW_CLOCK_GHZ 2

static const char *service_name(const struct collection *collection, space_id space)
{
    const string_list *labels = &collection->options->stamp.labels;

    for (size_t i = labels->count; i-- > 0;) {
        if (text_starts_with(labels->items[i], SERVICE_LABEL) &&
            labels->items[i][strlen(SERVICE_LABEL)]) {
            return labels->items[i] + strlen(SERVICE_LABEL);
        }
    }
    const struct mapped_object *program =
        machine_program_of(collection->machine, space, UINT64_MAX - 1);
    return program ? program->name : "[unknown]";
}

static bool find_service(struct worker *worker, space_id space, string_id *name,
                         struct error *error)
{
    struct known_service *known = row_set_upsert(&worker->services, &space);

    if (!known) {
        return failure_memory(error);
    }
    if (!known->name && !profile_add_text(worker->profile, service_name(worker->collection, space),
                                          &known->name, error)) {
        return false;
    }
    *name = known->name;
    return true;
}

bool service_rows_add_processes(struct worker *worker, const struct activity *activity,
                                struct error *error)
{
    for (size_t i = 0; i < activity->processes.count; i++) {
        const struct process_activity *process = row_set_at(&activity->processes, i);
        const struct activity_counts *counts = &process->counts;
        bool is_serial = activity_is_serial(activity, process);
        struct service_row row = {
            .recording = THIS_RECORDING,
            .samples = counts->samples,
            .serial_samples = is_serial ? counts->samples : 0,
            .missed_samples = is_serial ? 0 : counts->missed_samples,
            .cpu_time_ns = collection_timer_ns(worker->collection, counts->timer_samples),
        };

        if (!find_service(worker, process->space, &row.name, error) ||
            !profile_add_row(worker->profile, TABLE_SERVICES, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}

bool service_rows_add_cost(struct worker *worker, enum line_span span,
                           const struct service_cost *cost, struct error *error)
{
    enum table_id table = line_span_table(TABLE_LINE_SERVICES, span);
    struct line_service_row row = {
        .line = cost->line, .sampler = cost->sampler, .cost = cost->cost};
    uint64_t cost_per_ns = cost->sampler == SAMPLER_TIMER ? 1 : SLOW_CLOCK_GHZ;

    if (!profile_has(worker->profile, table)) {
        return true;
    }
    if (worker->collection->timer_period_ns) {
        row.cpu_time_ns = (cost->cost.high ? UINT64_MAX : cost->cost.low) / cost_per_ns;
        row.atomic_ns = cost->is_atomic ? row.cpu_time_ns : 0;
    }
    return find_service(worker, cost->space, &row.service, error) &&
           profile_add_row(worker->profile, table, &row, NULL, error);
}

struct object_cost {
    struct line_object object;
    uint64_t sampler;
    /* Values */
    struct wide_sum cost;
};

static struct object_cost *cost_of_object(struct row_set *objects, const struct profile *profile,
                                          enum line_span span, const struct line_service_row *row)
{
    const struct line_row *line =
        profile_row(profile, line_span_table(TABLE_LINES, span), row->line);
    const struct object_cost key = {.object = line_object_of(line), .sampler = row->sampler};

    return row_set_upsert(objects, &key);
}

static bool add_squares(struct profile *profile, enum line_span span, double seconds)
{
    CLEANUP(row_set_release) struct row_set objects = ROW_SET_OF(struct object_cost, cost);
    struct row_set *rows = &profile->tables[line_span_table(TABLE_LINE_SERVICES, span)];

    for (size_t i = 0; i < rows->count; i++) {
        const struct line_service_row *row = row_set_at(rows, i);
        struct object_cost *object = cost_of_object(&objects, profile, span, row);

        if (!object) {
            return false;
        }
        wide_add(&object->cost, wide_value(row->cost));
    }
    for (size_t i = 0; i < rows->count; i++) {
        struct line_service_row *row = row_set_at(rows, i);
        const struct object_cost *object = cost_of_object(&objects, profile, span, row);

        if (!object) {
            return false;
        }
        double product = (double)wide_value(row->cost) * (double)wide_value(object->cost);
        wide_add(&row->cost_squares, (uint128)fmin(product / seconds, 0x1p127));
    }
    return true;
}

bool service_rows_finish(struct profile *profile, struct error *error)
{
    double seconds = timestamp_seconds(
        recording_row_sampled_ns(profile_row(profile, TABLE_RECORDINGS, THIS_RECORDING)));

    for (enum line_span span = 0; seconds > 0 && span < SPAN_COUNT; span++) {
        if (!add_squares(profile, span, seconds)) {
            return failure_memory(error);
        }
    }
    return true;
}
