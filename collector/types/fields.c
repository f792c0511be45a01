/* Lists the leaves in a range of a type, and makes of them the name of an access. */
#include <inttypes.h>
#include <string.h>

#include "collector/types/data_type.h"
#include "common/util/buffer.h"

enum {
    /* A union's members, and a run of fields, are cut short in a name after this many. */
    NAMED_FIELD_LIMIT = 4,
    /* The most leaves that one call lists. A cache line holds 4096 bits at most. */
    FIELD_LIMIT = 8192,
};

struct field_listing {
    uint64_t start;
    uint64_t end;
    uint64_t index_stride; /* arrays that it does not step over whole are shown with [] */
    bool for_picture;      /* with declarations, and with a run of characters as one leaf */
    bool opens_opaque;     /* the outermost type, and what is in it */
    struct buffer path;
    struct arena *arena;
    field_list *fields;
    size_t listed;
    bool failed;
};

/* The nearest member on the way to a leaf, and the named record that declares it. */
struct origin {
    const struct type_member *member;
    const struct data_type *parent;
};

static const char *copy(struct field_listing *listing, const char *text)
{
    const char *copied = *text ? arena_strdup(listing->arena, text) : "";

    listing->failed |= !copied;
    return copied;
}

static void add_leaf(struct field_listing *listing, const struct data_type *type, uint64_t offset,
                     struct origin origin)
{
    struct type_field field = {
        .path = copy(listing, buffer_text(&listing->path)),
        .type_name = copy(listing, type->name),
        .parent = copy(listing, origin.member ? origin.parent->name : ""),
        .file = "",
        .offset = offset,
        .bytes = type->bytes,
    };

    if (origin.member && origin.member->bits) {
        field.bytes = origin.member->bytes;
        field.bit_offset = origin.member->bit_offset;
        field.bits = origin.member->bits;
    }
    if (origin.member && origin.member->die.addr && listing->for_picture) {
        Dwarf_Die die = origin.member->die;

        field.file = copy(listing, die_declaration(&die, &field.line));
    }
    listing->listed++;
    listing->failed |= !ARRAY_PUSH(listing->fields, field);
}

static void list_type(struct field_listing *listing, const struct data_type *type, uint64_t offset,
                      struct origin origin);

static void list_elements(struct field_listing *listing, const struct data_type *array,
                          uint64_t offset, struct origin origin)
{
    uint64_t element_bytes = array->element->bytes;
    uint64_t end = min_u64(listing->end - offset, data_type_extent(array));
    uint64_t index = listing->start > offset ? (listing->start - offset) / element_bytes : 0;
    bool varies = listing->index_stride &&
                  (array->bytes <= element_bytes || listing->index_stride % array->bytes != 0);
    size_t path_size = listing->path.size;

    /* Elements may be all padding, so they count towards the limit whether or not they list. */
    for (size_t i = 0; index * element_bytes < end && i < FIELD_LIMIT; i++, index++) {
        if (varies) {
            buffer_append_text(&listing->path, "[]");
        } else {
            buffer_printf(&listing->path, "[%" PRIu64 "]", index);
        }
        list_type(listing, array->element, offset + index * element_bytes, origin);
        buffer_truncate(&listing->path, path_size);
    }
}

static void list_members(struct field_listing *listing, const struct data_type *record,
                         uint64_t offset, struct origin origin)
{
    size_t path_size = listing->path.size;
    const struct data_type *parent = record->unnamed && origin.parent ? origin.parent : record;

    for (size_t i = 0; i < record->member_count; i++) {
        const struct type_member *member = &record->members[i];
        uint64_t start = offset + member->offset;
        bool only_wraps = !member->name && member->type->kind == TYPE_ARRAY;

        if (!member->bytes || start >= listing->end || start + member->bytes <= listing->start) {
            continue;
        }
        if (member->name) {
            buffer_printf(&listing->path, "%s%s", path_size ? "." : "", member->name);
        }
        list_type(listing, member->type, start,
                  only_wraps ? origin : (struct origin){member, parent});
        buffer_truncate(&listing->path, path_size);
    }
}

/* Text or padding. An array of bytes or flags may well be one for each thread, and is not. */
static bool is_character_run(const struct data_type *type)
{
    return type->kind == TYPE_ARRAY && !type->flexible && !strcmp(type->element->name, "char");
}

static void list_type(struct field_listing *listing, const struct data_type *type, uint64_t offset,
                      struct origin origin)
{
    if (listing->failed || listing->listed >= FIELD_LIMIT) {
        return;
    }
    if (type->kind == TYPE_ARRAY && !(listing->for_picture && is_character_run(type))) {
        list_elements(listing, type, offset, origin);
    } else if (type->kind == TYPE_RECORD && (!type->opaque || listing->opens_opaque)) {
        list_members(listing, type, offset, origin);
    } else {
        add_leaf(listing, type, offset, origin);
    }
}

static int compare_fields(const struct type_field *a, const struct type_field *b)
{
    return a->offset != b->offset ? compare_u64(a->offset, b->offset)
                                  : compare_u64(a->bit_offset, b->bit_offset);
}

/* Only unions disturb the order, and their members must stay as they were declared. */
static void sort_stably(struct type_field *fields, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct type_field moved = fields[i];
        size_t j = i;

        for (; j > 0 && compare_fields(&fields[j - 1], &moved) > 0; j--) {
            fields[j] = fields[j - 1];
        }
        fields[j] = moved;
    }
}

static bool list_fields(struct field_listing *listing, const struct data_type *type,
                        struct error *error)
{
    size_t first = listing->fields->count;

    listing->end = min_u64(listing->end, data_type_extent(type));
    if (listing->start < listing->end) {
        list_type(listing, type, 0, (struct origin){0});
    }
    listing->failed |= listing->path.failed;
    buffer_release(&listing->path);
    if (listing->failed) {
        listing->fields->count = first;
        return failure_memory(error);
    }
    if (listing->listed) {
        sort_stably(listing->fields->items + first, listing->listed);
    }
    return true;
}

bool types_fields_in(const struct data_type *type, uint64_t start, uint64_t end,
                     struct arena *arena, field_list *fields, struct error *error)
{
    struct field_listing listing = {
        .start = start, .end = end, .for_picture = true, .arena = arena, .fields = fields};

    (void)image_lock_dwarf(type->owner->image);
    bool done = list_fields(&listing, type, error);
    image_unlock_dwarf(type->owner->image);
    return done;
}

static bool fits_exactly(const struct type_field *field, uint64_t offset, uint64_t bytes)
{
    return field->offset == offset && field->bytes == bytes && !field->bits;
}

/* The members of a union that have just the bytes accessed come first. Returns their number. */
static size_t put_exact_fits_first(field_list *fields, uint64_t offset, uint64_t bytes)
{
    size_t placed = 0;

    for (size_t i = 0; i < fields->count; i++) {
        struct type_field field = fields->items[i];

        if (fits_exactly(&field, offset, bytes)) {
            memmove(&fields->items[placed + 1], &fields->items[placed],
                    (i - placed) * sizeof(field));
            fields->items[placed++] = field;
        }
    }
    return placed;
}

/* The length of the path without its last index, or 0 if it does not end in one. */
static size_t array_path_length(const char *path)
{
    const char *bracket = strrchr(path, '[');

    return bracket && path[strlen(path) - 1] == ']' ? (size_t)(bracket - path) + 1 : 0;
}

/* A wide access to an array is named after the first element that it touches. */
static bool repeats_earlier(const field_list *fields, size_t index)
{
    const char *path = fields->items[index].path;
    size_t length = array_path_length(path);

    for (size_t i = 0; i < index; i++) {
        const char *earlier = fields->items[i].path;

        if (!strcmp(earlier, path) ||
            (length && array_path_length(earlier) == length && !strncmp(earlier, path, length))) {
            return true;
        }
    }
    return false;
}

static void join_paths(const field_list *fields, struct buffer *name)
{
    uint64_t covered_until = 0;
    size_t named = 0;

    for (size_t i = 0; i < fields->count && named <= NAMED_FIELD_LIMIT; i++) {
        const struct type_field *field = &fields->items[i];

        if (repeats_earlier(fields, i)) {
            continue;
        }
        if (named) {
            buffer_append_text(name, field->offset < covered_until ? " | " : " + ");
        }
        buffer_append_text(name, named++ < NAMED_FIELD_LIMIT ? field->path : "...");
        covered_until = max_u64(covered_until, field->offset + field->bytes);
    }
}

static bool name_access(const struct typed_place *place, uint32_t width_bytes, bool opens_opaque,
                        struct arena *arena, const char **name, struct error *error)
{
    struct arena scratch CLEANUP(arena_release) = {0};
    struct buffer joined CLEANUP(buffer_release) = {0};
    AUTO_ARRAY field_list fields = {0};
    struct field_listing listing = {
        .start = place->offset,
        .end = add_saturating(place->offset, width_bytes ? width_bytes : 1),
        .index_stride = place->unknown_element ? max_u64(place->index_stride, 1) : 0,
        .opens_opaque = opens_opaque,
        .arena = &scratch,
        .fields = &fields,
    };

    if (place->type && !list_fields(&listing, place->type, error)) {
        return false;
    }
    size_t exact_fits = put_exact_fits_first(&fields, place->offset, width_bytes);
    /* The other members of such a union only give it its size and alignment. */
    if (opens_opaque && exact_fits) {
        fields.count = exact_fits;
    }
    join_paths(&fields, &joined);
    *name = joined.failed ? NULL : arena_strdup(arena, buffer_text(&joined));
    return *name || failure_memory(error);
}

bool types_name_access(const struct typed_place *place, uint32_t width_bytes, struct arena *arena,
                       const char **name, struct error *error)
{
    return name_access(place, width_bytes, false, arena, name, error);
}

bool types_name_member(const struct typed_place *place, uint32_t width_bytes, struct arena *arena,
                       const char **name, struct error *error)
{
    return name_access(place, width_bytes, place->type && place->type->opaque, arena, name, error);
}
