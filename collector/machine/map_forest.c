/*
 * The trees are treaps keyed by start address. A version has two: one of all its mappings, and one
 * of its executable file mappings alone.
 */
#include "collector/machine/map_forest.h"

#include "common/util/timestamp.h"

typedef uint32_t node_id;

struct halves {
    node_id below;
    node_id from;
};

/* What takes the place of the mappings that start in [start, end), in address order. */
struct replacement {
    uint64_t start;
    uint64_t end;
    uint64_t time_ns;
    uint32_t mappings[3];
    size_t count;
};

static node_id all_root(map_version version)
{
    return (node_id)version;
}

static node_id text_root(map_version version)
{
    return (node_id)(version >> 32);
}

static struct map_node *node_at(const struct map_forest *forest, node_id id)
{
    return &forest->nodes.items[id - 1];
}

static struct mapping *mapping_of(const struct map_forest *forest, node_id id)
{
    return &forest->mappings.items[node_at(forest, id)->mapping];
}

static uint64_t priority_of(const struct map_forest *forest, node_id id)
{
    uint64_t mixed = (node_at(forest, id)->mapping + forest->seed) * 0x9e3779b97f4a7c15;

    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

static node_id add_node(struct map_forest *forest, struct map_node node)
{
    if (forest->nodes.count == UINT32_MAX || !ARRAY_PUSH(&forest->nodes, node)) {
        forest->failed = true;
        return 0;
    }
    return (node_id)forest->nodes.count;
}

/* The node with other children: itself if no finished version has it, else a copy. */
static node_id with_children(struct map_forest *forest, node_id id, node_id lower, node_id higher)
{
    struct map_node *node = node_at(forest, id);
    struct map_node changed = {
        .start = node->start, .lower = lower, .higher = higher, .mapping = node->mapping};

    if (node->lower == lower && node->higher == higher) {
        return id;
    }
    if (id <= forest->frozen_nodes) {
        return add_node(forest, changed);
    }
    *node = changed;
    return id;
}

static struct halves split(struct map_forest *forest, node_id tree, uint64_t address)
{
    if (!tree) {
        return (struct halves){0};
    }
    struct map_node node = *node_at(forest, tree);
    if (node.start < address) {
        struct halves halves = split(forest, node.higher, address);

        halves.below = with_children(forest, tree, node.lower, halves.below);
        return halves;
    }
    struct halves halves = split(forest, node.lower, address);
    halves.from = with_children(forest, tree, halves.from, node.higher);
    return halves;
}

static node_id join(struct map_forest *forest, node_id low, node_id high)
{
    if (!low || !high) {
        return low ? low : high;
    }
    if (priority_of(forest, low) > priority_of(forest, high)) {
        struct map_node node = *node_at(forest, low);

        return with_children(forest, low, node.lower, join(forest, node.higher, high));
    }
    struct map_node node = *node_at(forest, high);
    return with_children(forest, high, join(forest, low, node.lower), node.higher);
}

/* Forked spaces share nodes, so the mark keeps a thousand children from each walking them. */
static void retire(struct map_forest *forest, node_id tree, uint64_t time_ns)
{
    if (!tree || node_at(forest, tree)->retired) {
        return;
    }
    struct mapping *mapping = mapping_of(forest, tree);
    mapping->until_ns = min_u64(mapping->until_ns, time_ns);
    node_at(forest, tree)->retired = true;
    retire(forest, node_at(forest, tree)->lower, time_ns);
    retire(forest, node_at(forest, tree)->higher, time_ns);
}

static const struct mapping *at_or_below(const struct map_forest *forest, node_id tree,
                                         uint64_t address)
{
    node_id best = 0;

    while (tree) {
        const struct map_node *node = node_at(forest, tree);

        best = node->start <= address ? tree : best;
        tree = node->start <= address ? node->higher : node->lower;
    }
    return best ? mapping_of(forest, best) : NULL;
}

static bool is_text(const struct mapping *mapping)
{
    return mapping->executable && mapping->object->kind == OBJECT_FILE;
}

static node_id replace_in_tree(struct map_forest *forest, node_id tree,
                               const struct replacement *replacement, bool text_only)
{
    node_id added = 0;

    for (size_t i = 0; i < replacement->count; i++) {
        const struct mapping *mapping = &forest->mappings.items[replacement->mappings[i]];
        struct map_node leaf = {.start = mapping->start, .mapping = replacement->mappings[i]};

        if (!text_only || is_text(mapping)) {
            added = join(forest, added, add_node(forest, leaf));
        }
    }
    const struct mapping *last = at_or_below(forest, tree, replacement->end - 1);
    if (!added && (!last || last->start < replacement->start)) {
        return tree;
    }
    struct halves outer = split(forest, tree, replacement->start);
    struct halves inner = split(forest, outer.from, replacement->end);
    retire(forest, inner.below, replacement->time_ns);
    return join(forest, join(forest, outer.below, added), inner.from);
}

static bool replace(struct map_forest *forest, map_version *version,
                    const struct replacement *replacement)
{
    node_id all = replace_in_tree(forest, all_root(*version), replacement, false);
    node_id text = replace_in_tree(forest, text_root(*version), replacement, true);

    *version = (uint64_t)text << 32 | all;
    return !forest->failed;
}

/* Adds the part of a mapping that lies in [start, end), if there is one. */
static void add_part(struct map_forest *forest, struct replacement *replacement,
                     struct mapping mapping, uint64_t start, uint64_t end)
{
    if (start >= end) {
        return;
    }
    /* The kernel's "offset" is the address of its reference symbol. */
    if (mapping.object->kind != OBJECT_KERNEL) {
        mapping.file_offset += start - mapping.start;
    }
    mapping.start = start;
    mapping.end = end;
    mapping.from_ns = replacement->time_ns;
    mapping.until_ns = UINT64_MAX;
    if (forest->mappings.count == UINT32_MAX || !ARRAY_PUSH(&forest->mappings, mapping)) {
        forest->failed = true;
        return;
    }
    replacement->mappings[replacement->count++] = (uint32_t)(forest->mappings.count - 1);
}

void map_forest_freeze(struct map_forest *forest)
{
    forest->frozen_nodes = forest->nodes.count;
}

bool map_forest_insert(struct map_forest *forest, map_version *version, struct mapping mapping)
{
    struct replacement replacement = {
        .start = mapping.start, .end = mapping.end, .time_ns = mapping.from_ns};

    if (mapping.start >= mapping.end) {
        return true;
    }
    /* No answer depends on the shape of a tree, and no file can force a deep one. */
    if (forest->nodes.count == 0) {
        forest->seed = timestamp_monotonic();
    }
    const struct mapping *cut = map_forest_find(forest, *version, mapping.start);
    if (cut) {
        replacement.start = cut->start;
        add_part(forest, &replacement, *cut, cut->start, mapping.start);
    }
    add_part(forest, &replacement, mapping, mapping.start, mapping.end);
    cut = map_forest_find(forest, *version, mapping.end - 1);
    if (cut) {
        add_part(forest, &replacement, *cut, mapping.end, cut->end);
    }
    return replace(forest, version, &replacement);
}

bool map_forest_remove(struct map_forest *forest, map_version *version, uint64_t address,
                       uint64_t time_ns)
{
    const struct mapping *found = map_forest_find(forest, *version, address);

    if (!found) {
        return true;
    }
    struct replacement nothing = {.start = found->start, .end = found->end, .time_ns = time_ns};
    return replace(forest, version, &nothing);
}

const struct mapping *map_forest_find(const struct map_forest *forest, map_version version,
                                      uint64_t address)
{
    const struct mapping *mapping = at_or_below(forest, all_root(version), address);

    return mapping && address < mapping->end ? mapping : NULL;
}

const struct mapping *map_forest_text_below(const struct map_forest *forest, map_version version,
                                            uint64_t address)
{
    return at_or_below(forest, text_root(version), address);
}

void map_forest_release(struct map_forest *forest)
{
    free(forest->mappings.items);
    free(forest->nodes.items);
    *forest = (struct map_forest){0};
}
