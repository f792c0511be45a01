#include "collector/types/description.h"

#include <string.h>

#include "collector/types/layout.h"
#include "collector/types/tracer.h"
#include "common/profile/layout_rows.h"

static uint64_t declared_rank(const struct data_type *record, size_t index)
{
    uintptr_t own = (uintptr_t)record->members[index].die.addr;
    uint64_t rank = 1;

    for (size_t i = 0; i < record->member_count; i++) {
        uintptr_t other = (uintptr_t)record->members[i].die.addr;

        rank += other < own || (other == own && i < index);
    }
    return rank;
}

static struct described_field describe_member(const struct data_type *record, size_t index,
                                              const char *file)
{
    const struct type_member *member = &record->members[index];
    Dwarf_Die die = member->die;
    uint32_t line = 0;
    bool is_in_file = die.addr && !strcmp(die_declaration(&die, &line), file);

    return (struct described_field){
        .name = member->name,
        .type_name = member->type->name,
        .declared = declared_rank(record, index),
        .offset = member->offset,
        .bytes = member->bytes == UNBOUNDED ? member->type->bytes : member->bytes,
        .bits = member->bits,
        .alignment = layout_member_alignment(member),
        .line = is_in_file ? line : 0,
    };
}

static void describe_record(const struct data_type *record, struct type_description *description)
{
    /* A made-up record is declared where the pointer is that it is named after. */
    Dwarf_Die die = record->held ? record->members->die : record->die;

    if (die.addr) {
        description->file = die_declaration(&die, &description->line);
    }
    for (size_t i = 0; i < description->field_count; i++) {
        struct described_field *field = &description->fields[i];

        *field = describe_member(record, i, description->file);
        description->flags |= field->alignment > description->alignment ? TYPE_IS_PACKED : 0;
    }
}

bool description_of_record(const struct data_type *record, struct arena *arena,
                           struct type_description *description)
{
    size_t count = record->member_count <= TYPE_FIELD_LIMIT ? record->member_count : 0;
    bool has_dwarf = record->owner && record->owner->dwarf;

    *description = (struct type_description){
        .name = record->name,
        .file = "",
        .language = layout_language(record),
        .flags = (record->held ? TYPE_IS_MADE_UP : 0U) | (record->flexible ? TYPE_IS_FLEXIBLE : 0U),
        .bytes = record->bytes,
        .alignment = layout_alignment(record->held ? record->held : record),
        .fields = arena_alloc(arena, count + 1, sizeof(*description->fields)),
        .field_count = count,
    };
    if (!description->fields) {
        return false;
    }
    if (has_dwarf) {
        (void)image_lock_dwarf(record->owner->image);
    }
    describe_record(record, description);
    if (has_dwarf) {
        image_unlock_dwarf(record->owner->image);
    }
    return true;
}

bool description_of_variable(const struct data_type *type, uint64_t address, const char *name,
                             struct arena *arena, struct type_description *description)
{
    struct dwarf_index *info = type->owner;
    struct described_field *field = arena_alloc(arena, 1, sizeof(*field));
    Dwarf_Die die;

    if (!field) {
        return false;
    }
    *description = (struct type_description){
        .name = name,
        .file = "",
        .language = layout_language(type),
        .flags = TYPE_IS_VARIABLE,
        .bytes = type->bytes,
        .alignment = layout_alignment(type),
        .fields = field,
        .field_count = 1,
    };
    bool has_dwarf = image_lock_dwarf(info->image) != NULL;
    if (has_dwarf && place_of_static(info, address, &die).type && die.addr) {
        /* The symbol may be qualified or numbered, and the source has the plain name. */
        name = dwarf_diename(&die) ? dwarf_diename(&die) : name;
        description->file = die_declaration(&die, &description->line);
        description->alignment = max_u64(description->alignment, layout_declared_alignment(&die));
    }
    bool failed = info->failed;
    image_unlock_dwarf(info->image);

    *field = (struct described_field){
        .name = name,
        .type_name = type->name,
        .declared = 1,
        .bytes = type->bytes,
        .alignment = description->alignment,
        .line = description->line,
    };
    return !failed;
}
