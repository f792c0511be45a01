#include "collector/symbols/build_place.h"

#include <string.h>

#include "collector/symbols/image_parts.h"

/* No kernel's data reaches further from its start. */
#define KERNEL_REACH_BYTES (UINT64_C(256) << 20)

uint64_t build_place_parts_of(const struct image *image)
{
    if (!image) {
        return 0;
    }
    if (image->borrows_symbols) {
        return BINARY_CODE | BINARY_SYMBOLS;
    }
    return (image->files.runtime ? BINARY_CODE : 0U) |
           (image->files.symbols ? BINARY_SYMBOLS : 0U) | (image->files.dwarf ? BINARY_DWARF : 0U);
}

static struct build_place in_kernel_map(const struct mapping *kernel, uint64_t address)
{
    const char *anchor = kernel && kernel->file_offset ? kernel->object->reference_symbol : NULL;

    if (anchor && strcmp(anchor, "_text") == 0) {
        return (struct build_place){ADDRESS_FROM_TEXT, address - kernel->file_offset};
    }
    if (anchor && strcmp(anchor, "_stext") == 0) {
        return (struct build_place){ADDRESS_FROM_STEXT, address - kernel->file_offset};
    }
    return (struct build_place){0};
}

static struct build_place in_kernel_image(const struct image *image, uint64_t address)
{
    if (image->anchors.text) {
        return (struct build_place){ADDRESS_FROM_TEXT, address - image->anchors.text};
    }
    if (image->anchors.stext) {
        return (struct build_place){ADDRESS_FROM_STEXT, address - image->anchors.stext};
    }
    return (struct build_place){0};
}

struct build_place build_place_of(const struct machine *machine, const struct location *location)
{
    if (location->object && location->object->kind == OBJECT_KERNEL) {
        return location->image ? in_kernel_image(location->image, location->address)
                               : in_kernel_map(machine_kernel_mapping(machine), location->address);
    }
    if (location->object && location->object->kind == OBJECT_FILE) {
        return (struct build_place){location->image ? ADDRESS_IN_IMAGE : ADDRESS_IN_FILE,
                                    location->address};
    }
    return (struct build_place){0};
}

/* .bss goes on in an anonymous map, right behind the file's last one. */
static bool may_hold_data_of(const struct machine *machine, space_id space, uint64_t time_ns,
                             const struct mapping *mapping, const struct mapped_object *binary)
{
    if (mapping->object->kind == OBJECT_ANONYMOUS && mapping->start > 0) {
        mapping = machine_mapping_at(machine, space, mapping->start - 1, time_ns);
    }
    return mapping && mapping->object == binary;
}

const struct mapped_object *build_place_guess_data(const struct machine *machine, space_id space,
                                                   uint64_t time_ns, const struct mapping *mapping,
                                                   uint64_t address, struct build_place *place)
{
    if (space == KERNEL_SPACE) {
        const struct mapping *kernel = machine_kernel_mapping(machine);

        *place = in_kernel_map(kernel, address);
        return place->base && place->address < KERNEL_REACH_BYTES ? kernel->object : NULL;
    }
    const struct mapping *text = machine_text_below(machine, space, address, time_ns);
    if (!text || !mapping || mapping->shared ||
        !may_hold_data_of(machine, space, time_ns, mapping, text->object)) {
        return NULL;
    }
    *place = (struct build_place){ADDRESS_FROM_CODE, address - text->start + text->file_offset};
    return text->object;
}

/* Which map of code was counted from is not known, so they must all agree. */
static bool find_from_code(const struct image *image, uint64_t offset, uint64_t *address)
{
    bool is_found = false;

    for (size_t i = 0; i < image->segments.count; i++) {
        const struct segment *segment = &image->segments.items[i];
        uint64_t candidate = offset - segment->file_offset + segment->address;

        if (!segment->executable) {
            continue;
        }
        if (is_found && candidate != *address) {
            return false;
        }
        *address = candidate;
        is_found = true;
    }
    return is_found;
}

static bool find_in_file(const struct image *image, uint64_t offset, bool is_code,
                         uint64_t *address)
{
    const struct segment *segment = image_segment_of_offset(image, offset, is_code);

    if (segment) {
        *address = offset - segment->file_offset + segment->address;
    }
    return segment != NULL;
}

bool build_place_find(const struct image *image, struct build_place place, bool is_code,
                      uint64_t *address)
{
    switch (place.base) {
    case ADDRESS_IN_IMAGE:
        *address = place.address;
        return true;
    case ADDRESS_IN_FILE:
        return find_in_file(image, place.address, is_code, address);
    case ADDRESS_FROM_CODE:
        return find_from_code(image, place.address, address);
    case ADDRESS_FROM_TEXT:
        *address = image->anchors.text + place.address;
        return image->anchors.text != 0;
    case ADDRESS_FROM_STEXT:
        *address = image->anchors.stext + place.address;
        return image->anchors.stext != 0;
    default:
        return false;
    }
}
