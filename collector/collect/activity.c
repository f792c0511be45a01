#include "collector/collect/activity.h"

enum {
    /* Time is cut into slots of this many timer periods. */
    SLOT_PERIODS = 2,
    /* With fewer shared slots, no line could have been found contended. */
    ENOUGH_SHARED_SLOTS = 12,
    /* Several threads are busy if all but the busiest have this many samples, and this part. */
    BUSY_SAMPLES = 24,
    BUSY_PARTS = 5,
};

struct thread_activity {
    space_id space;
    uint64_t tid;
    /* Values */
    struct activity_counts counts;
    uint64_t lowest_cpu;
    uint64_t highest_cpu;
};

struct process_activity {
    space_id space;
    /* Values */
    struct activity_counts counts;
    uint64_t busiest_thread_samples;
    uint64_t lowest_cpu;
    uint64_t highest_cpu;
    uint64_t shared_slots; /* moments at which two of its threads ran; counted only up to enough */
};

struct time_slot {
    space_id space;
    uint64_t number;
    /* Values */
    uint64_t samples;
    uint32_t lowest_tid;
    uint32_t highest_tid;
    uint32_t lowest_cpu;
    uint32_t highest_cpu;
};

void activity_init(struct activity *activity, bool is_timed)
{
    *activity = (struct activity){
        .threads = ROW_SET_OF(struct thread_activity, counts),
        .slots = ROW_SET_OF(struct time_slot, samples),
        .processes = ROW_SET_OF(struct process_activity, counts),
        .uses_slots = is_timed,
    };
}

void activity_release(struct activity *activity)
{
    row_set_release(&activity->threads);
    row_set_release(&activity->slots);
    row_set_release(&activity->processes);
}

static void add_counts(struct activity_counts *sum, const struct activity_counts *more)
{
    sum->samples += more->samples;
    sum->timer_samples += more->timer_samples;
    sum->contended_loads += more->contended_loads;
}

static inline void add_to_thread(struct thread_activity *thread, const struct thread_activity *more)
{
    thread->lowest_cpu =
        thread->counts.samples ? min_u64(thread->lowest_cpu, more->lowest_cpu) : more->lowest_cpu;
    thread->highest_cpu = max_u64(thread->highest_cpu, more->highest_cpu);
    add_counts(&thread->counts, &more->counts);
}

/* Where CPUs were not recorded, it takes the CPU time of two. */
static bool is_shared(const struct time_slot *slot)
{
    if (slot->lowest_tid == slot->highest_tid) {
        return false;
    }
    return slot->lowest_cpu == SAMPLE_NO_CPU ? slot->samples / SLOT_PERIODS >= 2
                                             : slot->lowest_cpu != slot->highest_cpu;
}

/* Once a process has shared enough slots, its others need no memory. */
static bool add_slot(struct activity *activity, const struct time_slot *more)
{
    struct process_activity *process = row_set_upsert(&activity->processes, &more->space);

    if (!process || process->shared_slots >= ENOUGH_SHARED_SLOTS) {
        return process != NULL;
    }
    struct time_slot *slot = row_set_upsert(&activity->slots, more);
    if (!slot) {
        return false;
    }
    bool was_shared = is_shared(slot);
    if (slot->samples == 0) {
        *slot = *more;
    } else {
        slot->samples += more->samples;
        slot->lowest_tid = (uint32_t)min_u64(slot->lowest_tid, more->lowest_tid);
        slot->highest_tid = (uint32_t)max_u64(slot->highest_tid, more->highest_tid);
        slot->lowest_cpu = (uint32_t)min_u64(slot->lowest_cpu, more->lowest_cpu);
        slot->highest_cpu = (uint32_t)max_u64(slot->highest_cpu, more->highest_cpu);
    }
    process->shared_slots += !was_shared && is_shared(slot);
    return true;
}

static bool add_timer_sample(struct activity *activity, const struct sample *sample, space_id space)
{
    uint32_t tid = (uint32_t)sample->tid;
    uint64_t number = sample->time_ns / max_u64(sample->period, 1) / SLOT_PERIODS;

    return add_slot(activity,
                    &(struct time_slot){space, number, 1, tid, tid, sample->cpu, sample->cpu});
}

bool activity_add(struct activity *activity, const struct active_sample *samples, size_t count,
                  struct error *error)
{
    uint64_t keys[ROW_SET_BATCH][2];
    uint32_t indexes[ROW_SET_BATCH];

    for (size_t i = 0; i < count; i++) {
        keys[i][0] = samples[i].space;
        keys[i][1] = (uint32_t)samples[i].sample->tid;
    }
    bool added = count == 0 ||
                 row_set_upsert_batch(&activity->threads, keys, LENGTH_OF(keys[0]), count, indexes);
    for (size_t i = 0; added && i < count; i++) {
        const struct sample *sample = samples[i].sample;
        const struct thread_activity more = {
            .counts = {1, samples[i].is_timer, samples[i].is_contended},
            .lowest_cpu = sample->cpu,
            .highest_cpu = sample->cpu,
        };

        add_to_thread((struct thread_activity *)activity->threads.words + indexes[i], &more);
        added = !activity->uses_slots || !samples[i].is_timer ||
                add_timer_sample(activity, sample, samples[i].space);
    }
    return added || failure_memory(error);
}

bool activity_absorb(struct activity *activity, const struct activity *other, struct error *error)
{
    bool added = true;

    for (size_t i = 0; i < other->threads.count; i++) {
        const struct thread_activity *more = row_set_at(&other->threads, i);
        struct thread_activity *thread = row_set_upsert(&activity->threads, more);

        if (!thread) {
            return failure_memory(error);
        }
        add_to_thread(thread, more);
    }
    for (size_t i = 0; added && i < other->slots.count; i++) {
        added = add_slot(activity, row_set_at(&other->slots, i));
    }
    return added || failure_memory(error);
}

bool activity_finish(struct activity *activity, struct error *error)
{
    for (size_t i = 0; i < activity->threads.count; i++) {
        const struct thread_activity *thread = row_set_at(&activity->threads, i);
        struct process_activity *process = row_set_upsert(&activity->processes, &thread->space);

        if (!process) {
            return failure_memory(error);
        }
        process->lowest_cpu = process->counts.samples
                                  ? min_u64(process->lowest_cpu, thread->lowest_cpu)
                                  : thread->lowest_cpu;
        process->highest_cpu = max_u64(process->highest_cpu, thread->highest_cpu);
        process->busiest_thread_samples =
            max_u64(process->busiest_thread_samples, thread->counts.samples);
        add_counts(&process->counts, &thread->counts);
    }
    return true;
}

bool activity_is_serial(const struct activity *activity, space_id space)
{
    const struct process_activity *process = row_set_find(&activity->processes, &space);

    if (!process) {
        return false;
    }
    uint64_t of_others = process->counts.samples - process->busiest_thread_samples;

    if (of_others < BUSY_SAMPLES || of_others < process->counts.samples / BUSY_PARTS) {
        return false;
    }
    if (activity->uses_slots) {
        return process->shared_slots < ENOUGH_SHARED_SLOTS;
    }
    /* Hardware samples come at no fixed times, so only a single CPU proves it. */
    return process->lowest_cpu == process->highest_cpu && process->lowest_cpu != SAMPLE_NO_CPU &&
           process->counts.contended_loads == 0;
}
