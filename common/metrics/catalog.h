/*
 * The events and metrics of one CPU model, from Intel's perfmon JSON or from `perf list -j`.
 * event_dir.h loads one. Everything in it belongs to it.
 *
 * An event or metric that cannot be used does not fail the load: it keeps a `problem`, which
 * matters only if it is asked for.
 */
#ifndef COMMON_METRICS_CATALOG_H
#define COMMON_METRICS_CATALOG_H

#include "common/metrics/event.h"
#include "common/metrics/formula.h"
#include "common/util/string_pool.h"

#define NO_METRIC SIZE_MAX

enum {
    METRIC_OPERAND_LIMIT = 1024,
    TOPDOWN_LEVEL_LIMIT = 16,
};

/* Counts are in the hardware's units: clocks in nanoseconds, energy in 2^-32 joules. */
enum operand_kind {
    OPERAND_COUNT,
    OPERAND_ONE_BOX, /* the count of one of the PMU's boxes */
    OPERAND_SECONDS,
    OPERAND_TSC_TICKS, /* on one CPU, over the whole measurement */
    OPERAND_CONSTANT,  /* of the host, by name */
    OPERAND_HAS_EVENT,
    OPERAND_BOX_COUNT,
    OPERAND_CPU_ID_MATCHES,
    OPERAND_ONE, /* so `factor` is the value */
};

struct operand {
    enum operand_kind kind;
    size_t event;     /* index in the catalog's `events`, for the kinds that have one */
    const char *name; /* of the event, constant or CPU */
    double factor;    /* to the unit that the formula expects */
    bool is_needed;   /* not in a branch that can never be taken on this model */
};

struct metric {
    const char *name;
    const char *description;
    const char *unit;
    double scale;        /* from the formula's result to `unit` */
    const char *groups;  /* separated by ';' */
    size_t level;        /* in the topdown tree; 0 outside it */
    size_t parent;       /* or NO_METRIC */
    const char *problem; /* why it can never have a value, or NULL */
    struct formula formula;
    ARRAY_OF(struct operand) operands;
    /* True when the value deserves attention. Its operands are indexes of metrics, and stand for
     * their results before `scale`. Empty if there is none. */
    struct formula threshold;
};

/* An entry of the event data, before any modifier. */
struct named_event {
    const char *name;
    const char *pmu;
    const char *symbol;
    struct event_terms terms;
    struct event_demands demands;
};

struct catalog {
    const char *model; /* "SPR", or the name of a perf list file */
    enum formula_dialect dialect;
    const char *core_pmu;
    uint64_t general_counters; /* the core's; all 32 where the data does not say */
    bool states_counters;
    ARRAY_OF(struct named_event) named_events; /* sorted by name, whatever the case */
    ARRAY_OF(struct pmu_event) events;         /* each distinct one that was resolved */
    ARRAY_OF(struct metric) metrics;
    struct string_pool identities; /* id - 1 is the index in `events` */
    struct string_pool spellings;  /* id - 1 is the index in `resolved` */
    ARRAY_OF(size_t) resolved;
    struct arena text;
};

/* An empty one, or NULL when memory runs out. */
struct catalog *catalog_new(const char *model, enum formula_dialect dialect);
void catalog_free(struct catalog *catalog); /* accepts NULL */

static inline void catalog_free_at(struct catalog **catalog)
{
    catalog_free(*catalog);
}

/* To be called once all named events are in, and before any is looked up. */
void catalog_sort_named_events(struct catalog *catalog);

/* NULL if there is none. `pmu` may be NULL for any. */
const struct named_event *catalog_find_named_event(const struct catalog *catalog, const char *pmu,
                                                   const char *name);

/*
 * Finds or adds the event that `text` means, in any of these forms:
 *
 *     NAME:c1:SUP    name:k    pmu/name,cmask=1/k    name/cmask=1/    pmu/event=0x3c/
 *
 * Text that means nothing on this model gives an event with a problem, one per spelling. Adding
 * moves `events`. Fails only for want of memory.
 */
MUST_CHECK bool catalog_resolve(struct catalog *catalog, const char *text, size_t *event,
                                struct error *error);

static inline bool operand_is_count(const struct operand *operand)
{
    return operand->kind == OPERAND_COUNT || operand->kind == OPERAND_ONE_BOX;
}

/* Finds or adds an equal operand. Copies the name. */
MUST_CHECK bool catalog_add_operand(struct catalog *catalog, struct metric *metric,
                                    struct operand operand, size_t *index, struct error *error);

/* Turns `error` into the metric's problem and returns true, unless memory ran out. */
MUST_CHECK bool catalog_note_problem(struct catalog *catalog, struct metric *metric,
                                     struct error *error);

#endif
