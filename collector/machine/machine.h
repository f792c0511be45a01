/*
 * The threads and address spaces of a recorded machine, at every moment of the recording.
 *
 * It is built once from the side-band records and is then read-only, so samples can be looked up
 * in any order and from any thread. Answers say for how long they hold, so that callers can cache
 * them. Everything returned is borrowed from the machine.
 */
#ifndef COLLECTOR_MACHINE_MACHINE_H
#define COLLECTOR_MACHINE_MACHINE_H

#include "common/util/basics.h"
#include "common/util/build_id.h"

struct machine;

/* One address space: a pid between two execs, or the kernel. */
typedef uint64_t space_id;
#define KERNEL_SPACE ((space_id)0)

enum object_kind {
    OBJECT_FILE,
    OBJECT_ANONYMOUS, /* also heap, stack, SysV and huge-page memory */
    OBJECT_JIT,       /* anonymous and executable */
    OBJECT_VDSO,
    OBJECT_KERNEL,
    OBJECT_MODULE,
    OBJECT_KERNEL_SYMBOL, /* a BPF program or trampoline, named by a KSYMBOL record */
};

/* The inode stood for more than one file in the course of the recording. */
#define INODE_GENERATION_UNCLEAR UINT64_MAX

/* What is mapped. Maps of one file share one of these, in whatever process they are. */
struct mapped_object {
    uint32_t index; /* below machine_object_count */
    enum object_kind kind;
    const char *path; /* as recorded */
    const char *name; /* as perf shows it */
    struct build_id build_id;
    uint64_t device; /* major << 32 | minor; with the inode, 0 if unknown */
    uint64_t inode;
    uint64_t inode_generation; /* 0 if unknown */
    const int32_t *pids;       /* of the processes that mapped a file as code */
    size_t pid_count;
    int32_t jit_pid;
    const char *reference_symbol; /* the kernel's, such as _text; `file_offset` is its address */
};

/*
 * A forked space shares its parent's mappings, and until_ns is when the first of them lost it. So a
 * lookup may return a mapping whose span has passed; it is right, but cannot be cached.
 */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t from_ns; /* it holds, with these bounds, in [from_ns, until_ns) */
    uint64_t until_ns;
    const struct mapped_object *object;
    bool executable;
    bool shared;
    /* May be written, or replaced a map of the same file that could be, as RELRO does. */
    bool writable;
    bool is_copied_text; /* recorded as anonymous, but it holds a copy of this file's code */
};

struct thread_state {
    uint64_t from_ns; /* all of this holds in [from_ns, until_ns) */
    uint64_t until_ns;
    space_id space;
    /* NULL where perf shows ":TID". Equal names need not be one pointer. */
    const char *comm;
    const char *final_comm;
    const char *final_process_comm;
};

/* Also answers for a thread that only samples mention: it gets its pid's space, or an empty one. */
struct thread_state machine_thread_at(const struct machine *machine, int32_t pid, int32_t tid,
                                      uint64_t time_ns);

/* The thread's pid, or -1 if no record gives it. */
int32_t machine_process_of(const struct machine *machine, int32_t tid, uint64_t time_ns);

/* The pid that has the space; -1 for the kernel. */
int32_t machine_process_of_space(const struct machine *machine, space_id space);

/* NULL if nothing is mapped there. */
const struct mapping *machine_mapping_at(const struct machine *machine, space_id space,
                                         uint64_t address, uint64_t time_ns);

/*
 * The nearest executable file map that starts at or below the address, or NULL. Static data
 * follows its program's text, which is how .bss is found when it is anonymous or not recorded.
 */
const struct mapping *machine_text_below(const struct machine *machine, space_id space,
                                         uint64_t address, uint64_t time_ns);

/* The executable file that is no shared library, or NULL. */
const struct mapped_object *machine_program_of(const struct machine *machine, space_id space,
                                               uint64_t time_ns);

/* The kernel image's map, or NULL. */
const struct mapping *machine_kernel_mapping(const struct machine *machine);

size_t machine_object_count(const struct machine *machine);
const struct mapped_object *machine_object(const struct machine *machine, size_t index);

/* Whether it is a file, and not named like a shared library. */
bool mapped_object_is_program(const struct mapped_object *object);

/* What perf calls the map-relative address. */
uint64_t mapping_relative_address(const struct mapping *mapping, uint64_t address);

#endif
