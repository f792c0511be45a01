#include "collector/sharing/line_services.h"

#include <math.h>

#include "common/profile/services.h"
#include "common/util/timestamp.h"

enum {
    /* Few servers run slower, so cycles at this rate give an upper bound on the time. */
    SLOW_CLOCK_GHZ = 2,
    /* A block is that of each service with one part in this many of its contention or writes. */
    OWNER_PARTS = 8,
};

struct service_use {
    string_id service;
    /* Values */
    uint64_t contended;
    uint64_t writes;
};

static bool add_up_uses(struct block_sums *sums, struct row_set *uses, struct service_use *whole,
                        struct error *error)
{
    for (size_t i = 0; i < sums->by_thread.count; i++) {
        const struct site_thread_sum *sum = row_set_at(&sums->by_thread, i);
        const struct actor *actor = block_sums_actor(sums, sum);
        uint64_t contended = access_counts_contended(&sum->counts) + sum->stalls;
        string_id service;

        if (!worker_add_service(sums->worker, actor->space, actor->cgroup, &service, error)) {
            return false;
        }
        struct service_use *use = row_set_upsert(uses, &service);
        if (!use) {
            return failure_memory(error);
        }
        use->contended += contended;
        use->writes += sum->writes;
        whole->contended += contended;
        whole->writes += sum->writes;
    }
    return true;
}

static bool is_good_part(uint64_t part, uint64_t whole)
{
    return part > 0 && part * OWNER_PARTS >= whole;
}

bool line_services_find_key(struct block_sums *sums, struct error *error)
{
    CLEANUP(row_set_release) struct row_set uses = ROW_SET_OF(struct service_use, contended);
    AUTO_ARRAY string_list owners = {0};
    struct profile *profile = sums->worker->profile;
    struct service_use whole = {0};
    uint64_t most_contended = 0;

    sums->service = 0;
    if (!worker_keeps_services(sums->worker)) {
        return true;
    }
    if (!add_up_uses(sums, &uses, &whole, error)) {
        return false;
    }
    const struct service_use *all = (const struct service_use *)uses.words;
    for (size_t i = 0; i < uses.count; i++) {
        most_contended = max_u64(most_contended, all[i].contended);
    }
    for (size_t i = 0; i < uses.count; i++) {
        bool is_owner = all[i].contended == most_contended ||
                        is_good_part(all[i].contended, whole.contended) ||
                        is_good_part(all[i].writes, whole.writes);

        if (is_owner && !ARRAY_PUSH(&owners, profile_text(profile, all[i].service))) {
            return failure_memory(error);
        }
    }
    return services_add_key(profile, THIS_RECORDING, &owners, &sums->service, error);
}

static struct line_service_row cost_row(const struct instance *instance,
                                        const struct contention_sum *sum)
{
    uint64_t cost_per_ns = sum->sampler == SAMPLER_TIMER ? 1 : SLOW_CLOCK_GHZ;
    struct line_service_row row = {
        .line = instance->line,
        .sampler = sum->sampler,
        .judgement = instance->judgement,
        .contended = sum->samples,
        .cost = sum->cost,
    };

    if (instance->worker->collection->timer_period_ns) {
        row.cpu_time_ns = (sum->cost.high ? UINT64_MAX : sum->cost.low) / cost_per_ns;
        row.atomic_ns = sum->atomic ? row.cpu_time_ns : 0;
    }
    return row;
}

bool line_services_add_costs(const struct instance *instance, struct error *error)
{
    struct worker *worker = instance->worker;
    const struct row_set *contention = &instance->sums->contention;
    struct row_set *counted = &instance->sums->counted_services;

    row_set_clear(counted);
    for (size_t i = 0; i < contention->count; i++) {
        const struct contention_sum *sum = row_set_at(contention, i);
        struct line_service_row row = cost_row(instance, sum);
        size_t known = counted->count;

        if (instance->span == SPAN_SINGLE && sum->half != instance->half) {
            continue;
        }
        if (!worker_add_service(worker, sum->space, sum->cgroup, &row.service, error)) {
            return false;
        }
        if (!row_set_upsert(counted, (uint64_t[]){row.service, row.sampler})) {
            return failure_memory(error);
        }
        row.instances = counted->count - known;
        if (!profile_add_row(worker->profile, instance_table(instance, TABLE_LINE_SERVICES), &row,
                             NULL, error)) {
            return false;
        }
    }
    return true;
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

bool line_services_finish(struct profile *profile, struct error *error)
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
