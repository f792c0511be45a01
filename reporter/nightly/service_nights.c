#include "reporter/nightly/service_nights.h"

#include "common/profile/fleet.h"
#include "common/profile/service_selection.h"
#include "common/profile/services.h"
#include "common/util/text.h"
#include "reporter/nightly/service_index.h"

struct splitter {
    const struct night *fleet;
    const struct publish_options *options;
    const char *folder;
    size_t shared_gap_count; /* the first of the fleet's, which are about the sources */
    struct service_index index;
    struct gaps *matches;
};

static void splitter_release(struct splitter *splitter)
{
    service_index_release(&splitter->index);
}

static bool read_service(const struct night *fleet, const char *name, struct profile **profile,
                         struct error *error)
{
    CLEANUP(buffer_release) struct buffer glob = {0};

    services_append_exact_glob(&glob, name);

    const char *text = buffer_text(&glob);
    const struct profile_scope scope = {fleet->profile->has, .services = {&text, 1, 1}};
    return buffer_check(&glob, error) &&
           (fleet->file ? profile_file_read(fleet->file, &scope, profile, error)
                        : scope_copy(&scope, fleet->profile, profile, error)) &&
           profile_finish(*profile, error) && service_selection_restate(*profile, error);
}

static bool note_outcome(struct splitter *splitter, const char *name, const struct night *night,
                         struct error *error)
{
    struct gate_matches matches = gate_match_changes(night->gate, &night->changes);
    const string_list *gaps = &night->gaps->lines;

    /* That its gate saw too little is for its own page: most hosts run some idle services. */
    for (size_t i = splitter->shared_gap_count + night->gate_gap_count; i < gaps->count; i++) {
        if (!gaps_add(splitter->fleet->gaps, error, "service %s: %s", name, gaps->items[i])) {
            return false;
        }
    }
    return service_index_add(&splitter->index, name, night, error) &&
           (matches.count == 0 ||
            gaps_add(splitter->matches, error,
                     "--fail-on matched %zu finding%s of %s, led by %s (%s, id %s)", matches.count,
                     text_plural(matches.count), name, matches.first->object, matches.why,
                     matches.first->id.text));
}

static bool publish_service(struct splitter *splitter, const char *name, struct error *error)
{
    const struct night *fleet = splitter->fleet;
    AUTO_PROFILE struct profile *profile = NULL;
    CLEANUP(gaps_release) struct gaps gaps = {0};
    CLEANUP(buffer_release) struct buffer folder = {0};
    CLEANUP(publish_outcome_release) struct publish_outcome outcome = {0};
    CLEANUP(night_release)
    struct night night = {fleet->day, .gate = fleet->gate, .gaps = &gaps,
                          .diff_options = fleet->diff_options, .service = name};

    for (size_t i = 0; i < splitter->shared_gap_count; i++) {
        if (!gaps_add(&gaps, error, "%s", fleet->gaps->lines.items[i])) {
            return false;
        }
    }
    buffer_printf(&folder, "%s/", splitter->folder);
    service_index_append_folder(&folder, name);
    if (!buffer_check(&folder, error) || !read_service(fleet, name, &profile, error)) {
        return false;
    }
    const struct publish_options options = {
        .folder = buffer_text(&folder),
        .kept_nights = splitter->options->kept_nights,
        .overwrite = splitter->options->overwrite,
    };
    night.profile = profile;
    return publish_night(&night, &options, &outcome, error) &&
           note_outcome(splitter, name, &night, error);
}

/* One team's trouble is no reason to lose the others' nights. */
static bool try_service(struct splitter *splitter, const char *name, struct error *error)
{
    struct error cause;

    if (publish_service(splitter, name, &cause)) {
        return true;
    }
    return cause.kind == ERROR_NO_MEMORY
               ? failure_memory(error)
               : gaps_add(splitter->fleet->gaps, error, "service %s has no night: %s", name,
                          cause.message);
}

bool service_nights_publish(const struct night *fleet, const struct publish_options *options,
                            struct archive *archive, struct gaps *matches, struct error *error)
{
    AUTO_SERVICE_LIST struct service_list list = {0};
    CLEANUP(splitter_release)
    struct splitter splitter = {
        .fleet = fleet,
        .options = options,
        .folder = archive_path(archive, ARCHIVE_SERVICES_FOLDER, NULL),
        .shared_gap_count = fleet->source_gap_count,
        .matches = matches,
    };
    const string_list *days = &archive->days;
    bool is_latest = days->count == 0 || strcmp(days->items[days->count - 1], fleet->day) <= 0;

    if (!splitter.folder || !service_list_add_profile(&list, fleet->profile)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < list.services.count; i++) {
        const char *name = list.services.items[i].name;

        if (!services_key_is_joint(name) && !try_service(&splitter, name, error)) {
            return false;
        }
    }
    return service_index_write(&splitter.index, splitter.folder, fleet->day, is_latest, error);
}
