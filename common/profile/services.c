#include "common/profile/services.h"

#include "common/profile/stable_name.h"
#include "common/util/text.h"

bool services_add_name(struct profile *profile, const char *name, string_id *id,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer printable = {0};

    text_append_printable(&printable, name);
    buffer_truncate(&printable, stable_name_length(buffer_text(&printable)));
    return buffer_check(&printable, error) &&
           profile_add_text(profile, printable.size ? buffer_text(&printable) : SERVICE_UNKNOWN, id,
                            error);
}

bool services_add_key(struct profile *profile, row_id recording, string_list *names, string_id *id,
                      struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};

    string_list_sort_unique(names);
    for (size_t i = 0; i < names->count; i++) {
        buffer_append_text(&key, i ? SERVICE_SEPARATOR : "");
        buffer_append_text(&key, names->items[i]);
    }
    return buffer_check(&key, error) && profile_add_text(profile, buffer_text(&key), id, error) &&
           profile_add_row(profile, TABLE_SERVICES,
                           &(struct service_row){.recording = recording, .name = *id}, NULL, error);
}
