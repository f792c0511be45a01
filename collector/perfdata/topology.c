#include "collector/perfdata/topology.h"

#include "collector/perfdata/text_field.h"
#include "common/util/number_ranges.h"

static bool set_number(number_by_cpu *numbers, uint64_t cpu, int32_t number)
{
    while (numbers->count <= cpu) {
        if (!ARRAY_PUSH(numbers, -1)) {
            return false;
        }
    }
    numbers->items[cpu] = number;
    return true;
}

/* CPUs out of order are passed over, which bounds the work that one list can ask for. */
static bool assign_cpu_list(number_by_cpu *nodes, struct recorded_text text, int32_t node)
{
    struct cursor list = cursor_over(text.text, text.length);
    struct number_range range;
    uint64_t cpu = 0;

    while (number_ranges_next(&list, 0, &range)) {
        uint64_t last = min_u64((uint64_t)range.last, CPU_LIMIT - 1);

        for (cpu = max_u64(cpu, (uint64_t)range.first); cpu <= last; cpu++) {
            if (!set_number(nodes, cpu, node)) {
                return false;
            }
        }
    }
    return true;
}

bool topology_read_nodes(struct topology *topology, struct cursor *section)
{
    uint32_t count = cursor_u32(section);

    section->overrun |= count > NODE_LIMIT;
    topology->nodes.count = 0;
    topology->node_count = 0;
    for (uint32_t node = 0; node < count && !section->overrun; node++) {
        cursor_skip(section, sizeof(uint32_t) + 2 * sizeof(uint64_t)); /* id, total, free */
        if (!assign_cpu_list(&topology->nodes, text_field_counted(section), (int32_t)node)) {
            return false;
        }
        topology->node_count += section->overrun ? 0 : 1;
    }
    return true;
}

static void skip_cpu_lists(struct cursor *section)
{
    for (uint32_t left = cursor_u32(section); left > 0 && !section->overrun; left--) {
        (void)text_field_counted(section);
    }
}

bool topology_read_sockets(struct topology *topology, struct cursor *section, uint32_t cpu_count)
{
    topology->sockets.count = 0;
    skip_cpu_lists(section); /* of packages */
    skip_cpu_lists(section); /* of cores */

    /* Older writers stop here, and pad the section in a pipe. */
    if (section->overrun || cursor_left(section) / (2 * sizeof(uint32_t)) < cpu_count) {
        return true;
    }
    for (uint32_t cpu = 0; cpu < cpu_count && cpu < CPU_LIMIT; cpu++) {
        cursor_skip(section, sizeof(uint32_t)); /* core */
        int32_t socket = (int32_t)cursor_u32(section);

        if (!set_number(&topology->sockets, cpu, socket < 0 ? -1 : socket)) {
            return false;
        }
    }
    return true;
}

static bool add_block(struct topology *topology, uint64_t block, uint64_t block_bytes,
                      uint64_t node)
{
    struct memory_range range = {.node = (uint32_t)node};

    if (node >= NODE_LIMIT || __builtin_mul_overflow(block, block_bytes, &range.start)) {
        return true;
    }
    range.end = add_saturating(range.start, block_bytes);
    if (topology->memory.count > 0) {
        struct memory_range *last = &topology->memory.items[topology->memory.count - 1];

        if (last->node == range.node && last->end == range.start) {
            last->end = range.end;
            return true;
        }
    }
    return ARRAY_PUSH(&topology->memory, range);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct memory_range *a = left;
    const struct memory_range *b = right;
    int order = compare_u64(a->start, b->start);

    if (order == 0) {
        order = compare_u64(a->end, b->end);
    }
    return order ? order : compare_u64(a->node, b->node);
}

static bool read_node_memory(struct topology *topology, struct cursor *section,
                             uint64_t block_bytes)
{
    uint64_t node = cursor_u64(section);

    cursor_skip(section, sizeof(uint64_t)); /* the count is written twice */
    uint64_t block_count = cursor_u64(section);
    for (uint64_t first = 0; first < block_count && !section->overrun; first += 64) {
        for (uint64_t bits = cursor_u64(section); bits; bits &= bits - 1) {
            uint64_t block = first + (uint64_t)__builtin_ctzll(bits);

            if (block < block_count && !add_block(topology, block, block_bytes, node)) {
                return false;
            }
        }
    }
    return true;
}

bool topology_read_memory(struct topology *topology, struct cursor *section)
{
    if (cursor_u64(section) != 1) { /* a version that we do not know */
        return true;
    }
    uint64_t block_bytes = cursor_u64(section);

    topology->memory.count = 0;
    for (uint64_t left = cursor_u64(section); left > 0 && !section->overrun; left--) {
        if (!read_node_memory(topology, section, block_bytes)) {
            return false;
        }
    }
    ARRAY_SORT(&topology->memory, compare_ranges);
    return true;
}

int topology_number_of_cpu(const number_by_cpu *numbers, uint32_t cpu)
{
    return cpu < numbers->count ? numbers->items[cpu] : -1;
}

int topology_node_of_memory(const struct topology *topology, uint64_t physical_address)
{
    const struct memory_range *ranges = topology->memory.items;
    size_t begun = 0;
    size_t limit = topology->memory.count;

    while (begun < limit) {
        size_t middle = begun + (limit - begun) / 2;

        if (ranges[middle].start <= physical_address) {
            begun = middle + 1;
        } else {
            limit = middle;
        }
    }
    return begun > 0 && physical_address < ranges[begun - 1].end ? (int)ranges[begun - 1].node : -1;
}

void topology_release(struct topology *topology)
{
    free(topology->nodes.items);
    free(topology->sockets.items);
    free(topology->memory.items);
    *topology = (struct topology){0};
}
