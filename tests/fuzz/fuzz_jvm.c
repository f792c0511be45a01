/*
 * Any bytes as a stored snapshot, and as a JVM's memory: some probes, and then libjvm.so at address
 * LIBRARY. Whatever a capture makes of that must read back whole.
 */
#include <assert.h>
#include <sys/mman.h>
#include <zstd.h>

#include "collector/jvm/capture.h"
#include "collector/jvm/image.h"
#include "collector/types/types.h"
#include "common/util/file.h"
#include "target.h"

enum {
    LIBRARY = 0x400,
    PROBED_REGISTERS = 8,
    ROUNDS = 3,
};

static void name_accesses(struct image *image)
{
    CLEANUP(arena_release) struct arena names = {0};
    struct type_cache *types;
    struct error error;

    if (!type_cache_new(&types, &error)) {
        return;
    }
    for (size_t i = 0; i < image->jvm.accesses.count; i++) {
        uint64_t address = image->jvm.accesses.items[i].code_address;
        AUTO_ARRAY field_list fields = {0};
        struct typed_place place;
        const char *name;

        (void)jvm_snapshot_address_at(&image->jvm, address, i);
        bool named = types_place_of_instruction(types, image, address, &place, &error) &&
                     types_name_access(&place, sizeof(uint64_t), &names, &name, &error) &&
                     (!place.type || types_fields_in(place.type, 0, 128, &names, &fields, &error));
        assert(named);
    }
    type_cache_free(types);
}

static void read_as_snapshot(const uint8_t *data, size_t size)
{
    CLEANUP(image_free_at) struct image *image = NULL;
    size_t room = ZSTD_compressBound(size);
    AUTO_FREE uint8_t *frame = malloc(room);
    struct error error;

    (void)jvm_snapshot_find(cursor_over(data, size), 1);
    if (frame && jvm_image_read(cursor_over(frame, ZSTD_compress(frame, room, data, size, 1)), NULL,
                                JVM_PROBE_MACHINE, &image, &error)) {
        name_accesses(image);
    }
}

static bool add_probes(struct jvm_capture *capture, struct cursor probes, uint64_t now_ns,
                       struct error *error)
{
    while (cursor_left(&probes) > PROBED_REGISTERS * sizeof(uint64_t)) {
        struct jvm_probe probe = {.ip = cursor_u64(&probes)};

        for (size_t i = 0; i < PROBED_REGISTERS; i++) {
            probe.registers[i] = cursor_u64(&probes);
        }
        if (!jvm_capture_add_probe(capture, &probe, now_ns, error)) {
            return false;
        }
    }
    return true;
}

static void read_as_memory(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int memory = memfd_create("jvm", MFD_CLOEXEC);
    CLEANUP(jvm_snapshot_release) struct jvm_snapshot snapshot = {.pid = 1};
    CLEANUP(buffer_release) struct buffer stored = {0};
    CLEANUP(image_free_at) struct image *image = NULL;
    struct jvm_capture *capture;
    struct hotspot vm;
    struct error error;

    if (!file_write_all(memory, data, size) || !hotspot_open(&vm, memory, LIBRARY, &error) ||
        !jvm_capture_new(&vm, &snapshot, &capture, &error)) {
        return;
    }
    bool done = true;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        done =
            done && add_probes(capture, cursor_over(data, LIBRARY), round * NS_PER_SECOND, &error);
    }
    done = done && jvm_capture_finish(capture, &error);
    jvm_capture_free(capture);
    jvm_snapshot_append(&snapshot, &stored);
    done = done && jvm_image_read(jvm_snapshot_find(cursor_over(stored.bytes, stored.size), 1),
                                  NULL, JVM_PROBE_MACHINE, &image, &error);
    assert(done && image->jvm.code.count == snapshot.code.count &&
           image->jvm.accesses.count == snapshot.accesses.count);
    name_accesses(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_snapshot(data, size);
    if (size > LIBRARY) {
        read_as_memory(data, size);
    }
    return 0;
}
