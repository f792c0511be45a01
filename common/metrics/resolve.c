/* From the many ways to spell an event, in metrics and in perf stat's output, to its encoding. */
#include "common/metrics/catalog.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/generic_events.h"
#include "common/util/text.h"

#define PERF_MODIFIERS "GHIhku" /* those that change what is counted, sorted */
#define IGNORED_MODIFIERS "pPSDWebRX"

/* What the text says, before the event data is consulted. */
struct request {
    char text[EVENT_TEXT_LIMIT]; /* cut up in place */
    char pmu[EVENT_TEXT_LIMIT + 8];
    const char *name; /* NULL for a raw encoding */
    struct event_term terms[EVENT_TERM_LIMIT];
    size_t term_count;
    bool has_modifier[sizeof(PERF_MODIFIERS)];
    struct buffer suffix; /* the terms, as a label spells them */
};

static const struct {
    const char *spelling;
    const char *term; /* NULL if it does not change what is counted */
} term_spellings[] = {
    {"offcore_rsp", "config1"}, {"ocr_msr_val", "config1"}, {"frontend", "config1"},
    {"ldlat", "config1"},       {"thresh", "cmask"},        {"opc", "filter_opc"},
    {"tid", "filter_tid"},      {"nc", "filter_nc"},        {"period", NULL},
    {"percore", NULL},
};

/* perfmon's short forms, such as :c1. */
static const struct {
    const char *prefix;
    const char *term;
} short_terms[] = {{"eq", "eq"}, {"c", "cmask"}, {"e", "edge"}, {"i", "inv"}, {"u", "umask"}};

static bool add_term(struct request *request, const char *name, const char *number)
{
    struct event_term *term = &request->terms[request->term_count];

    if (request->term_count == EVENT_TERM_LIMIT || !event_parse_number(number, &term->value)) {
        return false;
    }
    if (strcmp(name, "filter1") == 0) {
        name = "config1";
        term->value <<= 32;
    }
    for (size_t i = 0; i < LENGTH_OF(term_spellings) && name; i++) {
        name = strcmp(name, term_spellings[i].spelling) == 0 ? term_spellings[i].term : name;
    }
    if (!name) {
        return true;
    }
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (length == 0 || name[length] || length >= sizeof(term->name)) {
        return false;
    }
    memcpy(term->name, name, length + 1);
    request->term_count++;
    buffer_printf(&request->suffix, term->value < 100 ? ":%s-%" PRIu64 : ":%s-0x%" PRIx64, name,
                  term->value);
    return true;
}

static bool add_modifiers(struct request *request, const char *letters)
{
    if (letters[strspn(letters, PERF_MODIFIERS IGNORED_MODIFIERS)]) {
        return false;
    }
    for (size_t i = 0; PERF_MODIFIERS[i]; i++) {
        request->has_modifier[i] |= strchr(letters, PERF_MODIFIERS[i]) != NULL;
    }
    return true;
}

/* One of the parts after a colon. A label has term-value, as perf refuses = in a name. */
static bool parse_suffix(struct request *request, char *part)
{
    char *equals = strpbrk(part, "=-");

    if (equals) {
        *equals = '\0';
        return add_term(request, part, equals + 1);
    }
    if (strcasecmp(part, "SUP") == 0 || strcasecmp(part, "USER") == 0) {
        return add_modifiers(request, strcasecmp(part, "SUP") == 0 ? "k" : "u");
    }
    if (strcmp(part, "one_unit") == 0 || strcmp(part, "percore") == 0 ||
        strcmp(part, "perf_metrics") == 0) {
        return true;
    }
    for (size_t i = 0; i < LENGTH_OF(short_terms); i++) {
        size_t length = strlen(short_terms[i].prefix);

        if (text_starts_with(part, short_terms[i].prefix) && isdigit((unsigned char)part[length])) {
            return add_term(request, short_terms[i].term, part + length);
        }
    }
    return add_modifiers(request, part);
}

static bool parse_suffixed_name(struct request *request, char *text)
{
    request->name = strsep(&text, ":");
    while (text) {
        if (!parse_suffix(request, strsep(&text, ":"))) {
            return false;
        }
    }
    return true;
}

static bool is_event_name(const struct catalog *catalog, const char *name)
{
    struct named_event generic;

    return catalog_find_named_event(catalog, NULL, name) ||
           generic_event_find(catalog, name, &generic);
}

static bool is_pmu(const struct catalog *catalog, const char *pmu)
{
    for (size_t i = 0; i < catalog->named_events.count; i++) {
        if (strcmp(catalog->named_events.items[i].pmu, pmu) == 0) {
            return true;
        }
    }
    return false;
}

static void set_pmu(const struct catalog *catalog, struct request *request, const char *pmu)
{
    bool is_core = strcmp(pmu, "cpu") == 0 || strcmp(pmu, "default_core") == 0 ||
                   text_starts_with(pmu, "armv");

    /* perf lets "uncore_" be left out. */
    (void)snprintf(request->pmu, sizeof(request->pmu), "uncore_%s", pmu);
    (void)event_strip_box_number(request->pmu);
    if (!is_pmu(catalog, request->pmu)) {
        (void)snprintf(request->pmu, sizeof(request->pmu), "%s", is_core ? catalog->core_pmu : pmu);
        (void)event_strip_box_number(request->pmu);
    }
}

static bool parse_term_list(struct request *request, char *list)
{
    while (list) {
        char *value = strsep(&list, ",");
        char *name = strsep(&value, "=");
        bool is_flag = strcmp(name, "edge") == 0 || strcmp(name, "inv") == 0 ||
                       strcmp(name, "any") == 0 || strcmp(name, "percore") == 0;

        if (!name[0] || strcmp(name, "name") == 0 || strcmp(name, "metric-id") == 0) {
            continue;
        }
        if (value || is_flag || request->name) {
            if (!add_term(request, name, value ? value : "1")) {
                return false;
            }
        } else if (!parse_suffixed_name(request, name)) {
            return false;
        }
    }
    return true;
}

static bool parse_request(const struct catalog *catalog, const char *text, struct request *request)
{
    char *rest = request->text;

    if (strlen(text) >= sizeof(request->text)) {
        return false;
    }
    memcpy(request->text, text, strlen(text) + 1);
    if (catalog_find_named_event(catalog, NULL, text)) {
        request->name = request->text; /* a tracepoint's name has a colon of its own */
        return true;
    }
    char *head = strsep(&rest, "/");
    if (!rest) {
        if (!parse_suffixed_name(request, head)) {
            return false;
        }
        if (request->term_count && !is_event_name(catalog, head)) {
            set_pmu(catalog, request, TAKE(request->name)); /* a raw encoding's label */
        }
        return true;
    }
    char *list = strsep(&rest, "/");
    if (is_event_name(catalog, head)) {
        request->name = head;
    } else {
        set_pmu(catalog, request, head);
    }
    return rest && parse_term_list(request, list) &&
           add_modifiers(request, rest + (rest[0] == ':'));
}

/* Returns how many listed events have this code and, if asked, this umask. */
static size_t gather_demands(const struct catalog *catalog, const struct pmu_event *event,
                             bool same_umask, struct event_demands *demands)
{
    uint64_t code = event_term(&event->terms, "event");
    uint64_t umask = event_term(&event->terms, "umask");
    size_t found = 0;

    *demands = (struct event_demands){.counters = UINT64_MAX};
    for (size_t i = 0; i < catalog->named_events.count; i++) {
        const struct named_event *other = &catalog->named_events.items[i];

        if (event_term(&other->terms, "event") != code || strcmp(other->pmu, event->pmu) != 0 ||
            (same_umask && event_term(&other->terms, "umask") != umask) ||
            !other->demands.counters) {
            continue;
        }
        found++;
        demands->counters &= other->demands.counters;
        demands->taken_alone |= other->demands.taken_alone;
        if (other->demands.register_count > demands->register_count) {
            demands->extra_register = other->demands.extra_register;
            demands->register_count = other->demands.register_count;
        }
    }
    return found;
}

/* The fixed counter that the kernel may use for this general encoding, if any. */
static uint64_t fixed_twin(const struct catalog *catalog, const struct event_terms *terms)
{
    uint64_t code = event_term(terms, "event");
    uint64_t umask = event_term(terms, "umask");

    if (code == 0xc0 && umask == 0) {
        return COUNTER_BIT(COUNTER_FIXED);
    }
    if (code == 0x3c && umask == 0) {
        return COUNTER_BIT(COUNTER_CYCLES);
    }
    if (code == 0x3c && umask == 1 &&
        catalog_find_named_event(catalog, NULL, "CPU_CLK_UNHALTED.REF_TSC_P")) {
        return COUNTER_BIT(COUNTER_REFERENCE);
    }
    return 0;
}

/* The kernel constrains an Intel event by its code and umask, whatever its name. */
static const char *settle_intel_demands(const struct catalog *catalog, struct pmu_event *event)
{
    const struct event_terms *terms = &event->terms;
    bool is_core = strcmp(event->pmu, catalog->core_pmu) == 0;
    bool is_filtered =
        event_term(terms, "cmask") || event_term(terms, "inv") || event_term(terms, "edge");
    uint64_t twin = is_core ? fixed_twin(catalog, terms) : 0;

    if (twin) {
        event->demands.counters = catalog->general_counters | (is_filtered ? 0 : twin);
        return NULL;
    }
    if (!gather_demands(catalog, event, true, &event->demands) &&
        !(event_term(terms, "event") && gather_demands(catalog, event, false, &event->demands))) {
        return "has an encoding that the event data does not document";
    }
    if (!event->demands.counters) {
        return "has an encoding whose documented counters contradict each other";
    }
    if (!is_core && event_register_value(terms)) {
        event->demands.extra_register = UNCORE_FILTER_REGISTER;
        event->demands.register_count = 1;
    }
    if (is_filtered && !(event->demands.counters & GENERAL_COUNTERS)) {
        return "is on a fixed counter, which takes no cmask, inv or edge";
    }
    return NULL;
}

static bool find_base(const struct catalog *catalog, const struct request *request,
                      struct named_event *base, bool *is_listed)
{
    const char *pmu = request->pmu[0] ? request->pmu : NULL;

    if (!request->name) {
        *base = (struct named_event){.name = pmu, .pmu = pmu};
        base->demands.counters =
            generic_event_pmu_has_counters(request->pmu) ? GENERAL_COUNTERS : 0;
        return request->term_count > 0 && is_pmu(catalog, request->pmu);
    }
    const struct named_event *listed = catalog_find_named_event(catalog, pmu, request->name);
    *is_listed = listed != NULL;
    if (listed) {
        *base = *listed;
        return true;
    }
    return generic_event_find(catalog, request->name, base) &&
           (!pmu || strcmp(pmu, base->pmu) == 0);
}

/* Returns the problem, or NULL. The event's strings may point into the request. */
static const char *build_event(const struct catalog *catalog, const struct request *request,
                               struct pmu_event *event)
{
    struct named_event base;
    size_t modifier_count = 0;

    if (!find_base(catalog, request, &base, &event->is_listed)) {
        return "is not in the event data";
    }
    event->pmu = base.pmu;
    event->label = base.name;
    event->symbol = base.symbol;
    event->terms = base.terms;
    event->demands = base.demands;
    for (size_t i = 0; i < request->term_count; i++) {
        const struct event_term *term = &request->terms[i];
        bool is_threshold =
            strcmp(term->name, "cmask") == 0 && text_starts_with(base.pmu, "uncore");
        const char *name = is_threshold ? "thresh" : term->name;

        if (!event_set_term(&event->terms, name, term->value) ||
            !event_set_term(&event->added_terms, name, term->value)) {
            return "has too many terms";
        }
    }
    for (size_t i = 0; PERF_MODIFIERS[i]; i++) {
        if (request->has_modifier[i]) {
            event->modifiers[modifier_count++] = PERF_MODIFIERS[i];
        }
    }
    if (catalog->states_counters && event->demands.counters) {
        return settle_intel_demands(catalog, event);
    }
    return NULL;
}

static bool add_event(struct catalog *catalog, const char *text, struct request *request,
                      size_t *index)
{
    CLEANUP(buffer_release) struct buffer identity = {0};
    struct pmu_event event = {0};
    const char *problem = parse_request(catalog, text, request)
                              ? build_event(catalog, request, &event)
                              : "has a term or modifier that cannot be read";
    string_id id;

    if (problem) {
        event = (struct pmu_event){.problem = problem};
        buffer_printf(&identity, "?%s", text);
        for (size_t i = 0; !identity.failed && i < identity.size; i++) {
            identity.bytes[i] = (uint8_t)tolower(identity.bytes[i]);
        }
    } else {
        event_append_identity(&identity, &event);
    }
    if (identity.failed || request->suffix.failed ||
        !ARRAY_RESERVE(&catalog->events, catalog->events.count + 1) ||
        !string_pool_add(&catalog->identities, buffer_text(&identity), &id)) {
        return false;
    }
    *index = id - 1;
    if (*index < catalog->events.count) {
        catalog->events.items[*index].is_listed |= event.is_listed;
        return true;
    }
    if (problem) {
        event.label = arena_strdup(&catalog->text, text);
    } else {
        event.pmu = arena_strdup(&catalog->text, event.pmu);
        event.label =
            arena_printf(&catalog->text, "%s%s%s%s", event.label, buffer_text(&request->suffix),
                         event.modifiers[0] ? ":" : "", event.modifiers);
    }
    return ARRAY_PUSH(&catalog->events, event) && event.label && (problem || event.pmu);
}

bool catalog_resolve(struct catalog *catalog, const char *text, size_t *event, struct error *error)
{
    string_id id;

    if (!string_pool_add(&catalog->spellings, text[0] ? text : " ", &id)) {
        return failure_memory(error);
    }
    if (id <= catalog->resolved.count) {
        *event = catalog->resolved.items[id - 1];
        return true;
    }
    struct request request = {0};
    bool added = add_event(catalog, text, &request, event);
    buffer_release(&request.suffix);
    return (added && ARRAY_PUSH(&catalog->resolved, *event)) || failure_memory(error);
}
