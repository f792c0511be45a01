/*
 * simulate_hosts FOLDER < DESCRIPTION writes simulated recordings as FOLDER/host-N.data. The
 * description is JSON whose keys are the fields of struct simulation; tests/bench/workload.py makes
 * it.
 */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "common/util/arena.h"
#include "common/util/parallel.h"
#include "demo/simulate/simulate.h"

struct fleet {
    struct arena arena;
    struct simulation simulation;
    const char *folder;
};

static uint64_t number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
}

static struct build_id parse_build_id(const json_t *hex)
{
    struct build_id id = {.size = (uint8_t)min_u64(json_string_length(hex) / 2, BUILD_ID_BYTES)};

    for (size_t i = 0; i < id.size; i++) {
        char digits[3] = "";

        memcpy(digits, json_string_value(hex) + 2 * i, 2);
        id.bytes[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return id;
}

static bool parse_file(struct arena *arena, const json_t *object, struct simulated_file *file)
{
    const json_t *list = json_object_get(object, "segments");
    size_t count = json_array_size(list);
    struct simulated_segment *segments = arena_alloc(arena, count, sizeof(*segments));

    for (size_t i = 0; segments && i < count; i++) {
        const json_t *item = json_array_get(list, i);

        segments[i] = (struct simulated_segment){
            .file_offset = number(item, "file_offset"),
            .address = number(item, "address"),
            .file_bytes = number(item, "file_bytes"),
            .memory_bytes = number(item, "memory_bytes"),
            .writable = number(item, "writable"),
            .executable = number(item, "executable"),
        };
    }
    *file = (struct simulated_file){
        .path = json_string_value(json_object_get(object, "path")),
        .build_id = parse_build_id(json_object_get(object, "build_id")),
        .segments = segments,
        .segment_count = count,
    };
    return segments;
}

static struct simulated_addresses parse_addresses(const json_t *object)
{
    return (struct simulated_addresses){
        .region = (enum simulated_region)number(object, "region"),
        .first = number(object, "first"),
        .count = number(object, "count"),
        .stride = number(object, "stride"),
        .skewed = number(object, "skewed"),
    };
}

static bool parse_simulation(struct arena *arena, const json_t *root, struct simulation *simulation)
{
    const json_t *list = json_object_get(root, "accesses");
    size_t count = json_array_size(list);
    struct simulated_access *accesses = arena_alloc(arena, count, sizeof(*accesses));

    for (size_t i = 0; accesses && i < count; i++) {
        const json_t *item = json_array_get(list, i);

        accesses[i] = (struct simulated_access){
            .thread = (uint32_t)number(item, "thread"),
            .code = parse_addresses(json_object_get(item, "code")),
            .data = parse_addresses(json_object_get(item, "data")),
            .is_store = number(item, "is_store"),
            .contended_percent = (uint32_t)number(item, "contended_percent"),
            .weight = (uint32_t)number(item, "weight"),
        };
    }
    *simulation = (struct simulation){
        .seed = number(root, "seed"),
        .sample_count = number(root, "sample_count"),
        .start_ns = number(root, "start_ns"),
        .duration_ns = number(root, "duration_ns"),
        .kernel_build_id = parse_build_id(json_object_get(root, "kernel_build_id")),
        .process_count = (uint32_t)number(root, "process_count"),
        .thread_count = (uint32_t)number(root, "thread_count"),
        .stack_depth = (uint32_t)number(root, "stack_depth"),
        .accesses = accesses,
        .access_count = count,
    };
    return accesses && parse_file(arena, json_object_get(root, "program"), &simulation->program) &&
           parse_file(arena, json_object_get(root, "library"), &simulation->library);
}

static bool write_host(void *context, size_t worker, size_t job, struct error *error)
{
    CLEANUP(arena_release) struct arena names = {0};
    const struct fleet *fleet = context;
    struct simulation simulation = fleet->simulation;
    const char *path = arena_printf(&names, "%s/host-%05zu.data", fleet->folder, job);

    (void)worker;
    simulation.host = arena_printf(&names, "host-%05zu", job);
    simulation.seed += job;
    return path && simulation.host ? simulate_recording(&simulation, path, error)
                                   : failure_memory(error);
}

int main(int argc, char **argv)
{
    json_t *root = argc == 2 ? json_loadf(stdin, 0, NULL) : NULL;
    struct error error;

    if (!root) {
        (void)fprintf(stderr, "usage: %s FOLDER < DESCRIPTION.json\n", argv[0]);
        return 2;
    }
    struct fleet fleet = {.folder = argv[1]};
    bool done =
        parse_simulation(&fleet.arena, root, &fleet.simulation)
            ? parallel_run(parallel_cpu_count(), number(root, "hosts"), write_host, &fleet, &error)
            : failure_memory(&error);
    if (!done) {
        (void)fprintf(stderr, "%s\n", error.message);
    }
    arena_release(&fleet.arena);
    json_decref(root);
    return done ? 0 : 1;
}
