#include "collector/symbols/recording_folder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct recording_folder_path recording_folder_of(const char *recording_path)
{
    struct recording_folder_path path;

    (void)snprintf(path.text, sizeof(path.text), "%s.files", recording_path);
    return path;
}

struct recording_folder_path recording_folder_entry(const struct recording_info *info,
                                                    const struct mapped_object *binary,
                                                    const char *suffix)
{
    struct recording_folder_path path = recording_folder_of(info->name);
    char *end = path.text + strlen(path.text);
    size_t room = sizeof(path.text) - strlen(path.text);

    if (binary->build_id.size > 0) {
        (void)snprintf(end, room, "/%s%s", build_id_format(&binary->build_id).text, suffix);
    } else {
        (void)snprintf(end, room, "/%016" PRIx64 "-%" PRIx64 "-%" PRIx64 "%s", info->id_low,
                       binary->device, binary->inode, suffix);
    }
    return path;
}
