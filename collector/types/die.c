/* Small questions about one debugging information entry. */
#include "collector/types/dwarf_index.h"

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;

    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target) != NULL;
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
    Dwarf_Attribute value;

    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), number) == 0;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Die described;

    if (!die_follow(die, DW_AT_type, type)) {
        return false;
    }
    if (die_follow(type, DW_AT_signature, &described)) {
        *type = described;
    }
    return true;
}

bool die_peel(Dwarf_Die *type, Dwarf_Die *bare)
{
    *bare = *type;
    for (size_t depth = 0; depth < NESTING_LIMIT; depth++) {
        switch (dwarf_tag(bare)) {
        case DW_TAG_typedef:
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
        case DW_TAG_atomic_type:
        case DW_TAG_immutable_type:
            if (!die_type(bare, bare)) {
                return false;
            }
            break;
        default:
            return true;
        }
    }
    return false;
}

bool die_is_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Not dwarf_decl_file, which refuses DWARF 5's file 0 and asserts on some split units. */
static const char *read_place(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute,
                              uint32_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    uint64_t index;
    uint64_t number;

    *line = 0;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0) {
        return "";
    }
    const char *file = dwarf_filesrc(files, index, NULL, NULL);
    if (file && die_number(die, line_attribute, &number)) {
        *line = (uint32_t)min_u64(number, UINT32_MAX);
    }
    return file ? file : "";
}

const char *die_declaration(Dwarf_Die *die, uint32_t *line)
{
    return read_place(die, DW_AT_decl_file, DW_AT_decl_line, line);
}

const char *die_call_place(Dwarf_Die *inlined, uint32_t *line)
{
    return read_place(inlined, DW_AT_call_file, DW_AT_call_line, line);
}
