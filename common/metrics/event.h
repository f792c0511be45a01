/* One thing that a PMU can count: its encoding, and what it takes from the hardware. */
#ifndef COMMON_METRICS_EVENT_H
#define COMMON_METRICS_EVENT_H

#include "common/util/basics.h"
#include "common/util/buffer.h"

enum {
    EVENT_TERM_LIMIT = 12,
    EVENT_TEXT_LIMIT = 512,
};

/* Counters are bits of a mask, numbered as the kernel does. General ones start at 0. */
enum {
    COUNTER_FIXED = 32, /* instructions; on an uncore unit, its clock */
    COUNTER_CYCLES = 33,
    COUNTER_REFERENCE = 34,
    COUNTER_SLOTS = 35,
    COUNTER_TOPDOWN = 48, /* the fields of the topdown register */
    COUNTER_LIMIT = 64,
};

#define COUNTER_BIT(counter) (UINT64_C(1) << (counter))
#define GENERAL_COUNTERS (COUNTER_BIT(COUNTER_FIXED) - 1)
#define TOPDOWN_COUNTERS (~(COUNTER_BIT(COUNTER_TOPDOWN) - 1))

/* Stands in for an MSR number: the events of an uncore box share one filter. */
enum {
    UNCORE_FILTER_REGISTER = 1
};

struct event_term {
    char name[24];
    uint64_t value;
};

/* Sorted by name, with no zeros, so that equal encodings look the same. */
struct event_terms {
    struct event_term items[EVENT_TERM_LIMIT];
    size_t count;
};

struct event_demands {
    uint64_t counters;       /* any one of these; none for an event that takes no counter */
    uint64_t extra_register; /* the first of the MSRs that can hold its config1, or 0 */
    uint64_t register_count;
    bool taken_alone;
    bool takes_pair; /* an even counter and the next */
};

/* The strings belong to the catalog. */
struct pmu_event {
    const char *pmu;     /* without a box number; NULL if the model has no such event */
    const char *label;   /* how a plan names it; resolves to this event again */
    const char *symbol;  /* the name that perf is asked for; NULL to give the encoding */
    const char *problem; /* why it has no PMU */
    struct event_terms terms;
    struct event_terms added_terms; /* those that `symbol` does not imply */
    char modifiers[16];             /* perf's, sorted */
    struct event_demands demands;
    bool is_listed; /* the event data has it, as opposed to its being one of perf's generic names */
};

uint64_t event_term(const struct event_terms *terms, const char *name);

/* False if the name is too long or there are too many terms. */
MUST_CHECK bool event_set_term(struct event_terms *terms, const char *name, uint64_t value);

/* What it puts in its extra register: config1, or a digest of that and its filter_ terms. */
uint64_t event_register_value(const struct event_terms *terms);

/* Decimal or 0x hex, with space around it. Of a list such as "0x2A,0x2B", the first. */
MUST_CHECK bool event_parse_number(const char *text, uint64_t *value);

/* Drops the box number from a name such as uncore_cha_12. False if it has none. */
bool event_strip_box_number(char *pmu);

/* Text that is equal for two events exactly when they count the same thing. */
void event_append_identity(struct buffer *out, const struct pmu_event *event);

/* What perf's -e takes. `name`, if not NULL, is what perf stat is to print for it. */
void event_append_spelling(struct buffer *out, const struct pmu_event *event, const char *name);

#endif
