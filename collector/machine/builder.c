/* Records of different CPUs are interleaved in bursts, so they are gathered, sorted and replayed.
 */
#include "collector/machine/builder.h"

#include "collector/machine/state.h"

enum machine_change_kind {
    CHANGE_MAP,
    CHANGE_UNMAP,
    CHANGE_FORK,
    CHANGE_COMM
};

struct map_change {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint32_t mention;
    int32_t pid;
    bool in_kernel;
    bool executable;
    bool writable;
    bool shared;
};

struct comm_change {
    int32_t pid;
    int32_t tid;
    string_id name;
    bool exec;
};

struct machine_change {
    struct moment moment;
    enum machine_change_kind kind;
    union {
        struct map_change map;
        struct recorded_fork fork;
        struct comm_change comm;
    };
};

struct machine_builder {
    struct machine *machine; /* owned until finished */
    ARRAY_OF(struct machine_change) changes;
    space_id newest_space;
    space_id edited_space; /* whose version of edited_ns may still be changed in place */
    uint64_t edited_ns;
};

struct machine_builder *machine_builder_new(void)
{
    struct machine_builder *builder = calloc(1, sizeof(*builder));
    struct machine *machine = calloc(1, sizeof(*machine));

    if (!builder || !machine) {
        free(builder);
        free(machine);
        return NULL;
    }
    machine->objects = object_table_empty();
    machine->threads = timeline_empty();
    machine->processes = timeline_empty();
    machine->spaces = timeline_empty();
    builder->machine = machine;
    builder->newest_space = first_space_of(-1);
    return builder;
}

void machine_builder_free(struct machine_builder *builder)
{
    if (builder) {
        machine_free(builder->machine);
        free(builder->changes.items);
        free(builder);
    }
}

void machine_free(struct machine *machine)
{
    if (!machine) {
        return;
    }
    object_table_release(&machine->objects);
    map_forest_release(&machine->maps);
    string_pool_release(&machine->comms);
    free(machine->lives.items);
    timeline_release(&machine->threads);
    timeline_release(&machine->processes);
    timeline_release(&machine->spaces);
    free(machine->owners.items);
    free(machine);
}

bool machine_builder_add_map(struct machine_builder *builder, struct moment moment,
                             const struct recorded_map *map)
{
    struct machine_change change = {.moment = moment, .kind = CHANGE_MAP};

    if (!object_table_accepts(map)) {
        return true;
    }
    change.map = (struct map_change){
        .start = map->start,
        .end = add_saturating(map->start, map->length),
        .file_offset = map->file_offset,
        .pid = map->pid,
        .in_kernel = map->in_kernel,
        .executable = map->executable,
        .writable = map->writable,
        .shared = map->shared,
    };
    return object_table_note_map(&builder->machine->objects, map, &change.map.mention) &&
           ARRAY_PUSH(&builder->changes, change);
}

bool machine_builder_add_fork(struct machine_builder *builder, struct moment moment,
                              const struct recorded_fork *fork)
{
    struct machine_change change = {.moment = moment, .kind = CHANGE_FORK, .fork = *fork};

    return ARRAY_PUSH(&builder->changes, change);
}

bool machine_builder_add_comm(struct machine_builder *builder, struct moment moment,
                              const struct recorded_comm *comm)
{
    struct machine_change change = {.moment = moment, .kind = CHANGE_COMM};

    change.comm = (struct comm_change){.pid = comm->pid, .tid = comm->tid, .exec = comm->exec};
    return string_pool_add_bytes(&builder->machine->comms, comm->name.text, comm->name.length,
                                 &change.comm.name) &&
           ARRAY_PUSH(&builder->changes, change);
}

bool machine_builder_add_kernel_symbol(struct machine_builder *builder, struct moment moment,
                                       const struct recorded_kernel_symbol *symbol)
{
    struct machine_change change = {.moment = moment,
                                    .kind = symbol->removed ? CHANGE_UNMAP : CHANGE_MAP};

    change.map = (struct map_change){
        .start = symbol->start,
        .end = add_saturating(symbol->start, symbol->length),
        .in_kernel = true,
        .executable = true,
    };
    return object_table_note_kernel_symbol(&builder->machine->objects, symbol->name,
                                           &change.map.mention) &&
           ARRAY_PUSH(&builder->changes, change);
}

bool machine_builder_add_build_id(struct machine_builder *builder, struct recorded_text path,
                                  bool in_kernel, const struct build_id *id)
{
    return object_table_note_build_id(&builder->machine->objects, path, in_kernel, id);
}

static space_id current_space(const struct machine *machine, int32_t pid)
{
    space_id space = timeline_latest(&machine->processes, task_key(pid));

    return space ? space : first_space_of(pid);
}

/* The version to change. Only a run of changes to one space at one time can share its nodes. */
static map_version begin_edit(struct machine_builder *builder, space_id space, uint64_t time_ns)
{
    if (space != builder->edited_space || time_ns != builder->edited_ns) {
        map_forest_freeze(&builder->machine->maps);
    }
    builder->edited_space = space;
    builder->edited_ns = time_ns;
    return timeline_latest(&builder->machine->spaces, space);
}

static struct mapping mapping_from(const struct machine *machine, const struct map_change *map,
                                   uint64_t time_ns)
{
    const struct mapped_object *object = object_table_get(&machine->objects, map->mention);
    bool starts_at_zero = object->kind == OBJECT_VDSO || object->kind == OBJECT_MODULE;
    bool covers_all = object->kind == OBJECT_KERNEL && map->start == 0 && map->end == 0;

    return (struct mapping){
        .start = map->start,
        .end = covers_all ? UINT64_MAX : map->end,
        .file_offset = starts_at_zero ? 0 : map->file_offset,
        .from_ns = time_ns,
        .until_ns = UINT64_MAX,
        .object = object,
        .executable = map->executable,
        .shared = map->shared,
        .writable = map->writable,
    };
}

/* A library may be unloaded, which no record tells, and its place used again. A program cannot. */
static bool is_program_text(const struct mapping *mapping)
{
    return mapping->executable && mapped_object_is_program(mapping->object);
}

static bool is_private_anonymous(const struct mapping *mapping)
{
    return !mapping->shared &&
           (mapping->object->kind == OBJECT_JIT || mapping->object->kind == OBJECT_ANONYMOUS);
}

/* The file's code, as it lies where `copy` is; `file` is any map at the same distance from it. */
static struct mapping copied_text(const struct mapping *file, struct mapping copy)
{
    copy.file_offset = file->file_offset + (copy.start - file->start);
    copy.object = file->object;
    copy.executable = true;
    copy.writable = false;
    copy.is_copied_text = true;
    return copy;
}

/* If the copy was made before the recording began, it shows as a gap between the file's maps. */
static bool restore_text_below(struct map_forest *maps, map_version *version,
                               const struct mapping *above)
{
    const struct mapping *gap = map_forest_find(maps, *version, above->start - 1);

    if (!gap || gap->object->kind != OBJECT_JIT || gap->shared || gap->writable) {
        return true;
    }
    const struct mapping *below = map_forest_find(maps, *version, gap->start - 1);
    if (!below || below->object != above->object ||
        below->start - below->file_offset != above->start - above->file_offset) {
        return true;
    }
    struct mapping text = copied_text(below, *gap);
    text.end = above->start;
    text.from_ns = above->from_ns;
    text.until_ns = UINT64_MAX;
    return map_forest_insert(maps, version, text);
}

static bool insert_mapping(struct machine_builder *builder, space_id space, struct mapping mapping)
{
    struct machine *machine = builder->machine;
    map_version version = begin_edit(builder, space, mapping.from_ns);
    const struct mapping *replaced = map_forest_find(&machine->maps, version, mapping.start);

    if (replaced && mapping.object->kind == OBJECT_KERNEL_SYMBOL) {
        return true;
    }
    if (replaced && replaced->object == mapping.object && replaced->writable) {
        mapping.writable = true;
    }
    /* Programs move their code to huge pages by mapping anonymous memory over it. */
    if (replaced && is_private_anonymous(&mapping) && mapping.end <= replaced->end &&
        is_program_text(replaced)) {
        mapping = copied_text(replaced, mapping);
    }
    return (mapping.object->kind != OBJECT_FILE ||
            restore_text_below(&machine->maps, &version, &mapping)) &&
           map_forest_insert(&machine->maps, &version, mapping) &&
           timeline_set(&machine->spaces, space, mapping.from_ns, version);
}

static union thread_version current_thread(const struct machine *machine, int32_t tid)
{
    return (union thread_version){.value = timeline_latest(&machine->threads, task_key(tid))};
}

static bool begin_life(struct machine *machine, int32_t pid, int32_t tid, uint32_t comm,
                       uint64_t time_ns)
{
    struct thread_life life = {.pid = pid, .first_comm = comm, .final_comm = comm};

    if (machine->lives.count == UINT32_MAX || !ARRAY_PUSH(&machine->lives, life)) {
        return false;
    }
    union thread_version version = {.life = (uint32_t)machine->lives.count, .comm = comm};
    return timeline_set(&machine->threads, task_key(tid), time_ns, version.value);
}

/* A thread whose fork we did not see was there from the start. */
static bool ensure_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    return current_thread(machine, tid).life || begin_life(machine, pid, tid, 0, 0);
}

static bool replay_map(struct machine_builder *builder, const struct map_change *map,
                       uint64_t time_ns)
{
    struct machine *machine = builder->machine;
    struct mapping mapping = mapping_from(machine, map, time_ns);

    if (map->in_kernel) {
        return mapping.object->kind == OBJECT_KERNEL ||
               insert_mapping(builder, KERNEL_SPACE, mapping);
    }
    return ensure_thread(machine, map->pid, map->pid) &&
           insert_mapping(builder, current_space(machine, map->pid), mapping);
}

static bool replay_unmap(struct machine_builder *builder, uint64_t address, uint64_t time_ns)
{
    struct machine *machine = builder->machine;
    map_version version = begin_edit(builder, KERNEL_SPACE, time_ns);
    const struct mapping *mapping = map_forest_find(&machine->maps, version, address);

    if (!mapping || mapping->object->kind != OBJECT_KERNEL_SYMBOL) {
        return true;
    }
    return map_forest_remove(&machine->maps, &version, address, time_ns) &&
           timeline_set(&machine->spaces, KERNEL_SPACE, time_ns, version);
}

static bool begin_space(struct machine_builder *builder, int32_t pid, map_version maps,
                        uint64_t time_ns)
{
    struct machine *machine = builder->machine;
    space_id space = ++builder->newest_space;

    map_forest_freeze(&machine->maps);
    return ARRAY_PUSH(&machine->owners, pid) &&
           timeline_set(&machine->processes, task_key(pid), time_ns, space) &&
           timeline_set(&machine->spaces, space, time_ns, maps);
}

static bool replay_fork(struct machine_builder *builder, const struct recorded_fork *fork,
                        uint64_t time_ns)
{
    struct machine *machine = builder->machine;
    union thread_version parent = current_thread(machine, fork->parent_tid);
    /* If the pids differ, the tid was used again and we missed that fork. */
    bool is_parent = parent.life && machine->lives.items[parent.life - 1].pid == fork->parent_pid;

    if (!begin_life(machine, fork->pid, fork->tid, is_parent ? parent.comm : 0, time_ns)) {
        return false;
    }
    if (fork->tid != fork->pid || fork->pid == fork->parent_pid) {
        return true;
    }
    map_version maps = timeline_latest(&machine->spaces, current_space(machine, fork->parent_pid));
    return begin_space(builder, fork->pid, fork->synthesized ? 0 : maps, time_ns);
}

static bool replay_comm(struct machine_builder *builder, const struct comm_change *comm,
                        uint64_t time_ns)
{
    struct machine *machine = builder->machine;

    if (!ensure_thread(machine, comm->pid, comm->tid)) {
        return false;
    }
    union thread_version version = current_thread(machine, comm->tid);
    struct thread_life *life = &machine->lives.items[version.life - 1];
    version.comm = (uint32_t)comm->name;
    life->final_comm = comm->name;
    if (!life->first_comm) {
        life->first_comm = comm->name;
    }
    return timeline_set(&machine->threads, task_key(comm->tid), time_ns, version.value) &&
           (!comm->exec || begin_space(builder, comm->pid, 0, time_ns));
}

static bool replay(struct machine_builder *builder, const struct machine_change *change)
{
    uint64_t time_ns = change->moment.time_ns;

    switch (change->kind) {
    case CHANGE_MAP:
        return replay_map(builder, &change->map, time_ns);
    case CHANGE_UNMAP:
        return replay_unmap(builder, change->map.start, time_ns);
    case CHANGE_FORK:
        return replay_fork(builder, &change->fork, time_ns);
    default:
        return replay_comm(builder, &change->comm, time_ns);
    }
}

/* Old writers stretch the kernel's map over the modules, so it goes in first and they cut it. */
static bool place_kernel(struct machine_builder *builder)
{
    struct machine *machine = builder->machine;

    for (size_t i = 0; i < builder->changes.count; i++) {
        const struct machine_change *change = &builder->changes.items[i];

        if (change->kind == CHANGE_MAP) {
            struct mapping mapping = mapping_from(machine, &change->map, 0);

            if (mapping.object->kind == OBJECT_KERNEL) {
                machine->kernel = mapping;
            }
        }
    }
    return !machine->kernel.object || insert_mapping(builder, KERNEL_SPACE, machine->kernel);
}

static bool place_idle_task(struct machine *machine)
{
    string_id name;

    return string_pool_add(&machine->comms, "swapper", &name) &&
           begin_life(machine, 0, 0, (uint32_t)name, 0);
}

static int compare_changes(const void *left, const void *right)
{
    const struct moment *a = &((const struct machine_change *)left)->moment;
    const struct moment *b = &((const struct machine_change *)right)->moment;
    int order = compare_u64(a->time_ns, b->time_ns);

    return order ? order : compare_u64(a->position, b->position);
}

bool machine_builder_finish(struct machine_builder *builder, bool by_position,
                            struct machine **machine)
{
    struct machine *built = builder->machine;

    for (size_t i = 0; by_position && i < builder->changes.count; i++) {
        struct moment *moment = &builder->changes.items[i].moment;

        moment->time_ns = moment->position;
    }
    ARRAY_SORT(&builder->changes, compare_changes);
    if (!object_table_finish(&built->objects) || !place_kernel(builder) ||
        !place_idle_task(built)) {
        return false;
    }
    for (size_t i = 0; i < builder->changes.count; i++) {
        if (!replay(builder, &builder->changes.items[i])) {
            return false;
        }
    }
    if (!timeline_finish(&built->threads) || !timeline_finish(&built->processes) ||
        !timeline_finish(&built->spaces)) {
        return false;
    }
    *machine = TAKE(builder->machine);
    return true;
}
