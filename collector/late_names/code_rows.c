/* Gives functions and sites their names and source lines. */
#include <string.h>

#include "collector/collect/code.h"
#include "collector/late_names/renaming.h"

static const struct function_row *function_of(const struct renaming *renaming, row_id id)
{
    return profile_row(renaming->profile, TABLE_FUNCTIONS, id);
}

static bool is_in_file(const struct profile *profile, const struct function_row *function)
{
    return function->mode == PERF_RECORD_MISC_USER && *profile_text(profile, function->path) == '/';
}

static bool is_in_kernel(const struct profile *profile, const struct function_row *function)
{
    return function->mode == PERF_RECORD_MISC_KERNEL &&
           (function->kernel_offset || renaming_is_kernel(profile_text(profile, function->object)));
}

const char *renaming_build_of_function(const struct renaming *renaming, row_id id)
{
    const struct profile *profile = renaming->profile;
    const struct function_row *function = function_of(renaming, id);

    if (function->name || !(function->kernel_offset || is_in_file(profile, function))) {
        return NULL;
    }
    return function->build_id
               ? profile_text(profile, function->build_id)
               : renaming_old_build_at(renaming, profile_text(profile, function->path));
}

const char *renaming_build_of_site(const struct renaming *renaming, row_id id)
{
    const struct profile *profile = renaming->profile;
    const struct site_row *site = profile_row(profile, TABLE_SITES, id);
    const struct function_row *function = function_of(renaming, site->function);
    bool has_place = is_in_file(profile, function) || (is_in_kernel(profile, function) &&
                                                       (function->name || function->kernel_offset));

    return has_place && site->build_id && !(function->name && site->source)
               ? profile_text(profile, site->build_id)
               : NULL;
}

static struct build_place place_of_unresolved(const struct function_row *function)
{
    return function->kernel_offset
               ? (struct build_place){ADDRESS_FROM_TEXT, function->kernel_offset - 1}
               : (struct build_place){ADDRESS_IN_FILE, function->address};
}

static bool locate(const struct renaming *renaming, const struct function_row *function,
                   const char *build_id, struct build_place place, struct location *location,
                   struct error *error)
{
    const struct profile *profile = renaming->profile;
    struct mapped_object object = debug_files_object(
        is_in_kernel(profile, function) ? OBJECT_KERNEL : OBJECT_FILE,
        profile_text(profile, function->object), profile_text(profile, function->path), build_id);
    struct image *image = NULL;

    *location = (struct location){0};
    if (!open_files_find(renaming->files, renaming->binaries, &object, &image, error)) {
        return false;
    }
    if (image && build_place_find(image, place, true, &location->address)) {
        location->image = image;
        location->symbol = image_symbol_at(image, location->address);
    }
    return true;
}

bool renaming_locate_site(const struct renaming *renaming, row_id id, struct location *location,
                          struct error *error)
{
    const struct site_row *site = profile_row(renaming->profile, TABLE_SITES, id);
    const struct function_row *function = function_of(renaming, site->function);
    const char *build_id = renaming_build_of_site(renaming, id);
    struct build_place place = function->name
                                   ? (struct build_place){ADDRESS_IN_IMAGE, site->address}
                                   : place_of_unresolved(function);

    if (!locate(renaming, function, build_id ? build_id : "", place, location, error)) {
        return false;
    }
    /* An address from kallsyms is the vmlinux's only if the kernel was linked at the usual place.
     */
    if (function->name && location->image && image_is_kernel(location->image) &&
        !(location->symbol && location->address - location->symbol->start == site->symbol_offset &&
          strcmp(code_symbol_name(location), profile_text(renaming->profile, function->name)) ==
              0)) {
        *location = (struct location){0};
    }
    return true;
}

static bool add_function(struct renaming *renaming, row_id old, const struct location *location,
                         row_id *id, struct error *error)
{
    struct row_set *functions = &renaming->profile->tables[TABLE_FUNCTIONS];
    struct function_row function = *function_of(renaming, old);

    if (!code_name_function(renaming->profile, location, &function, error)) {
        return false;
    }
    struct function_row *added = row_set_append(functions, 1);
    if (!added) {
        return failure_memory(error);
    }
    *added = function;
    *id = functions->count;
    renaming->has_changes = true;
    return true;
}

bool renaming_name_function(struct renaming *renaming, row_id id, struct error *error)
{
    const struct function_row *function = function_of(renaming, id);
    struct named_function *named = &renaming->functions[id];
    struct location location;

    if (!locate(renaming, function, renaming_build_of_function(renaming, id),
                place_of_unresolved(function), &location, error)) {
        return false;
    }
    if (!location.symbol) {
        return true;
    }
    named->symbol_offset = location.address - location.symbol->start;
    return add_function(renaming, id, &location, &named->function, error) &&
           (!(renaming->profile->has.dimensions & DIMENSION_SRCLINE) ||
            code_add_source(renaming->profile, &location, &named->source, error));
}

bool renaming_name_site(struct renaming *renaming, row_id id, struct error *error)
{
    struct site_row *site = row_set_at(&renaming->profile->tables[TABLE_SITES], id - 1);
    string_id old_source = site->source;
    struct location location;

    if (!renaming_locate_site(renaming, id, &location, error)) {
        return false;
    }
    if (!location.symbol) {
        return true;
    }
    if (!function_of(renaming, site->function)->name ||
        build_place_parts_of(location.image) & BINARY_SYMBOLS) {
        site->address = location.address;
        site->symbol_offset = location.address - location.symbol->start;
        if (!add_function(renaming, site->function, &location, &site->function, error)) {
            return false;
        }
    }
    bool added = code_add_source(renaming->profile, &location, &site->source, error);
    renaming->has_changes |= site->source != old_source;
    return added;
}

void renaming_finish_functions(struct renaming *renaming)
{
    struct profile *profile = renaming->profile;

    for (size_t i = 0; i < profile_count(profile, TABLE_HISTS); i++) {
        struct hist_row *hist = row_set_at(&profile->tables[TABLE_HISTS], i);
        const struct named_function *named = &renaming->functions[hist->function];

        if (named->function) {
            hist->function = named->function;
            hist->source = named->source ? named->source : hist->source;
            hist->code_symbol_offset =
                profile->has.dimensions & DIMENSION_CODE_ADDRESS ? named->symbol_offset : 0;
        }
    }
    /* The binaries are those with samples, so they do not say which build a mere caller was in. */
    for (size_t i = 0; i < profile_count(profile, TABLE_FRAMES); i++) {
        struct frame_row *frame = row_set_at(&profile->tables[TABLE_FRAMES], i);
        row_id named = renaming->functions[frame->function].function;

        if (named && function_of(renaming, frame->function)->build_id) {
            frame->function = named;
        }
    }
}
