#include "collector/late_names/binary_rows.h"

#include <string.h>

#include "collector/late_names/renaming.h"
#include "collector/symbols/elf_search.h"

struct found_build {
    string_id build_id;
    string_id name;
    /* Values */
    uint64_t parts;
    bool gains_symbols;
    bool gains_dwarf;
    bool is_in_old_recording;
    bool was_not_found;
};

bool binary_rows_may_gain(const struct profile *profile, const struct binary_row *binary)
{
    const char *name = profile_text(profile, binary->name);

    /* Modules and the vDSO have names in brackets. */
    return binary->build_id && !binary->has_dwarf && (*name != '[' || renaming_is_kernel(name));
}

static struct found_build *find_build(struct debug_files *files, const struct profile *profile,
                                      const struct binary_row *binary, struct row_set *builds,
                                      struct error *error)
{
    const char *name = profile_text(profile, binary->name);
    size_t known = builds->count;
    struct found_build *build =
        row_set_upsert(builds, (uint64_t[]){binary->build_id, binary->name});

    if (!build) {
        (void)failure_memory(error);
        return NULL;
    }
    if (builds->count == known) {
        return build;
    }
    struct mapped_object object = debug_files_object(
        renaming_is_kernel(name) ? OBJECT_KERNEL : OBJECT_FILE, name,
        profile_text(profile, binary->path), profile_text(profile, binary->build_id));
    return debug_files_parts_of(files, profile, &object, &build->parts, error) ? build : NULL;
}

/*
 * Samples are not kept by binary and address, so a symbol table is taken to cover them all. Diffs
 * take `has_dwarf` to mean that types would have been seen, which needs the code and the places.
 */
static void update_binary(const struct profile *profile, struct binary_row *binary,
                          struct found_build *build)
{
    const uint64_t typed = BINARY_CODE | BINARY_DWARF;
    const struct recording_row *recording =
        profile_row(profile, TABLE_RECORDINGS, binary->recording);
    bool is_old = recording->older_format != 0;

    build->was_not_found |= binary->problem && strcmp(profile_text(profile, binary->problem),
                                                      SYMBOL_PROBLEM_STRIPPED) != 0;
    if (build->parts & BINARY_SYMBOLS && (binary->problem || binary->unsymbolized)) {
        binary->problem = 0;
        binary->unsymbolized = 0;
        build->gains_symbols = true;
    }
    build->gains_dwarf |= (build->parts & BINARY_DWARF) != 0;
    build->is_in_old_recording |= is_old;
    binary->has_dwarf = (build->parts & typed) == typed && !is_old;
}

static bool warn(const struct profile *profile, const struct found_build *build,
                 uint64_t wanted_tables, struct gaps *warnings, struct error *error)
{
    const uint64_t lines = TABLE_BIT(TABLE_MEMBERS) | TABLE_BIT(TABLE_DOUBLE_MEMBERS);
    const uint64_t pairs = TABLE_BIT(TABLE_PAIRS) | TABLE_BIT(TABLE_DOUBLE_PAIRS);
    const char *name = profile_text(profile, build->name);
    bool has_own_types =
        build->gains_dwarf && wanted_tables & lines && !library_has(LIBRARY_BINARY, name);

    if (has_own_types && build->is_in_old_recording &&
        !gaps_add(warnings, error,
                  "warning: an older hitmap collected or merged some recordings of %s, so their "
                  "heap memory gets no types",
                  name)) {
        return false;
    }
    if (has_own_types && !(build->parts & BINARY_CODE) &&
        !gaps_add(warnings, error,
                  "warning: only the debug file of %s, build-id %s, was found; the types of heap "
                  "memory need the binary too",
                  name, profile_text(profile, build->build_id))) {
        return false;
    }
    if (build->gains_symbols && build->was_not_found && wanted_tables & lines &&
        !gaps_add(warnings, error,
                  "warning: %s was not found when it was collected, so its samples were judged "
                  "without its code; collect where the binary is for surer verdicts",
                  name)) {
        return false;
    }
    return !build->gains_symbols || !(wanted_tables & pairs) ||
           gaps_add(warnings, error,
                    "warning: c2c --functions leaves out the functions that had no symbols when "
                    "they were collected");
}

bool binary_rows_update(struct debug_files *files, struct profile *profile, uint64_t wanted_tables,
                        struct gaps *warnings, bool *has_changes, struct error *error)
{
    CLEANUP(row_set_release) struct row_set builds = ROW_SET_OF(struct found_build, parts);
    struct row_set *by_service = &profile->tables[TABLE_SERVICE_BINARIES];

    *has_changes = false;
    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        struct binary_row *binary = row_set_at(&profile->tables[TABLE_BINARIES], i);
        const struct binary_row before = *binary;

        if (!binary_rows_may_gain(profile, binary)) {
            continue;
        }
        struct found_build *build = find_build(files, profile, binary, &builds, error);
        if (!build) {
            return false;
        }
        update_binary(profile, binary, build);
        *has_changes |= memcmp(&before, binary, sizeof(before)) != 0;
    }
    for (size_t i = 0; i < by_service->count; i++) {
        struct service_binary_row *row = row_set_at(by_service, i);
        const struct binary_row *binary = profile_row(profile, TABLE_BINARIES, row->binary);

        row->unsymbolized = min_u64(row->unsymbolized, binary->unsymbolized);
    }
    for (size_t i = 0; i < builds.count; i++) {
        if (!warn(profile, row_set_at(&builds, i), wanted_tables, warnings, error)) {
            return false;
        }
    }
    gaps_sort(warnings);
    return true;
}
