#include "collector/perfdata/spe/thread_cgroups.h"

#include <xxhash.h>

enum {
    ANY_THREAD = -1
};

struct arrival {
    uint64_t task;
    uint64_t cgroup;
    /* Values */
    uint64_t time_ns;
};

struct arrivals {
    const struct machine *machine;
    struct row_set rows;
    bool failed;
};

static space_id space_of(const struct machine *machine, const struct sample *sample)
{
    return machine_thread_at(machine, sample->pid, sample->tid, sample->time_ns).space;
}

/* By address space, since a pid may be used again, and a runtime moves it before it execs. */
static uint64_t task_of(space_id space, int32_t tid)
{
    return XXH3_64bits_withSeed(&tid, sizeof(tid), space);
}

static void note_arrival(struct arrivals *arrivals, uint64_t task, const struct sample *sample)
{
    size_t known = arrivals->rows.count;
    struct arrival *row = row_set_upsert(&arrivals->rows, (uint64_t[]){task, sample->cgroup});

    if (!row) {
        arrivals->failed = true;
    } else if (arrivals->rows.count > known || sample->time_ns < row->time_ns) {
        row->time_ns = sample->time_ns;
    }
}

static void note_sample(void *context, const struct recording_info *info,
                        const struct sample *sample)
{
    struct arrivals *arrivals = context;

    (void)info;
    if (sample->cgroup && sample->pid >= 0) {
        space_id space = space_of(arrivals->machine, sample);

        note_arrival(arrivals, task_of(space, sample->tid), sample);
        note_arrival(arrivals, task_of(space, ANY_THREAD), sample);
    }
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct arrival *a = left;
    const struct arrival *b = right;
    int order = compare_u64(a->time_ns, b->time_ns);

    order = order ? order : compare_u64(a->task, b->task);
    return order ? order : compare_u64(a->cgroup, b->cgroup);
}

static bool replay(struct row_set *rows, struct timeline *cgroups)
{
    array_sort(rows->words, rows->count, sizeof(struct arrival), compare_arrivals);
    for (size_t i = 0; i < rows->count; i++) {
        const struct arrival *row = row_set_at(rows, i);
        bool is_first = timeline_latest(cgroups, row->task) == 0;

        if (!timeline_set(cgroups, row->task, is_first ? 0 : row->time_ns, row->cgroup)) {
            return false;
        }
    }
    return timeline_finish(cgroups);
}

static bool has_cgroups(const struct event_table *table)
{
    for (size_t i = 0; i < table->events.count; i++) {
        if (table->events.items[i].sample_type & PERF_SAMPLE_CGROUP) {
            return true;
        }
    }
    return false;
}

bool thread_cgroups_find(const struct recording *recording, struct timeline *cgroups,
                         struct error *error)
{
    struct arrivals arrivals = {.machine = recording->machine,
                                .rows = ROW_SET_OF(struct arrival, time_ns)};
    bool found = !has_cgroups(&recording->events) ||
                 sample_reader_visit_all(recording, 0, note_sample, &arrivals, error);

    if (found && (arrivals.failed || !replay(&arrivals.rows, cgroups))) {
        found = failure_memory(error);
    }
    row_set_release(&arrivals.rows);
    return found;
}

uint64_t thread_cgroups_of(const struct timeline *cgroups, const struct machine *machine,
                           const struct sample *sample)
{
    if (cgroups->keys.count == 0) {
        return 0;
    }
    space_id space = space_of(machine, sample);
    uint64_t own = timeline_at(cgroups, task_of(space, sample->tid), sample->time_ns).value;

    return own ? own : timeline_at(cgroups, task_of(space, ANY_THREAD), sample->time_ns).value;
}
