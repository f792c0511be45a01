#include "common/profile/older_services.h"

#include "common/profile/by_program.h"
#include "common/profile/narrow_hists.h"
#include "common/profile/schema.h"
#include "common/profile/services.h"

#define LINE_SERVICE_TABLES (TABLE_BIT(TABLE_LINE_SERVICES) | TABLE_BIT(TABLE_DOUBLE_LINE_SERVICES))

static const char *label_of(const struct profile *profile, row_id recording)
{
    size_t count;
    const struct label_row *labels = profile_rows_of(profile, TABLE_LABELS, recording, &count);

    for (size_t i = 0; i < count; i++) {
        if (labels[i].value && strcmp(profile_text(profile, labels[i].name), SERVICE_LABEL) == 0) {
            return profile_text(profile, labels[i].value);
        }
    }
    return NULL;
}

struct recorded_service {
    row_id recording;
    const char *name;
    uint64_t samples;
};

/* What the recordings say of their services. The names are borrowed from the profile. */
struct recorded_services {
    ARRAY_OF(struct recorded_service) list;
    bool has_label;
    bool has_several;
    bool failed;
};

static void recorded_services_release(struct recorded_services *found)
{
    free(found->list.items);
}

static void note(struct recorded_services *found, struct recorded_service service)
{
    found->has_several |= found->list.count && strcmp(found->list.items[0].name, service.name) != 0;
    found->failed |= !ARRAY_PUSH(&found->list, service);
}

static void find_of_recording(const struct profile *profile, row_id id,
                              struct recorded_services *found)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);
    const char *label = label_of(profile, id);
    size_t before = found->list.count;
    size_t count;
    const struct service_row *listed = profile_rows_of(profile, TABLE_SERVICES, id, &count);

    found->has_label |= label != NULL;
    for (size_t i = 0; i < count; i++) {
        note(found, (struct recorded_service){id, profile_text(profile, listed[i].name), 0});
    }
    if (count > 0) {
        return;
    }
    const struct binary_row *binaries = profile_rows_of(profile, TABLE_BINARIES, id, &count);
    for (size_t i = 0; !label && i < count; i++) {
        const char *name = profile_text(profile, binaries[i].name);

        if (by_program_is_program(name)) {
            note(found, (struct recorded_service){id, name, binaries[i].samples});
        }
    }
    if (label || (found->list.count == before && recording->samples > 0)) {
        note(found,
             (struct recorded_service){id, label ? label : SERVICE_UNKNOWN, recording->samples});
    }
}

static void find_services(const struct profile *profile, struct recorded_services *found)
{
    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        find_of_recording(profile, id, found);
    }
}

uint64_t older_services_further_tables(const struct profile *profile)
{
    CLEANUP(recorded_services_release) struct recorded_services found = {0};

    find_services(profile, &found);
    return (found.has_several && !found.has_label) || found.failed ? by_program_tables(profile) : 0;
}

bool older_services_are_wanted(struct profile_needs needs)
{
    return needs.dimensions & DIMENSION_SERVICE ||
           schema_with_prerequisites(needs.tables, PROFILE_FORMAT) & LINE_SERVICE_TABLES;
}

static bool add_service_row(struct profile *profile, struct recorded_service service, string_id *id,
                            struct error *error)
{
    struct service_row row = {.recording = service.recording, .samples = service.samples};

    if (!services_add_name(profile, service.name, &row.name, error)) {
        return false;
    }
    *id = row.name;
    return profile_add_row(profile, TABLE_SERVICES, &row, NULL, error);
}

/* Which host ran what is lost in the merge of several labels, so their rows keep all the names. */
static bool add_undivided_key(struct profile *profile, string_id *key, struct error *error)
{
    const struct service_row *rows = profile_rows(profile, TABLE_SERVICES);
    AUTO_ARRAY string_list names = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICES); i++) {
        if (!ARRAY_PUSH(&names, profile_text(profile, rows[i].name))) {
            return failure_memory(error);
        }
    }
    if (!ARRAY_PUSH(&names, "")) {
        return failure_memory(error);
    }
    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        if (id == 1 ? !services_add_key(profile, id, &names, key, error)
                    : !profile_add_row(profile, TABLE_SERVICES,
                                       &(struct service_row){.recording = id, .name = *key}, NULL,
                                       error)) {
            return false;
        }
    }
    return true;
}

static bool add_whole_events(struct profile *profile, string_id key, struct error *error)
{
    for (row_id id = 1; key && id <= profile_count(profile, TABLE_EVENTS); id++) {
        const struct event_row *event = profile_row(profile, TABLE_EVENTS, id);
        struct service_event_row row = service_event_row_of(key, id, event);

        row.recordings = event->recordings;
        row.samples = event->samples;
        row.period = event->period;
        if (!profile_add_row(profile, TABLE_SERVICE_EVENTS, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}

/* Its judgements cannot be told apart by sampler, so they go with the first. */
static bool add_line_costs(struct profile *profile, enum line_span span, struct error *error)
{
    enum table_id host_table = line_span_table(TABLE_LINE_HOSTS, span);
    enum table_id table = line_span_table(TABLE_LINE_SERVICES, span);
    const struct line_host_row *hosts = profile_rows(profile, host_table);

    for (size_t i = 0; i < profile_count(profile, host_table); i++) {
        const struct line_row *line =
            profile_row(profile, line_span_table(TABLE_LINES, span), hosts[i].line);
        bool is_first = i == 0 || hosts[i - 1].line != hosts[i].line;
        struct wide_sum cost = hosts[i].cost;

        for (size_t judgement = 0; judgement < JUDGEMENT_COUNT; judgement++) {
            const struct line_service_row row = {
                .line = hosts[i].line,
                .service = line->service,
                .sampler = hosts[i].sampler,
                .judgement = judgement,
                .instances = is_first ? line->judged.instances[judgement] : 0,
                .contended = is_first ? line->judged.contended[judgement] : 0,
                .cost = cost,
            };

            if (!line->judged.instances[judgement]) {
                continue;
            }
            if (!profile_add_row(profile, table, &row, NULL, error)) {
                return false;
            }
            cost = (struct wide_sum){0};
        }
    }
    return true;
}

static bool add_costs(struct profile *profile, uint64_t tables, struct error *error)
{
    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        uint64_t lacking = tables & ~profile->has.tables;
        enum table_id table = line_span_table(TABLE_LINE_SERVICES, span);

        if (lacking & TABLE_BIT(table) &&
            profile_has(profile, line_span_table(TABLE_LINE_HOSTS, span))) {
            profile->has.tables |= TABLE_BIT(table);
            if (!add_line_costs(profile, span, error)) {
                return false;
            }
        }
    }
    return true;
}

bool older_services_add(struct profile *profile, struct profile_needs needs, struct error *error)
{
    CLEANUP(recorded_services_release) struct recorded_services found = {0};
    uint64_t tables = schema_with_prerequisites(needs.tables, PROFILE_FORMAT);
    bool wants_totals = tables & TABLE_BIT(TABLE_SERVICE_EVENTS);
    string_id key = 0;

    find_services(profile, &found);
    if (found.failed) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < found.list.count; i++) {
        if (!add_service_row(profile, found.list.items[i], &key, error)) {
            return false;
        }
    }
    profile->has.tables |= (tables & SERVICE_TABLES) | TABLE_BIT(TABLE_SERVICES);
    profile->has.dimensions |= DIMENSION_SERVICE;
    if (found.has_several && !found.has_label) {
        return narrow_hists_widen(profile, error) &&
               by_program_set_keys(profile, needs.dimensions & DIMENSION_SERVICE, error) &&
               (!wants_totals || by_program_add_totals(profile, error)) &&
               add_costs(profile, tables, error);
    }
    if (found.has_several && !add_undivided_key(profile, &key, error)) {
        return false;
    }
    services_set_every_key(profile, key);
    return (!wants_totals || add_whole_events(profile, key, error)) &&
           (found.has_several || add_costs(profile, tables, error));
}

bool older_services_add_unsampled(struct profile *profile, struct error *error)
{
    const char *label = NULL;
    string_id key;

    if (profile_count(profile, TABLE_RECORDINGS) == 1 && profile_has(profile, TABLE_SERVICES) &&
        profile_count(profile, TABLE_SERVICES) == 0 && profile->finished) {
        label = label_of(profile, 1);
    }
    return !label ||
           (add_service_row(profile, (struct recorded_service){1, label, 0}, &key, error) &&
            (!profile_has(profile, TABLE_SERVICE_EVENTS) || add_whole_events(profile, key, error)));
}
