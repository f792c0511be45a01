#include "common/metrics/event.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "common/util/text.h"

uint64_t event_term(const struct event_terms *terms, const char *name)
{
    for (size_t i = 0; i < terms->count; i++) {
        if (strcmp(terms->items[i].name, name) == 0) {
            return terms->items[i].value;
        }
    }
    return 0;
}

bool event_set_term(struct event_terms *terms, const char *name, uint64_t value)
{
    struct event_term *end = terms->items + terms->count;
    struct event_term *place = terms->items;

    while (place < end && strcmp(place->name, name) < 0) {
        place++;
    }
    if (place < end && strcmp(place->name, name) == 0) {
        end--;
        memmove(place, place + 1, (size_t)(end - place) * sizeof(*place));
        terms->count--;
    }
    if (value == 0) {
        return true;
    }
    if (terms->count == EVENT_TERM_LIMIT || strlen(name) >= sizeof(place->name)) {
        return false;
    }
    memmove(place + 1, place, (size_t)(end - place) * sizeof(*place));
    memcpy(place->name, name, strlen(name) + 1);
    place->value = value;
    terms->count++;
    return true;
}

uint64_t event_register_value(const struct event_terms *terms)
{
    uint64_t value = event_term(terms, "config1");

    for (size_t i = 0; i < terms->count; i++) {
        const struct event_term *term = &terms->items[i];

        if (text_starts_with(term->name, "filter_")) {
            value ^= XXH3_64bits_withSeed(term->name, strlen(term->name), term->value);
        }
    }
    return value;
}

bool event_parse_number(const char *text, uint64_t *value)
{
    char *end;

    text += strspn(text, " ");
    if (!isdigit((unsigned char)text[0])) {
        return false;
    }
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    end += strspn(end, " ");
    return errno == 0 && (*end == '\0' || *end == ',');
}

bool event_strip_box_number(char *pmu)
{
    char *underscore = strrchr(pmu, '_');
    uint64_t number;

    if (!underscore || !text_parse_u64(underscore + 1, &number)) {
        return false;
    }
    *underscore = '\0';
    return true;
}

void event_append_identity(struct buffer *out, const struct pmu_event *event)
{
    buffer_printf(out, "%s/", event->pmu);
    for (size_t i = 0; i < event->terms.count; i++) {
        buffer_printf(out, "%s=%" PRIx64 ",", event->terms.items[i].name,
                      event->terms.items[i].value);
    }
    /* With no encoding of its own, an event is known by its name. */
    if (event->symbol && event->terms.count == event->added_terms.count) {
        buffer_append_text(out, event->symbol);
    }
    buffer_printf(out, "/%s", event->modifiers);
}

/* The name under which perf's users know config1 for this register. */
static const char *register_term(uint64_t extra_register)
{
    switch (extra_register) {
    case 0x1a6:
    case 0x1a7:
        return "offcore_rsp";
    case 0x3f6:
        return "ldlat";
    case 0x3f7:
        return "frontend";
    default:
        return "config1";
    }
}

/* Each term is followed by a comma. */
static void append_terms(struct buffer *out, const struct pmu_event *event,
                         const struct event_terms *terms)
{
    for (size_t i = 0; i < terms->count; i++) {
        const char *name = terms->items[i].name;

        if (strcmp(name, "event") == 0 || (!event->symbol && strcmp(name, "umask") == 0)) {
            continue;
        }
        if (strcmp(name, "config1") == 0) {
            name = register_term(event->demands.extra_register);
        }
        buffer_printf(out, "%s=0x%" PRIx64 ",", name, terms->items[i].value);
    }
}

void event_append_spelling(struct buffer *out, const struct pmu_event *event, const char *name)
{
    if (!event->symbol) {
        uint64_t umask = event_term(&event->terms, "umask");

        buffer_printf(out, "%s/", event->pmu);
        if (!event_term(&event->terms, "config")) {
            buffer_printf(out, "event=0x%" PRIx64 ",", event_term(&event->terms, "event"));
        }
        if (umask) {
            buffer_printf(out, "umask=0x%" PRIx64 ",", umask);
        }
        append_terms(out, event, &event->terms);
    } else if (strchr(event->symbol, '/')) {
        buffer_printf(out, "%s,", event->symbol);
        append_terms(out, event, &event->added_terms);
    } else if (name || event->added_terms.count) {
        buffer_printf(out, "%s/", event->symbol);
        append_terms(out, event, &event->added_terms);
    } else {
        buffer_printf(out, "%s%s%s", event->symbol, event->modifiers[0] ? ":" : "",
                      event->modifiers);
        return;
    }
    if (name) {
        buffer_printf(out, "name=%s,", name);
    }
    if (!out->failed) {
        buffer_truncate(out, out->size - 1);
    }
    buffer_printf(out, "/%s", event->modifiers);
}
