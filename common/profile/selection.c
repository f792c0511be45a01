#include "common/profile/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "common/profile/label.h"

/* The labels of one recording: either as K=V strings, or as rows of a profile. */
struct label_set {
    const char *const *texts;
    const struct profile *profile;
    const struct label_row *rows;
    size_t count;
};

bool selection_validate(const struct selection *selection, struct error *error)
{
    if (!labels_validate(&selection->labels, "--label", error)) {
        return false;
    }
    if (selection->until_ns && selection->since_ns >= selection->until_ns) {
        return failure_usage(error, "--since must be earlier than --until");
    }
    return true;
}

bool selection_is_everything(const struct selection *selection)
{
    return !selection->since_ns && !selection->until_ns && !selection->hosts.count &&
           !selection->labels.count;
}

bool selection_takes_time(const struct selection *selection, uint64_t start_ns)
{
    if (start_ns == 0) {
        return !selection->since_ns && !selection->until_ns;
    }
    return start_ns >= selection->since_ns &&
           (!selection->until_ns || start_ns < selection->until_ns);
}

bool selection_takes_host(const struct selection *selection, const char *host)
{
    for (size_t i = 0; i < selection->hosts.count; i++) {
        if (fnmatch(selection->hosts.items[i], host, 0) == 0) {
            return true;
        }
    }
    return selection->hosts.count == 0;
}

static bool has_label(const struct label_set *set, const char *wanted)
{
    size_t name_length = label_name_length(wanted);

    for (size_t i = 0; set->texts && i < set->count; i++) {
        if (strcmp(set->texts[i], wanted) == 0) {
            return true;
        }
    }
    for (size_t i = 0; set->rows && wanted[name_length] && i < set->count; i++) {
        const char *name = profile_text(set->profile, set->rows[i].name);
        const char *value = profile_text(set->profile, set->rows[i].value);

        if (strlen(name) == name_length && strncmp(name, wanted, name_length) == 0 &&
            strcmp(value, wanted + name_length + 1) == 0) {
            return true;
        }
    }
    return false;
}

static bool takes_label_set(const struct selection *selection, const struct label_set *set)
{
    const string_list *wanted = &selection->labels;

    for (size_t i = 0; i < wanted->count; i++) {
        bool matched = false;

        for (size_t j = 0; j < wanted->count && !matched; j++) {
            matched = labels_have_same_name(wanted->items[i], wanted->items[j]) &&
                      has_label(set, wanted->items[j]);
        }
        if (!matched) {
            return false;
        }
    }
    return true;
}

bool selection_takes_labels(const struct selection *selection, const char *const *labels,
                            size_t label_count)
{
    return takes_label_set(selection, &(struct label_set){.texts = labels, .count = label_count});
}

bool selection_takes(const struct selection *selection, const struct profile *profile,
                     row_id recording)
{
    const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, recording);
    struct label_set labels = {.profile = profile};

    labels.rows = profile_rows_of(profile, TABLE_LABELS, recording, &labels.count);
    return selection_takes_time(selection, row->start_ns) &&
           selection_takes_host(selection, profile_text(profile, row->host)) &&
           takes_label_set(selection, &labels);
}
