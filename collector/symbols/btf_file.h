/*
 * BTF, the kernel's compact description of its own types, parsed by libbpf.
 *
 * libbpf checks the framing only, so whoever follows a type id or a name must expect NULL. Parsed
 * BTF never changes, and can be read from many threads. Free it with btf__free.
 */
#ifndef COLLECTOR_SYMBOLS_BTF_FILE_H
#define COLLECTOR_SYMBOLS_BTF_FILE_H

#include <bpf/btf.h>

#include "common/util/cursor.h"
#include "common/util/error.h"

/* Keeps libbpf from printing. Call it before any thread parses. */
void btf_file_silence_library(void);

/*
 * A module's BTF continues the kernel's, which is then `base` and must outlive it. Leaves `*btf`
 * NULL if the bytes are not BTF. Fails only when memory or descriptors run out.
 */
MUST_CHECK bool btf_file_parse(struct cursor bytes, struct btf *base, struct btf **btf,
                               struct error *error);

/* The same for a file as in /sys/kernel/btf, which need not exist. */
MUST_CHECK bool btf_file_read(const char *path, struct btf *base, struct btf **btf,
                              struct error *error);

#endif
