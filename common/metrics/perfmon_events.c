#include "common/metrics/perfmon.h"

#include <ctype.h>
#include <string.h>

#include "common/metrics/json_file.h"
#include "common/util/text.h"

enum {
    UNCORE_FIXED_CODE = 0xff,
    FIRST_TOPDOWN_UMASK = 0x80,
    LEVEL_1_TOPDOWN_FIELDS = 4,
};

static const struct {
    const char *key;
    const char *core_term;
    const char *uncore_term;
} encoding_fields[] = {
    {"EventCode", "event", "event"},
    {"UMask", "umask", "umask"},
    {"CounterMask", "cmask", "thresh"},
    {"Invert", "inv", "inv"},
    {"EdgeDetect", "edge", "edge"},
    {"AnyThread", "any", NULL},
    {"Equal", "eq", NULL},
    {"PortMask", NULL, "ch_mask"},
    {"FCMask", NULL, "fc_mask"},
};

/* Units whose PMU is not named after their first word. */
static const struct {
    const char *unit;
    const char *pmu;
} renamed_units[] = {{"cbo", "cbox"}, {"sbo", "sbox"}, {"imph-u", "arb"}, {"ncu", "clock"}};

static const char *const topdown_fields[] = {
    "RETIRING",         "BAD_SPECULATION",    "FRONTEND_BOUND", "BACKEND_BOUND",
    "HEAVY_OPERATIONS", "BRANCH_MISPREDICTS", "FETCH_LATENCY",  "MEMORY_BOUND",
};

/* An absent or empty field is 0. */
static bool read_number(const json_t *entry, const char *key, uint64_t *value, struct error *error)
{
    const json_t *field = json_object_get(entry, key);
    const char *text = json_file_member_text(entry, key);

    *value = (uint64_t)json_integer_value(field);
    return !text[0] || strcasecmp(text, "null") == 0 || strcasecmp(text, "na") == 0 ||
           event_parse_number(text, value) ||
           failure(error, "%s is '%s', which is not a number", key, text);
}

static bool set_term(struct named_event *event, const char *name, uint64_t value,
                     struct error *error)
{
    return event_set_term(&event->terms, name, value) || failure(error, "it has too many fields");
}

static bool read_encoding(const json_t *entry, bool is_core, struct named_event *event,
                          struct error *error)
{
    uint64_t value;

    for (size_t i = 0; i < LENGTH_OF(encoding_fields); i++) {
        const char *term = is_core ? encoding_fields[i].core_term : encoding_fields[i].uncore_term;

        if (term && (!read_number(entry, encoding_fields[i].key, &value, error) ||
                     !set_term(event, term, value, error))) {
            return false;
        }
    }
    if (!read_number(entry, "ExtSel", &value, error) ||
        !set_term(event, "event", event_term(&event->terms, "event") | value << 8, error)) {
        return false;
    }
    /* On I/O events the extension only repeats the port and function masks. */
    if (event_term(&event->terms, "ch_mask") || event_term(&event->terms, "fc_mask")) {
        return true;
    }
    return read_number(entry, "UMaskExt", &value, error) &&
           set_term(event, "umask", event_term(&event->terms, "umask") | value << 8, error);
}

static bool read_counter_list(const char *list, uint64_t *counters, struct error *error)
{
    for (const char *item = list; item; item = strchr(item, ',')) {
        uint64_t counter;

        item += item[0] == ',';
        if (!event_parse_number(item, &counter) || counter >= COUNTER_TOPDOWN) {
            return failure(error, "Counter is '%s', which is not a list of counters", list);
        }
        *counters |= COUNTER_BIT(counter);
    }
    return true;
}

static bool read_fixed_counter(const char *where, struct named_event *event, struct error *error)
{
    uint64_t number;

    if (!event_parse_number(where + strcspn(where, "0123456789"), &number) ||
        number >= COUNTER_TOPDOWN - COUNTER_FIXED) {
        return failure(error, "Counter is '%s', which is not a fixed counter", where);
    }
    /* Older files number these from 1, but the pseudo-encoding is always the number plus one. */
    if (!event_term(&event->terms, "event") && number > 0 &&
        event_term(&event->terms, "umask") == number) {
        number--;
    }
    event->demands.counters = COUNTER_BIT(COUNTER_FIXED + number);
    if (number >= 2 || strstr(event->name, "PREC_DIST")) {
        return true;
    }
    /* The kernel takes instructions and cycles in their general encoding. */
    return set_term(event, "event", number == 0 ? 0xc0 : 0x3c, error) &&
           set_term(event, "umask", 0, error);
}

static bool read_core_event(const json_t *entry, bool smt_off, struct named_event *event,
                            struct error *error)
{
    const char *registers = json_file_member_text(entry, "MSRIndex");
    const char *where = json_file_member_text(entry, smt_off ? "CounterHTOff" : "Counter");
    uint64_t value;

    where = where[0] ? where : json_file_member_text(entry, "Counter");
    event->demands.taken_alone = strcmp(json_file_member_text(entry, "TakenAlone"), "1") == 0;
    if (!read_number(entry, "MSRIndex", &event->demands.extra_register, error) ||
        !read_number(entry, "MSRValue", &value, error)) {
        return false;
    }
    if (event->demands.extra_register) {
        event->demands.register_count = 1;
        for (const char *each = registers; *each; each++) {
            event->demands.register_count += *each == ',';
        }
        if (!set_term(event, "config1", value, error)) {
            return false;
        }
    }
    return strncasecmp(where, "fixed", strlen("fixed")) == 0
               ? read_fixed_counter(where, event, error)
               : read_counter_list(where, &event->demands.counters, error);
}

static char *lower_case(char *text)
{
    for (char *each = text; each && *each; each++) {
        *each = (char)tolower((unsigned char)*each);
    }
    return text;
}

static bool read_uncore_event(struct catalog *catalog, const json_t *entry,
                              struct named_event *event, struct error *error)
{
    const char *unit = json_file_member_text(entry, "Unit");
    const char *where = json_file_member_text(entry, "Counter");
    bool is_free_running = strcmp(json_file_member_text(entry, "CounterType"), "FREERUN") == 0;
    uint64_t filter;

    unit = lower_case(arena_strndup(&catalog->text, unit, strcspn(unit, " ")));
    if (!unit) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < LENGTH_OF(renamed_units); i++) {
        unit = strcmp(unit, renamed_units[i].unit) == 0 ? renamed_units[i].pmu : unit;
    }
    event->pmu =
        arena_printf(&catalog->text, "uncore_%s%s", unit, is_free_running ? "_free_running" : "");
    if (!event->pmu) {
        return failure_memory(error);
    }
    if (is_free_running) {
        /* The files do not hold the encoding that the kernel wants, but perf knows the name. */
        event->terms = (struct event_terms){0};
        event->symbol = lower_case(arena_strdup(&catalog->text, event->name));
        return event->symbol || failure_memory(error);
    }
    if (strcasecmp(where, "fixed") == 0) {
        event->terms = (struct event_terms){0};
        event->demands.counters = COUNTER_BIT(COUNTER_FIXED);
        return set_term(event, "event", UNCORE_FIXED_CODE, error);
    }
    if (strcasestr(json_file_member_text(entry, "Filter"), "filter1")) {
        event->demands.extra_register = UNCORE_FILTER_REGISTER;
        event->demands.register_count = 1;
    }
    return read_number(entry, "FILTER_VALUE", &filter, error) &&
           set_term(event, "config1", filter << 32, error) &&
           read_counter_list(where, &event->demands.counters, error);
}

static bool add_event(struct catalog *catalog, const json_t *entry, bool smt_off,
                      struct error *error)
{
    struct named_event event = {
        .name = json_file_member_copy(entry, "EventName", &catalog->text),
        .pmu = catalog->core_pmu,
    };
    bool is_core = !json_file_member_text(entry, "Unit")[0];

    if (!event.name) {
        return failure_memory(error);
    }
    if (!event.name[0]) {
        return failure(error, "an event has no EventName");
    }
    if (!read_encoding(entry, is_core, &event, error) ||
        !(is_core ? read_core_event(entry, smt_off, &event, error)
                  : read_uncore_event(catalog, entry, &event, error))) {
        return failure_within(error, "event %s", event.name);
    }
    if (is_core) {
        catalog->general_counters |= event.demands.counters & GENERAL_COUNTERS;
    }
    return ARRAY_PUSH(&catalog->named_events, event) || failure_memory(error);
}

bool perfmon_add_events(struct catalog *catalog, const char *path, bool smt_off,
                        struct error *error)
{
    json_auto_t *root = NULL;

    if (!json_file_load(path, &root, error)) {
        return false;
    }
    /* Before 2022 the files were bare arrays. */
    const json_t *events = json_is_array(root) ? root : json_object_get(root, "Events");
    if (!json_is_array(events)) {
        return failure(error, "%s: it has no list of Events", path);
    }
    for (size_t i = 0; i < json_array_size(events); i++) {
        if (!add_event(catalog, json_array_get(events, i), smt_off, error)) {
            return failure_within(error, "%s", path);
        }
    }
    return true;
}

bool perfmon_finish_events(struct catalog *catalog, struct error *error)
{
    size_t field_count = 0;

    catalog->states_counters = true;
    catalog_sort_named_events(catalog);
    if (catalog_find_named_event(catalog, NULL, "TOPDOWN.SLOTS")) {
        bool has_level_2 = catalog_find_named_event(catalog, NULL, "TOPDOWN.MEMORY_BOUND_SLOTS");

        field_count = has_level_2 ? LENGTH_OF(topdown_fields) : LEVEL_1_TOPDOWN_FIELDS;
    }
    for (size_t i = 0; i < field_count; i++) {
        struct named_event event = {
            .name = arena_printf(&catalog->text, "PERF_METRICS.%s", topdown_fields[i]),
            .pmu = catalog->core_pmu,
            .demands.counters = COUNTER_BIT(COUNTER_TOPDOWN + i),
        };

        if (!event.name || !event_set_term(&event.terms, "umask", FIRST_TOPDOWN_UMASK + i) ||
            !ARRAY_PUSH(&catalog->named_events, event)) {
            return failure_memory(error);
        }
    }
    catalog_sort_named_events(catalog);
    return true;
}
