/*
 * Builds the snapshot of one running HotSpot from its probes.
 *
 * A probe in compiled code has that method copied. The stall analysis then gives the accesses that
 * the probe shows, as it later will for perf's samples, and each votes for the field that is at its
 * address. So an instruction gets its field once and for all, however the objects move.
 */
#ifndef COLLECTOR_JVM_CAPTURE_H
#define COLLECTOR_JVM_CAPTURE_H

#include "collector/jvm/hotspot.h"
#include "collector/jvm/probes.h"
#include "collector/jvm/snapshot.h"

struct jvm_capture;

/* Borrows both. Here and below, calls fail only when memory runs out. */
MUST_CHECK bool jvm_capture_new(const struct hotspot *vm, struct jvm_snapshot *snapshot,
                                struct jvm_capture **capture, struct error *error);
void jvm_capture_free(struct jvm_capture *capture); /* accepts NULL */

/* Call it soon after the probe was taken. `now_ns` is by CLOCK_MONOTONIC. */
MUST_CHECK bool jvm_capture_add_probe(struct jvm_capture *capture, const struct jvm_probe *probe,
                                      uint64_t now_ns, struct error *error);

/* Puts the code and the accesses in the snapshot. No probe may follow. */
MUST_CHECK bool jvm_capture_finish(struct jvm_capture *capture, struct error *error);

#endif
