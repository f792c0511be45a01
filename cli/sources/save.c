#include "cli/sources/save.h"

#include <fcntl.h>
#include <string.h>

#include "common/profile/codec.h"

bool sources_storing_request(const string_list *keep, struct source_request *request,
                             struct error *error)
{
    *request = (struct source_request){.needs.tables = ALL_TABLES, .for_storing = true};
    for (size_t i = 0; i < keep->count; i++) {
        uint64_t dimensions;

        if (!dimension_parse_list(keep->items[i], &dimensions, error)) {
            return failure_within(error, "--keep");
        }
        request->needs.dimensions |= dimensions;
    }
    return true;
}

static bool refuse_terminal(const char *path, struct error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    return descriptor < 0 || !isatty(descriptor) ||
           failure_usage(error, "a profile is not text: write it to a file or a pipe");
}

static bool save(const struct loaded_sources *loaded, const char *path, struct error *error)
{
    struct profile_file file;

    if (!loaded->parts) {
        return profile_save(loaded->profile, path, error);
    }
    return parts_complete(loaded->parts, loaded->profile, &file, error) &&
           profile_file_save(&file, path, error);
}

int sources_save(const struct source_options *options, struct source_request request,
                 struct profile_output output)
{
    CLEANUP(loaded_sources_release) struct loaded_sources loaded = {0};
    const char *destination = strcmp(output.path, "-") == 0 ? "/dev/stdout" : output.path;
    struct error error;

    request.output = output.path;
    if (!refuse_terminal(destination, &error) ||
        !sources_load(options, &request, &loaded, &error)) {
        return command_fail(&error);
    }
    uint64_t lacking = request.needs.dimensions & ~loaded.profile->has.dimensions;
    if (lacking) {
        error_set(&error, ERROR_FAILED, "cannot keep %s: a source was collected without --keep %s",
                  dimension_name(lacking), dimension_name(lacking));
        return command_fail(&error);
    }
    output.was_read = loaded.has_read_output;
    if (!overwrite_check_result(&output, loaded.profile, &options->paths, &error) ||
        !save(&loaded, destination, &error)) {
        return command_fail(&error);
    }
    return sources_exit_status(&loaded);
}
