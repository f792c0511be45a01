/*
 * Every version of every address space.
 *
 * A version is a search tree of mappings that do not overlap. Trees are persistent: a change copies
 * the path it touches and shares the rest, so a new map costs O(log n) time and memory, a fork
 * costs nothing, and old versions stay valid. Starts zeroed.
 */
#ifndef COLLECTOR_MACHINE_MAP_FOREST_H
#define COLLECTOR_MACHINE_MAP_FOREST_H

#include "collector/machine/machine.h"
#include "common/util/array.h"

/* Names one version; 0 is the empty address space. */
typedef uint64_t map_version;

struct map_node {
    uint64_t start; /* its mapping's, so that a search touches nothing but nodes */
    uint32_t lower; /* nodes count from 1; 0 is none */
    uint32_t higher;
    uint32_t mapping;
    bool retired; /* every mapping below here has its until_ns */
};

struct map_forest {
    ARRAY_OF(struct mapping) mappings;
    ARRAY_OF(struct map_node) nodes;
    size_t frozen_nodes;
    uint64_t seed;
    bool failed;
};

/*
 * Promises that the versions made so far stay as they are. Without it, a change may reuse the nodes
 * of the version that it starts from.
 */
void map_forest_freeze(struct map_forest *forest);

/*
 * Adds a mapping at its from_ns, evicting and cutting what it overlaps. Changes must come in time
 * order. False when memory runs out.
 */
MUST_CHECK bool map_forest_insert(struct map_forest *forest, map_version *version,
                                  struct mapping mapping);

/* Evicts the mapping that holds the address, if one does. False when memory runs out. */
MUST_CHECK bool map_forest_remove(struct map_forest *forest, map_version *version, uint64_t address,
                                  uint64_t time_ns);

/* Both are borrowed until the next change, or NULL. */
const struct mapping *map_forest_find(const struct map_forest *forest, map_version version,
                                      uint64_t address);
const struct mapping *map_forest_text_below(const struct map_forest *forest, map_version version,
                                            uint64_t address);

void map_forest_release(struct map_forest *forest);

#endif
