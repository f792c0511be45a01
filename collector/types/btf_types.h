/* Private to this folder: types, as read from BTF. They are named as those from DWARF are. */
#ifndef COLLECTOR_TYPES_BTF_TYPES_H
#define COLLECTOR_TYPES_BTF_TYPES_H

#include <bpf/btf.h>

#include "collector/types/data_type.h"

/* Each of these needs the index locked, and its image to have BTF. */

/* NULL for void, for code, and for broken BTF. */
const struct data_type *btf_types_read(struct dwarf_index *info, uint32_t id);

/* The entry behind any typedefs and qualifiers. NULL if the BTF is broken. */
const struct btf_type *btf_types_peel(const struct btf *btf, uint32_t id);

#endif
