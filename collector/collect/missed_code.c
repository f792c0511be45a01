#include "collector/collect/missed_code.h"

#include "collector/collect/code.h"

struct missed_place {
    uint64_t code_index;
    uint64_t obstacle;
    string_id service;
    /* Values */
    uint64_t samples;
};

bool missed_code_counts(enum stall_obstacle obstacle)
{
    switch (obstacle) {
    case STALL_USABLE:
    case STALL_IN_KERNEL:
    case STALL_BRANCH_TARGET:
    case STALL_NO_ACCESS:
    case STALL_THREAD_LOCAL:
        return false;
    default:
        return true;
    }
}

struct row_set missed_code_tally(void)
{
    return ROW_SET_OF(struct missed_place, samples);
}

bool missed_code_add(struct row_set *tally, uint32_t code_index, enum stall_obstacle obstacle,
                     string_id service, struct error *error)
{
    struct missed_place *place = row_set_upsert(tally, (uint64_t[]){code_index, obstacle, service});

    if (!place) {
        return failure_memory(error);
    }
    place->samples++;
    return true;
}

bool missed_code_add_rows(const struct row_set *tally, struct worker *worker, struct error *error)
{
    struct profile *profile = worker->profile;

    for (size_t i = 0; i < tally->count; i++) {
        const struct missed_place *place = row_set_at(tally, i);
        const struct code *code = row_set_at(&worker->codes, place->code_index);
        const struct mapped_object *object = code->location.object;
        const char *reason = stall_obstacle_text((enum stall_obstacle)place->obstacle);
        struct missed_function_row row = {
            .service = worker_keeps_services(worker) ? place->service : 0,
            .cpu_time_ns = collection_timer_ns(worker->collection, place->samples),
        };

        if (!profile_add_text(profile, object ? object->name : NULL, &row.object, error) ||
            !profile_add_text(profile, code_symbol_name(&code->location), &row.name, error) ||
            !profile_add_text(profile, reason, &row.reason, error) ||
            !profile_add_row(profile, TABLE_MISSED_FUNCTIONS, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}
