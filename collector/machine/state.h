/* The inside of a machine, shared by the code that builds it and the code that asks it. */
#ifndef COLLECTOR_MACHINE_STATE_H
#define COLLECTOR_MACHINE_STATE_H

#include "collector/machine/map_forest.h"
#include "collector/machine/objects.h"
#include "collector/machine/timeline.h"

/* One use of a tid, from its fork until the tid is used again. */
struct thread_life {
    int32_t pid;
    string_id first_comm;
    string_id final_comm;
};

/* A value of the timeline of threads. */
union thread_version {
    struct {
        uint32_t life; /* index plus one; 0 for a thread that no record mentions */
        uint32_t comm; /* a string id; 0 before it has a name */
    };
    uint64_t value;
};

struct machine {
    struct object_table objects;
    struct map_forest maps;
    struct string_pool comms;
    ARRAY_OF(struct thread_life) lives;
    struct timeline threads;   /* tid -> thread_version */
    struct timeline processes; /* pid -> space_id */
    struct timeline spaces;    /* space_id -> map_version */
    ARRAY_OF(int32_t) owners;  /* the pid of each space that lies above the first ones */
    struct mapping kernel;     /* as recorded, before modules cut into it; no object if none */
};

/* Pids and tids as keys of a timeline. */
static inline uint64_t task_key(int32_t id)
{
    return (uint32_t)id;
}

/* The space that a pid has until it is forked anew or execs. Later ones lie above all of these. */
static inline space_id first_space_of(int32_t pid)
{
    return task_key(pid) + 1;
}

#endif
