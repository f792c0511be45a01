#include "demo/simulated_shop.h"

#include "collector/symbols/elf_image.h"
#include "collector/types/types.h"
#include "common/util/timestamp.h"
#include "demo/simulate/simulate.h"

enum {
    SAMPLE_COUNT = 4000,
    THREAD_COUNT = 2,
    SEGMENT_LIMIT = 16,
    CONTENDED_PERCENT = 60,
};

static bool load_program(const char *path, struct image **image, struct error *error)
{
    struct elf_set files = {0};
    struct elf_file *file = NULL;

    (void)elf_version(EV_CURRENT);
    if (!elf_file_open(path, ELF_PLAIN, &file, error)) {
        return false;
    }
    if (!file) {
        return failure(error, "%s: not a program", path);
    }
    if (!ARRAY_PUSH(&files.owned, file)) {
        elf_file_close(file);
        return failure_memory(error);
    }
    files.runtime = file;
    files.symbols = file->symtab ? file : NULL;
    return elf_image_build(&files, false, image, error);
}

static const struct symbol *symbol_named(const struct image *image, const char *name,
                                         struct error *error)
{
    for (size_t i = 0; i < image->table.count; i++) {
        if (strcmp(image->table.symbols[i].raw_name, name) == 0) {
            return &image->table.symbols[i];
        }
    }
    error_set(error, ERROR_FAILED, "the demo's program was built without the symbol %s", name);
    return NULL;
}

/* The function's first load or store; its start if we cannot decode this machine's code. */
static bool find_instruction(struct image *image, const struct symbol *function, bool is_store,
                             uint64_t *address, struct error *error)
{
    struct type_cache *decoder = NULL;
    bool decoded = type_cache_new(&decoder, error);

    *address = function->start;
    for (uint64_t next = function->start; decoded && next < function->end; next++) {
        struct memory_operand operand = {0};

        decoded = types_operand_at(decoder, image, next, &operand, error);
        if (is_store ? operand.writes : operand.reads) {
            *address = next;
            break;
        }
    }
    type_cache_free(decoder);
    return decoded;
}

/* A load and a store for each thread. Their fields are the first and last of `traffic`. */
static bool describe_accesses(struct image *image, enum workload_build build,
                              struct simulated_access *accesses, struct error *error)
{
    static const char *const functions[THREAD_COUNT] = {"receive_packets", "send_packets"};
    const struct symbol *traffic = symbol_named(image, "traffic", error);

    for (uint32_t i = 0; traffic && i < 2 * THREAD_COUNT; i++) {
        struct simulated_access *access = &accesses[i];
        const struct symbol *function = symbol_named(image, functions[i / 2], error);
        uint64_t distance = traffic->end - traffic->start - sizeof(unsigned long);

        *access = (struct simulated_access){
            .thread = i / 2,
            .data.first = traffic->start + i / 2 * distance,
            .is_store = i % 2,
            .contended_percent = build == WORKLOAD_PLAIN ? CONTENDED_PERCENT : 0,
            .weight = 1,
        };
        if (!function ||
            !find_instruction(image, function, access->is_store, &access->code.first, error)) {
            return false;
        }
    }
    return traffic != NULL;
}

bool simulated_shop_write(enum workload_build build, const char *host, uint64_t seed,
                          const char *path, struct error *error)
{
    CLEANUP(image_free_at) struct image *image = NULL;
    AUTO_FREE char *program = realpath(workload_path(build), NULL);
    struct simulated_access accesses[2 * THREAD_COUNT];
    struct simulated_segment segments[SEGMENT_LIMIT];

    if (!program) {
        return failure_errno(error, "%s", workload_path(build));
    }
    if (!load_program(program, &image, error) ||
        !describe_accesses(image, build, accesses, error)) {
        return false;
    }
    size_t segment_count = min_u64(image->segments.count, SEGMENT_LIMIT);
    for (size_t i = 0; i < segment_count; i++) {
        const struct segment *segment = &image->segments.items[i];

        segments[i] = (struct simulated_segment){
            .file_offset = segment->file_offset,
            .address = segment->address,
            .file_bytes = segment->file_bytes,
            .memory_bytes = segment->memory_bytes,
            .writable = segment->writable,
            .executable = segment->executable,
        };
    }
    struct simulation simulation = {
        .host = host,
        .seed = seed,
        .sample_count = SAMPLE_COUNT,
        .start_ns = timestamp_now(),
        .duration_ns = NS_PER_SECOND,
        .program = {program, image->files.runtime->build_id, segments, segment_count},
        .thread_count = THREAD_COUNT,
        .accesses = accesses,
        .access_count = LENGTH_OF(accesses),
    };
    return simulate_recording(&simulation, path, error);
}
