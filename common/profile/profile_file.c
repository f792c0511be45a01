#include "common/profile/profile_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#include "common/profile/older_services.h"
#include "common/profile/schema.h"
#include "common/profile/services.h"
#include "common/profile/sum.h"
#include "common/util/file.h"
#include "common/util/parallel.h"

enum {
    USUAL_HEADER_BYTES = 2048,
    COPY_BYTES = 1 << 20,
    MOST_PARTS_AT_ONCE = 4,
};

static bool read_memory(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                        struct error *error)
{
    (void)error;
    memcpy(bytes, (const uint8_t *)file->source + offset, size);
    return true;
}

struct profile_file profile_file_in_memory(const void *bytes, size_t size)
{
    return (struct profile_file){.read = read_memory, .source = bytes, .size = size};
}

static bool read_path(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                      struct error *error)
{
    AUTO_CLOSE int descriptor = open(file->source, O_RDONLY | O_CLOEXEC);

    return (descriptor >= 0 && file_read_at(descriptor, offset, bytes, size)) ||
           failure_errno(error, "cannot read");
}

bool profile_file_at_path(const char *path, struct profile_file *file, struct error *error)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        return failure_errno(error, "%s: cannot open", path);
    }
    *file = (struct profile_file){read_path, path, .size = (uint64_t)status.st_size};
    return true;
}

struct byte_range {
    uint64_t start;
    uint64_t size;
};

static bool read_range(const struct profile_file *file, struct byte_range range, struct buffer *out,
                       struct error *error)
{
    if (range.size > PROFILE_FILE_LIMIT_BYTES) {
        return failure(error, "it is larger than the limit of %" PRIu64 " bytes",
                       PROFILE_FILE_LIMIT_BYTES);
    }
    uint8_t *room = buffer_extend(out, range.size);
    if (!room) {
        return failure_memory(error);
    }
    return range.size == 0 || file->read(file, range.start, room, range.size, error);
}

bool profile_file_contents(const struct profile_file *file, struct buffer *out, struct error *error)
{
    return read_range(file, (struct byte_range){0, file->size}, out, error);
}

bool profile_file_header(const struct profile_file *file, struct profile_header *header,
                         struct error *error)
{
    CLEANUP(buffer_release) struct buffer head = {0};
    struct byte_range first = {0, min_u64(file->size, USUAL_HEADER_BYTES)};

    if (!read_range(file, first, &head, error)) {
        return false;
    }
    uint64_t end = min_u64(profile_header_bytes(head.bytes, head.size), file->size);
    return (end <= first.size ||
            read_range(file, (struct byte_range){first.size, end - first.size}, &head, error)) &&
           profile_decode_header(head.bytes, head.size, header, error);
}

/* One visit of a file. */
struct file_visit {
    const struct profile_file *file;
    const struct profile_scope *scope;
    bool fills_in; /* the services of a profile that does not state them */
    profile_visitor *visit;
    void *context;
    struct profile_header header;
    pthread_mutex_t lock; /* for `visit` */
    struct byte_range *parts;
};

static void file_visit_release(struct file_visit *visit)
{
    profile_header_release(&visit->header);
    free(visit->parts);
}

static bool decode(const struct file_visit *visit, const struct buffer *bytes,
                   struct profile_needs needs, uint64_t with_rows, struct profile **profile,
                   struct error *error)
{
    uint64_t limit = visit->file->memory_limit;
    const struct decoding how = {with_rows, limit ? limit : PROFILE_MEMORY_LIMIT_BYTES,
                                 visit->scope->is_for_encoding};

    return profile_decode_tables(bytes->bytes, bytes->size, needs, how, profile, error);
}

static bool decode_older(const struct file_visit *visit, const struct buffer *bytes,
                         struct profile_needs needs, uint64_t with_rows, struct profile **profile,
                         struct error *error)
{
    struct profile_needs more = {needs.tables | TABLE_BIT(TABLE_BINARIES),
                                 needs.dimensions & ~(uint64_t)DIMENSION_SERVICE};

    if (!decode(visit, bytes, more, with_rows, profile, error)) {
        return false;
    }
    uint64_t further =
        needs.dimensions & DIMENSION_SERVICE ? older_services_further_tables(*profile) : 0;
    if (further & ~((*profile)->has.tables & with_rows)) {
        more.tables |= further;
        profile_free(TAKE(*profile));
        if (!decode(visit, bytes, more, ALL_TABLES, profile, error)) {
            return false;
        }
    }
    return older_services_add(*profile, needs, error);
}

static bool visit_range(struct file_visit *visit, struct byte_range range, bool is_part,
                        struct error *error)
{
    const struct profile_scope *scope = visit->scope;
    struct profile_needs needs = scope_input_needs(scope);
    uint64_t with_rows =
        scope->rows == SCOPE_RECORDINGS ? schema_tables_of_recordings() : ALL_TABLES;
    bool is_older =
        visit->fills_in && !visit->header.has_services && older_services_are_wanted(needs);
    struct profile_scope of_part = *scope;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    AUTO_PROFILE struct profile *profile = NULL;

    if (!read_range(visit->file, range, &bytes, error) ||
        !(is_older ? decode_older : decode)(visit, &bytes, needs, with_rows, &profile, error)) {
        return false;
    }
    if (is_part) {
        /* It is taken whole, and its recordings have no services to go by. */
        of_part.services.count = 0;
        of_part.rows = SCOPE_ALL_ROWS;
        of_part.needs.tables = profile->has.tables;
        profile->is_part = true;
        if (!profile_has(profile, TABLE_HISTS)) {
            row_set_release(&profile->tables[TABLE_EVENTS]);
        }
    } else if (visit->fills_in && needs.dimensions & DIMENSION_SERVICE &&
               !older_services_add_unsampled(profile, error)) {
        return false;
    }
    if (scope->rows == SCOPE_PART && !is_part && scope->needs.dimensions & DIMENSION_HOST) {
        profile_assume_host(profile); /* a sum cannot, once the recording is a bare key */
    }
    if (!scope_apply(&of_part, &profile, error)) {
        return false;
    }
    pthread_mutex_lock(&visit->lock);
    bool visited = visit->visit(visit->context, &profile, error);
    pthread_mutex_unlock(&visit->lock);
    return visited;
}

static bool takes_any(const struct profile_scope *scope, const struct service_list *list)
{
    for (size_t i = 0; i < list->services.count; i++) {
        if (scope_takes_service(scope, list->services.items[i].name)) {
            return true;
        }
    }
    return list->services.count == 0;
}

static bool visit_part(void *context, size_t worker, size_t index, struct error *error)
{
    struct file_visit *visit = context;
    const char *name = visit->header.services.services.items[index].name;

    (void)worker;
    return !scope_takes_service(visit->scope, name) ||
           visit_range(visit, visit->parts[index], true, error) ||
           failure_within(error, "the part of '%.100s'", name);
}

static bool visit_parts(struct file_visit *visit, struct error *error)
{
    const struct profile_scope *scope = visit->scope;
    const struct service_list *parts = &visit->header.services;
    uint64_t wanted = schema_with_prerequisites(scope->needs.tables, PROFILE_FORMAT);
    struct byte_range range = {0, visit->file->size};

    for (size_t i = 0; i < parts->services.count; i++) {
        if (__builtin_sub_overflow(range.size, parts->services.items[i].part_bytes, &range.size)) {
            return failure(error, "the profile is cut short");
        }
    }
    if (scope->rows != SCOPE_PART && !visit_range(visit, range, false, error)) {
        return false;
    }
    if (scope->rows == SCOPE_RECORDINGS || !(wanted & ~schema_tables_of_recordings())) {
        return true;
    }
    visit->parts = array_new(parts->services.count, sizeof(*visit->parts));
    if (!visit->parts) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < parts->services.count; i++) {
        range = (struct byte_range){range.start + range.size, parts->services.items[i].part_bytes};
        visit->parts[i] = range;
    }
    return parallel_run(min_u64(visit->file->thread_count, MOST_PARTS_AT_ONCE),
                        parts->services.count, visit_part, visit, error);
}

static bool run_visit(struct file_visit *visit, struct error *error)
{
    if (!profile_file_header(visit->file, &visit->header, error)) {
        return false;
    }
    if (!takes_any(visit->scope, &visit->header.services)) {
        return true;
    }
    return visit->header.has_parts
               ? visit_parts(visit, error)
               : visit_range(visit, (struct byte_range){0, visit->file->size}, false, error);
}

bool profile_file_visit(const struct profile_file *file, const struct profile_scope *scope,
                        profile_visitor *visit, void *context, struct error *error)
{
    CLEANUP(file_visit_release)
    struct file_visit run = {file, scope, true, visit, context, .lock = PTHREAD_MUTEX_INITIALIZER};

    return run_visit(&run, error);
}

static bool add_to_sum(void *sum, struct profile **profile, struct error *error)
{
    return profile_sum_add(sum, profile, error);
}

static bool read_sum(const struct profile_file *file, const struct profile_scope *scope,
                     bool fills_in, struct profile **profile, struct error *error)
{
    AUTO_PROFILE_SUM struct profile_sum sum = {.memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES};
    CLEANUP(file_visit_release)
    struct file_visit visit = {file,       scope, fills_in,
                               add_to_sum, &sum,  .lock = PTHREAD_MUTEX_INITIALIZER};

    if (!run_visit(&visit, error)) {
        return false;
    }
    *profile = TAKE(sum.profile);
    return true;
}

bool profile_file_read(const struct profile_file *file, const struct profile_scope *scope,
                       struct profile **profile, struct error *error)
{
    return read_sum(file, scope, true, profile, error);
}

bool profile_file_list_services(const struct profile_file *file, struct service_list *services,
                                struct error *error)
{
    const struct profile_scope scope = {.needs.dimensions = DIMENSION_SERVICE,
                                        .needs.tables = TABLE_BIT(TABLE_SERVICES),
                                        .rows = SCOPE_RECORDINGS};
    CLEANUP(profile_header_release) struct profile_header header = {0};
    AUTO_PROFILE struct profile *profile = NULL;

    if (!profile_file_header(file, &header, error)) {
        return false;
    }
    if (header.services.services.count > 0) {
        *services = header.services;
        header.services = (struct service_list){0};
        return true;
    }
    return profile_file_read(file, &scope, &profile, error) &&
           (service_list_add_profile(services, profile) || failure_memory(error));
}

struct copy {
    const struct profile_file *file;
    uint8_t *room;
    struct error *error; /* of a read */
    bool *has_failed;
};

static bool copy_to(const void *context, int descriptor)
{
    const struct copy *copy = context;

    for (uint64_t offset = 0; offset < copy->file->size; offset += COPY_BYTES) {
        size_t size = min_u64(copy->file->size - offset, COPY_BYTES);

        *copy->has_failed = !copy->file->read(copy->file, offset, copy->room, size, copy->error);
        if (*copy->has_failed || !file_write_all(descriptor, copy->room, size)) {
            return false;
        }
    }
    return true;
}

bool profile_file_save(const struct profile_file *file, const char *path, struct error *error)
{
    AUTO_FREE uint8_t *room = malloc(COPY_BYTES);
    struct error of_read;
    bool read_failed = false;
    const struct copy copy = {file, room, &of_read, &read_failed};

    if (!room) {
        return failure_memory(error);
    }
    if (file_replace_with(path, (struct file_contents){copy_to, &copy}, 0666, error)) {
        return true;
    }
    if (read_failed) {
        *error = of_read;
    }
    return false;
}

bool profile_load(const char *path, struct profile_needs needs, struct profile **profile,
                  struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    AUTO_PROFILE struct profile *loaded = NULL;
    struct profile_file file;

    if (!profile_file_at_path(path, &file, error)) {
        return false;
    }
    /* A pipe has no size, and can be read only once. */
    if (file.size == 0) {
        if (!file_read(path, PROFILE_FILE_LIMIT_BYTES, &bytes, error)) {
            return false;
        }
        file = profile_file_in_memory(bytes.bytes, bytes.size);
    }
    if (!read_sum(&file, &(struct profile_scope){.needs = needs}, false, &loaded, error) ||
        (!loaded->finished && !profile_finish(loaded, error))) {
        return failure_within(error, "%s", path);
    }
    *profile = TAKE(loaded);
    return true;
}
