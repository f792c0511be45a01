#include "collector/machine/machine.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "collector/machine/state.h"

static const char *comm_text(const struct machine *machine, string_id comm)
{
    return comm ? string_pool_text(&machine->comms, comm) : NULL;
}

static struct thread_life life_of(const struct machine *machine, union thread_version version)
{
    return version.life ? machine->lives.items[version.life - 1] : (struct thread_life){.pid = -1};
}

/* Looks a task up, and narrows the state's span to that of the answer. */
static uint64_t look_up(const struct timeline *timeline, int32_t id, uint64_t time_ns,
                        struct thread_state *state)
{
    struct timeline_span span = timeline_at(timeline, task_key(id), time_ns);

    state->from_ns = max_u64(state->from_ns, span.from_ns);
    state->until_ns = min_u64(state->until_ns, span.until_ns);
    return span.value;
}

struct thread_state machine_thread_at(const struct machine *machine, int32_t pid, int32_t tid,
                                      uint64_t time_ns)
{
    struct thread_state state = {.until_ns = UINT64_MAX};
    union thread_version thread = {.value = look_up(&machine->threads, tid, time_ns, &state)};
    struct thread_life life = life_of(machine, thread);

    if (pid == -1) {
        pid = life.pid;
    }
    union thread_version leader = {.value = look_up(&machine->threads, pid, time_ns, &state)};
    space_id space = look_up(&machine->processes, pid, time_ns, &state);

    state.space = space ? space : first_space_of(pid);
    /* As in perf, a thread's first name also covers the time before it had one. */
    state.comm = comm_text(machine, thread.comm ? thread.comm : life.first_comm);
    state.final_comm = comm_text(machine, life.final_comm);
    state.final_process_comm = comm_text(machine, life_of(machine, leader).final_comm);
    return state;
}

int32_t machine_process_of(const struct machine *machine, int32_t tid, uint64_t time_ns)
{
    struct timeline_span span = timeline_at(&machine->threads, task_key(tid), time_ns);

    return life_of(machine, (union thread_version){.value = span.value}).pid;
}

int32_t machine_process_of_space(const struct machine *machine, space_id space)
{
    space_id last_first = first_space_of(-1);

    return space > last_first ? machine->owners.items[space - last_first - 1]
                              : (int32_t)(uint32_t)(space - 1);
}

const struct mapping *machine_mapping_at(const struct machine *machine, space_id space,
                                         uint64_t address, uint64_t time_ns)
{
    map_version version = timeline_at(&machine->spaces, space, time_ns).value;

    return map_forest_find(&machine->maps, version, address);
}

const struct mapping *machine_text_below(const struct machine *machine, space_id space,
                                         uint64_t address, uint64_t time_ns)
{
    map_version version = timeline_at(&machine->spaces, space, time_ns).value;

    return map_forest_text_below(&machine->maps, version, address);
}

bool mapped_object_is_program(const struct mapped_object *object)
{
    const char *suffix = strstr(object->name, ".so");

    return object->kind == OBJECT_FILE &&
           (!suffix || isalpha((unsigned char)suffix[strlen(".so")]));
}

const struct mapped_object *machine_program_of(const struct machine *machine, space_id space,
                                               uint64_t time_ns)
{
    const struct mapped_object *lowest = NULL;
    const struct mapping *text = machine_text_below(machine, space, UINT64_MAX, time_ns);

    while (text) {
        lowest = mapped_object_is_program(text->object) ? text->object : lowest;
        text = text->start ? machine_text_below(machine, space, text->start - 1, time_ns) : NULL;
    }
    return lowest;
}

const struct mapping *machine_kernel_mapping(const struct machine *machine)
{
    return machine->kernel.object ? &machine->kernel : NULL;
}

size_t machine_object_count(const struct machine *machine)
{
    return machine->objects.objects.count;
}

const struct mapped_object *machine_object(const struct machine *machine, size_t index)
{
    assert(index < machine->objects.objects.count);
    return &machine->objects.objects.items[index];
}

uint64_t mapping_relative_address(const struct mapping *mapping, uint64_t address)
{
    switch (mapping->object->kind) {
    case OBJECT_ANONYMOUS:
    case OBJECT_JIT:
    case OBJECT_KERNEL:
        return address;
    default:
        return address - mapping->start + mapping->file_offset;
    }
}
