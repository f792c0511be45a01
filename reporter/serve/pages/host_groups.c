#include "reporter/serve/pages/host_groups.h"

#include <string.h>

#include "common/util/text.h"
#include "reporter/serve/pages/address.h"

enum {
    SHORTEST_BUILD_ID = 6,
    BOUND_CHOICES = 3,
};

/* What a recording, or a host in some time, has. */
enum membership {
    IN_GROUP = 1 << 0,
    IN_OTHER = 1 << 1,
};

struct host_sorter {
    struct serve_page *page;
    const struct profile *profile;
    const struct coverage *coverage;
    uint8_t *recordings; /* the membership of each */
    uint8_t *hosts;      /* scratch */
};

static bool start_sorter(struct serve_page *page, const struct selection *selection,
                         struct host_sorter *sorter, struct error *error)
{
    struct serve_data *data;

    if (!serve_page_load(page, selection,
                         (struct serve_needs){.needs.tables = TABLE_BIT(TABLE_BINARIES)}, &data,
                         error) ||
        !serve_page_require_recordings(page, data, error)) {
        return false;
    }
    *sorter = (struct host_sorter){
        .page = page,
        .profile = data->profile,
        .coverage = &data->findings.coverage,
        .recordings =
            document_alloc(&page->document, profile_count(data->profile, TABLE_RECORDINGS), 1),
        .hosts = document_alloc(&page->document, data->findings.coverage.hosts.count, 1),
    };
    return (sorter->recordings && sorter->hosts) || failure_memory(error);
}

static uint8_t *host_of(const struct host_sorter *sorter, const struct recording_row *recording)
{
    return &sorter->hosts[sorter->coverage->host_by_name[recording->host] - 1];
}

/* Fills `hosts` for the selection's time, and counts the recordings of those that have just
 * `wanted`. */
static size_t sort_hosts(const struct host_sorter *sorter, const struct selection *time,
                         enum membership wanted)
{
    const struct recording_row *recordings = profile_rows(sorter->profile, TABLE_RECORDINGS);
    size_t count = profile_count(sorter->profile, TABLE_RECORDINGS);
    size_t taken = 0;

    memset(sorter->hosts, 0, sorter->coverage->hosts.count);
    for (size_t i = 0; i < count; i++) {
        if (selection_takes_time(time, recordings[i].start_ns)) {
            *host_of(sorter, &recordings[i]) |= sorter->recordings[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        taken += selection_takes_time(time, recordings[i].start_ns) &&
                 sorter->recordings[i] == wanted && *host_of(sorter, &recordings[i]) == wanted;
    }
    return taken;
}

/* Gives the selection the hosts that have just `wanted` in its time. False if there are none. */
static bool take_hosts(const struct host_sorter *sorter, struct selection *selection,
                       enum membership wanted)
{
    const struct coverage *coverage = sorter->coverage;
    string_list names = {.items = document_alloc(&sorter->page->document, coverage->hosts.count,
                                                 sizeof(*names.items))};

    if (sort_hosts(sorter, selection, wanted) == 0) {
        return false;
    }
    for (size_t i = 0; names.items && i < coverage->hosts.count; i++) {
        if (sorter->hosts[i] == wanted) {
            names.items[names.count++] =
                address_literal(sorter->page, coverage->hosts.items[i].name);
        }
    }
    selection->hosts = names;
    return true;
}

static bool mark_build(const struct host_sorter *sorter, const char *parameter, const char *start,
                       struct error *error)
{
    const struct profile *profile = sorter->profile;
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);
    size_t count = profile_count(profile, TABLE_BINARIES);
    const struct binary_row *own = NULL;

    for (size_t i = 0; i < count; i++) {
        if (!text_starts_with(profile_text(profile, binaries[i].build_id), start)) {
            continue;
        }
        if (own && own->build_id != binaries[i].build_id) {
            return failure_usage(error, "%s: '%.100s' starts several build-ids; give more of it",
                                 parameter, start);
        }
        own = &binaries[i];
    }
    if (!own) {
        return failure_usage(error, "%s: no recording of this selection has a build '%.100s'",
                             parameter, start);
    }
    uint64_t program = finding_id_program_key(profile_text(profile, own->name));
    for (size_t i = 0; i < count; i++) {
        if (binaries[i].recording &&
            finding_id_program_key(profile_text(profile, binaries[i].name)) == program) {
            sorter->recordings[binaries[i].recording - 1] |=
                binaries[i].build_id == own->build_id ? IN_GROUP : IN_OTHER;
        }
    }
    return true;
}

struct time_span {
    uint64_t first_ns; /* 0 if there is no dated recording */
    uint64_t last_ns;
};

/* Of the recordings that have `wanted`, on the hosts that have the build at some time. */
static struct time_span span_of(const struct host_sorter *sorter, enum membership wanted)
{
    const struct recording_row *recordings = profile_rows(sorter->profile, TABLE_RECORDINGS);
    struct time_span span = {0};

    for (size_t i = 0; i < profile_count(sorter->profile, TABLE_RECORDINGS); i++) {
        uint64_t start_ns = recordings[i].start_ns;

        if (start_ns && (sorter->recordings[i] & wanted) &&
            (*host_of(sorter, &recordings[i]) & IN_GROUP)) {
            span.first_ns = span.first_ns ? min_u64(span.first_ns, start_ns) : start_ns;
            span.last_ns = max_u64(span.last_ns, start_ns);
        }
    }
    return span;
}

static uint64_t second_of(uint64_t time_ns)
{
    return time_ns - time_ns % NS_PER_SECOND;
}

/* Whole days come first among equals: they leave the other hosts' recordings of those days in. */
static void choose_time(const struct host_sorter *sorter, struct selection *selection)
{
    const struct selection whole = *selection;
    size_t most = 0;

    (void)sort_hosts(sorter, &whole, IN_GROUP);

    struct time_span own = span_of(sorter, IN_GROUP);
    struct time_span other = span_of(sorter, IN_OTHER);
    const uint64_t starts[BOUND_CHOICES] = {serve_day_of(own.first_ns),
                                            serve_day_of(other.last_ns) + NS_PER_DAY,
                                            second_of(own.first_ns)};
    const uint64_t ends[BOUND_CHOICES] = {serve_day_of(own.last_ns) + NS_PER_DAY,
                                          serve_day_of(other.first_ns),
                                          second_of(own.last_ns) + NS_PER_SECOND};

    for (size_t i = 0; own.first_ns && i < (size_t)BOUND_CHOICES * BOUND_CHOICES; i++) {
        struct selection trial = whole;

        trial.since_ns = max_u64(max_u64(whole.since_ns, starts[0]), starts[i / BOUND_CHOICES]);
        trial.until_ns = min_u64(min_u64(whole.until_ns ? whole.until_ns : UINT64_MAX, ends[0]),
                                 ends[i % BOUND_CHOICES]);

        size_t taken = trial.since_ns < trial.until_ns ? sort_hosts(sorter, &trial, IN_GROUP) : 0;
        if (taken > most) {
            most = taken;
            *selection = trial;
        }
    }
}

static bool take_other_builds(const struct host_sorter *sorter, const struct selection *whole,
                              const struct selection *group, struct selection *rest)
{
    const uint64_t times[][2] = {
        {group->since_ns, group->until_ns},
        {whole->since_ns, group->since_ns},
        {group->until_ns, whole->until_ns},
    };

    for (size_t i = 0; i < (group->since_ns ? LENGTH_OF(times) : 1); i++) {
        *rest = *whole;
        rest->since_ns = times[i][0];
        rest->until_ns = times[i][1];
        if (take_hosts(sorter, rest, IN_OTHER)) {
            return true;
        }
    }
    return false;
}

bool host_groups_of_build(struct serve_page *page, const char *parameter,
                          struct selection *selection, struct selection *rest, struct error *error)
{
    const char *start = serve_request_value(page->request, parameter);
    const struct selection whole = *selection;
    struct host_sorter sorter;

    if (strlen(start) < SHORTEST_BUILD_ID) {
        return failure_usage(error, "%s: give at least %d digits of a build-id", parameter,
                             SHORTEST_BUILD_ID);
    }
    if (!start_sorter(page, &whole, &sorter, error) ||
        !mark_build(&sorter, parameter, start, error)) {
        return false;
    }
    choose_time(&sorter, selection);
    if (!take_hosts(&sorter, selection, IN_GROUP)) {
        return failure_usage(error,
                             "%s: every host ran '%.100s' beside another build, so it cannot be "
                             "set apart. A finding's page has its cost by build",
                             parameter, start);
    }
    if (rest && !take_other_builds(&sorter, &whole, selection, rest)) {
        return failure_usage(error, "against: no host of this selection ran only other builds");
    }
    return document_check(&page->document, error);
}

bool host_groups_rest(struct serve_page *page, const struct selection *group,
                      struct selection *rest, struct error *error)
{
    struct host_sorter sorter;

    *rest = *group;
    rest->hosts = (string_list){0};
    rest->labels = (string_list){0};
    if (!start_sorter(page, rest, &sorter, error)) {
        return false;
    }
    for (row_id id = 1; id <= profile_count(sorter.profile, TABLE_RECORDINGS); id++) {
        sorter.recordings[id - 1] =
            selection_takes(group, sorter.profile, id) ? IN_GROUP : IN_OTHER;
    }
    if (!take_hosts(&sorter, rest, IN_OTHER)) {
        return failure_usage(error, "against: no host is left for the rest; choose a host, a label "
                                    "or a build that only some have");
    }
    return document_check(&page->document, error);
}
