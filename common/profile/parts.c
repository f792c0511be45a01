#include "common/profile/parts.h"

#include <pthread.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/parallel.h"

struct part_place {
    uint64_t start; /* among the parts, in the order of their names */
    uint64_t scratch_offset;
};

struct parts {
    struct service_list services;
    struct part_place *places;
    struct buffer head; /* what comes before the parts */
    int scratch;
    uint64_t scratch_bytes;
    pthread_mutex_t lock; /* for the last two */
};

struct part_maker {
    struct parts *parts;
    const struct fleet *fleet;
    struct profile_needs has;
};

static bool make_part(void *context, size_t worker, size_t index, struct error *error)
{
    const struct part_maker *maker = context;
    struct parts *parts = maker->parts;
    struct listed_service *service = &parts->services.services.items[index];
    const struct profile_scope scope = {maker->has, .part = service->name, .is_for_encoding = true};
    AUTO_PROFILE struct profile *part = NULL;
    CLEANUP(buffer_release) struct buffer bytes = {0};

    if (!fleet_read_part(maker->fleet, worker, scope, &part, error) ||
        !profile_encode_for(part, PROFILE_FORMAT, COMPRESS_FAST, &bytes, error)) {
        return false;
    }
    pthread_mutex_lock(&parts->lock);
    bool written = file_write_all(parts->scratch, bytes.bytes, bytes.size) ||
                   failure_errno(error, "%s: cannot write a scratch file", file_temporary_folder());
    parts->places[index].scratch_offset = parts->scratch_bytes;
    parts->scratch_bytes += bytes.size;
    pthread_mutex_unlock(&parts->lock);
    service->part_bytes = bytes.size;
    return written;
}

bool parts_make(const struct fleet *fleet, const struct profile *recordings, struct parts **parts,
                struct error *error)
{
    AUTO_PARTS struct parts *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    *made = (struct parts){.scratch = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool is_listed = service_list_add_profile(&made->services, recordings);
    size_t count = made->services.services.count;
    made->places = array_new(count, sizeof(*made->places));
    if (!is_listed || !made->places) {
        return failure_memory(error);
    }
    struct part_maker maker = {made, fleet, recordings->has};
    if (!file_open_scratch(&made->scratch, error) ||
        !parallel_run(fleet->worker_count, count, make_part, &maker, error)) {
        return false;
    }
    for (size_t i = 1; i < count; i++) {
        made->places[i].start =
            made->places[i - 1].start + made->services.services.items[i - 1].part_bytes;
    }
    *parts = TAKE(made);
    return true;
}

bool parts_read_fleet(const struct fleet *fleet, const struct profile_scope *scope,
                      struct profile **recordings, struct parts **parts, struct error *error)
{
    struct profile_scope of_recordings = *scope;

    of_recordings.rows = SCOPE_RECORDINGS;
    of_recordings.needs.dimensions |= DIMENSION_SERVICE;
    return fleet_read(fleet, &of_recordings, recordings, error) &&
           parts_make(fleet, *recordings, parts, error);
}

/* Reads as much as lies together, and says how much that is. */
static bool read_some(const struct parts *parts, uint64_t offset, void *bytes, size_t *size)
{
    if (offset < parts->head.size) {
        *size = min_u64(*size, parts->head.size - offset);
        memcpy(bytes, parts->head.bytes + offset, *size);
        return true;
    }
    offset -= parts->head.size;
    size_t index =
        ARRAY_COUNT_UP_TO(parts->places, parts->services.services.count, start, offset) - 1;
    uint64_t in_part = offset - parts->places[index].start;

    *size = min_u64(*size, parts->services.services.items[index].part_bytes - in_part);
    return file_read_at(parts->scratch, parts->places[index].scratch_offset + in_part, bytes,
                        *size);
}

static bool read_parts(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                       struct error *error)
{
    for (size_t done = 0; done < size;) {
        size_t some = size - done;

        if (!read_some(file->source, offset + done, (uint8_t *)bytes + done, &some)) {
            return failure_errno(error, "%s: cannot read a scratch file", file_temporary_folder());
        }
        done += some;
    }
    return true;
}

bool parts_complete(struct parts *parts, const struct profile *recordings,
                    struct profile_file *file, struct error *error)
{
    buffer_truncate(&parts->head, 0);
    if (!profile_encode_before_parts(recordings, &parts->services, &parts->head, error)) {
        return false;
    }
    *file =
        (struct profile_file){read_parts, parts, .size = parts->head.size + parts->scratch_bytes};
    return true;
}

void parts_free(struct parts *parts)
{
    if (parts) {
        service_list_release(&parts->services);
        free(parts->places);
        buffer_release(&parts->head);
        close_descriptor_at(&parts->scratch);
        free(parts);
    }
}
