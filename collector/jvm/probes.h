/*
 * A slow timer on the threads of one process, which shows where they run and with what registers.
 *
 * perf's samples reach their file too late for that: by then the objects have moved, or the process
 * has ended. Probes only choose what to capture, and are no part of any count.
 */
#ifndef COLLECTOR_JVM_PROBES_H
#define COLLECTOR_JVM_PROBES_H

#include <elf.h>

#include "collector/code/instruction.h"
#include "common/util/array.h"

/* The general registers, in perf's numbering. */
#if defined(__aarch64__)
#define JVM_PROBE_MACHINE EM_AARCH64
#define JVM_PROBE_REGISTERS UINT64_C(0xffffffff)
#else
#define JVM_PROBE_MACHINE EM_X86_64
#define JVM_PROBE_REGISTERS UINT64_C(0xff00ff)
#endif

struct jvm_probe {
    uint64_t ip;
    uint64_t registers[REGISTER_COUNT]; /* one for each bit of JVM_PROBE_REGISTERS, then zeros */
};

struct probed_thread;

/* Starts zeroed but for `pid`. */
struct jvm_probes {
    int32_t pid;
    size_t next_turn; /* where in the list of threads the next choice starts */
    ARRAY_OF(struct probed_thread) threads;
};

/*
 * Probes up to `limit` threads. If there are more, those that stayed idle since the last call give
 * way to others. Fails if there are threads and none can be probed.
 */
MUST_CHECK bool jvm_probes_choose_threads(struct jvm_probes *probes, size_t limit,
                                          struct error *error);

/* Takes the oldest probe of one of `threads`. False if it has none. */
bool jvm_probes_take(struct jvm_probes *probes, size_t thread, struct jvm_probe *probe);

void jvm_probes_release(struct jvm_probes *probes);

#endif
