/* What the machine that we run on can tell about a recording that was made on it. */
#ifndef COLLECTOR_SYMBOLS_THIS_HOST_H
#define COLLECTOR_SYMBOLS_THIS_HOST_H

#include "common/util/buffer.h"
#include "common/util/build_id.h"

/* Each is unknown if it cannot be read. */
struct build_id this_host_kernel_id(void);
struct build_id this_host_module_id(const char *module);

/* Appends our own vDSO, if we have one. */
void this_host_copy_vdso(struct buffer *contents);

/* The pid by which a live process knows itself in its container; 0 if that cannot be read. */
int32_t this_host_inner_pid(int32_t pid);

#endif
