/* Which node or socket a CPU or a physical address belongs to. Starts zeroed. */
#ifndef COLLECTOR_PERFDATA_TOPOLOGY_H
#define COLLECTOR_PERFDATA_TOPOLOGY_H

#include "common/util/array.h"
#include "common/util/cursor.h"

enum {
    CPU_LIMIT = 16384,
    NODE_LIMIT = 4096
};

struct memory_range {
    uint64_t start;
    uint64_t end;
    uint32_t node;
};

/* -1 where unknown. */
typedef ARRAY_OF(int32_t) number_by_cpu;

struct topology {
    uint32_t node_count;
    number_by_cpu nodes;
    number_by_cpu sockets;
    ARRAY_OF(struct memory_range) memory; /* sorted */
};

/*
 * Each reads one feature section in place of any earlier one, and sets the cursor's overrun if it
 * is malformed. False when memory runs out.
 */
MUST_CHECK bool topology_read_nodes(struct topology *topology, struct cursor *section);
MUST_CHECK bool topology_read_sockets(struct topology *topology, struct cursor *section,
                                      uint32_t cpu_count);
MUST_CHECK bool topology_read_memory(struct topology *topology, struct cursor *section);

/* Each returns -1 if unknown. */
int topology_number_of_cpu(const number_by_cpu *numbers, uint32_t cpu);
int topology_node_of_memory(const struct topology *topology, uint64_t physical_address);

void topology_release(struct topology *topology);

#endif
