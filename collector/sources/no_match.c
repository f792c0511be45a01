#include "collector/sources/no_match.h"

#include "common/profile/services.h"
#include "common/util/near_names.h"

/* Of the recordings that the parts of the selection before it take. */
struct existing {
    string_list hosts;
    string_list labels;
    string_list services;
    size_t by_host; /* how many recordings pass each */
    size_t by_label;
    struct arena text;
};

static void existing_release(struct existing *existing)
{
    free(existing->hosts.items);
    free(existing->labels.items);
    free(existing->services.items);
    arena_release(&existing->text);
}

static bool add_labels(const struct profile *profile, row_id id, struct existing *existing)
{
    size_t count;
    const struct label_row *labels = profile_rows_of(profile, TABLE_LABELS, id, &count);

    for (size_t i = 0; i < count; i++) {
        const char *label =
            arena_printf(&existing->text, "%s=%s", profile_text(profile, labels[i].name),
                         profile_text(profile, labels[i].value));

        if (!label || !ARRAY_PUSH(&existing->labels, label)) {
            return false;
        }
    }
    return true;
}

static bool add_services(const struct profile *profile, row_id id, struct existing *existing)
{
    size_t count;
    const struct service_row *services = profile_rows_of(profile, TABLE_SERVICES, id, &count);

    for (size_t i = 0; i < count; i++) {
        const char *name = profile_text(profile, services[i].name);

        if (!services_key_is_joint(name) && !ARRAY_PUSH(&existing->services, name)) {
            return false;
        }
    }
    return true;
}

static bool add_recording(const struct selection *selection, const struct profile *profile,
                          row_id id, struct existing *existing)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
    const struct selection by_label = {.labels = selection->labels};
    const char *host = profile_text(profile, recording->host);

    if (!selection_takes_host(selection, host)) {
        return ARRAY_PUSH(&existing->hosts, host);
    }
    existing->by_host++;
    if (!selection_takes(&by_label, profile, id)) {
        return add_labels(profile, id, existing);
    }
    existing->by_label++;
    return add_services(profile, id, existing);
}

bool no_match_explain(const struct selection *selection, const struct profile *recordings,
                      struct error *error)
{
    CLEANUP(existing_release) struct existing existing = {0};
    size_t count = profile_count(recordings, TABLE_RECORDINGS);

    for (row_id id = 1; id <= count; id++) {
        if (!add_recording(selection, recordings, id, &existing)) {
            return failure_memory(error);
        }
    }
    if (existing.by_host == 0) {
        (void)near_names_fail("--host", &selection->hosts, "host", &existing.hosts, error);
    } else if (existing.by_label == 0) {
        (void)near_names_fail("--label", &selection->labels, "recording", &existing.labels, error);
    } else if (selection->services.count) {
        (void)near_names_fail("--service", &selection->services, "service", &existing.services,
                              error);
    } else {
        return failure(error, "the selection takes none of the %zu recordings", count);
    }
    return failure_within(error, "the selection takes none of the %zu recordings", count);
}
