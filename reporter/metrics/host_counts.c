#include "reporter/metrics/host_counts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/constants.h"
#include "common/metrics/cpu_id.h"
#include "common/util/timestamp.h"
#include "reporter/metrics/host_constants.h"

/* perf has already converted the counts that have a unit; these factors undo that. */
static const struct {
    const char *unit;
    double factor;
} units[] = {{"", 1}, {"ns", 1}, {"msec", 1e6}, {"Joules", 0x1p32}, {"MiB", 0x1p20 / 64}};

struct copy_range {
    const struct event_copy *first;
    const struct event_copy *end;
};

static bool add_copy(struct host_counts *counts, const struct count_row *row, const char *name,
                     struct error *error)
{
    const char *unit = profile_text(counts->profile, row->unit);
    struct event_copy copy = {
        .group = row->group,
        .value =
            row->counted && !row->not_counted ? (double)wide_value(row->millionths) / 1e6 : NAN,
        .enabled_ns = (double)row->enabled_ns,
        .running_ns = (double)row->running_ns,
        .named_boxes = row->place != 0,
    };
    size_t known = 0;

    if (!catalog_resolve(counts->catalog, name, &copy.event, error)) {
        return false;
    }
    while (known < LENGTH_OF(units) && strcmp(unit, units[known].unit) != 0) {
        known++;
    }
    if (known < LENGTH_OF(units)) {
        copy.value *= units[known].factor;
    } else if (counts->catalog->events.items[copy.event].pmu) {
        copy.value = NAN;
        copy.odd_unit = unit;
    }
    return ARRAY_PUSH(&counts->copies, copy) || failure_memory(error);
}

/* The length of the name without a closing u modifier; 0 if it has none. */
static size_t length_without_user(const char *name)
{
    size_t length = strlen(name);

    if (length < 3 || name[length - 1] != 'u' || !strchr(":/", name[length - 2])) {
        return 0;
    }
    return name[length - 2] == ':' ? length - 2 : length - 1;
}

/* Where it may not count in the kernel, perf falls back to user space for every event. */
static bool is_user_only(const struct profile *profile, const struct count_row *rows, size_t count)
{
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        const char *name = profile_text(profile, rows[i].event);

        if (rows[i].counted && !strstr(name, "_time")) {
            if (!length_without_user(name)) {
                return false;
            }
            any = true;
        }
    }
    return any;
}

static int compare_copies(const void *left, const void *right)
{
    const struct event_copy *a = left;
    const struct event_copy *b = right;
    int order = compare_u64(a->event, b->event);

    order = order ? order : compare_u64(a->group, b->group);
    order = order ? order : compare_u64(a->named_boxes, b->named_boxes);
    order = order ? order : compare_u64((bool)isnan(a->value), (bool)isnan(b->value));
    return order ? order : (a->value > b->value) - (a->value < b->value);
}

/* Boxes add up. Two spellings of one event in one group are the same count, and do not. */
static void merge_boxes(struct host_counts *counts)
{
    struct event_copy *copies = counts->copies.items;
    size_t kept = 0;

    ARRAY_SORT(&counts->copies, compare_copies);
    for (size_t i = 0; i < counts->copies.count; i++) {
        struct event_copy *last = kept ? &copies[kept - 1] : NULL;

        if (!last || last->event != copies[i].event || last->group != copies[i].group) {
            copies[kept++] = copies[i];
        } else if (last->named_boxes) {
            last->value += copies[i].value;
            last->enabled_ns += copies[i].enabled_ns;
            last->running_ns += copies[i].running_ns;
            last->named_boxes++;
        }
    }
    counts->copies.count = kept;
}

static double constant(const struct host_counts *counts, const char *name)
{
    return host_constants_value(counts->profile, counts->recording, counts->default_constants,
                                name);
}

static bool is_cache_slice(const char *pmu)
{
    return strcmp(pmu, "uncore_cha") == 0 || strcmp(pmu, "uncore_cbox") == 0;
}

/* On the whole host, as far as its constants say. */
static double stated_box_count(const struct host_counts *counts, const char *pmu)
{
    char fact[128];

    (void)snprintf(fact, sizeof(fact), FACT_BOXES_PREFIX "%s", pmu);

    double boxes = constant(counts, fact);
    if (isnan(boxes) && is_cache_slice(pmu)) {
        return constant(counts, FACT_CHAS_PER_SOCKET) * constant(counts, FACT_SOCKET_COUNT);
    }
    return isnan(boxes) && strcmp(pmu, "uncore_pcu") == 0 ? constant(counts, FACT_SOCKET_COUNT)
                                                          : boxes;
}

/* perf stat -M counts some events on uncore_cha_0 alone, which must not pass for their total. */
static void void_partial_copies(struct host_counts *counts)
{
    for (size_t i = 0; i < counts->copies.count; i++) {
        struct event_copy *copy = &counts->copies.items[i];
        const char *pmu = counts->catalog->events.items[copy->event].pmu;

        if (!copy->named_boxes || !pmu) {
            continue;
        }
        double counted = (double)copy->named_boxes * constant(counts, FACT_SOCKET_COUNT);
        if (counted < stated_box_count(counts, pmu) ||
            (copy->named_boxes == 1 && is_cache_slice(pmu))) {
            copy->value = NAN;
            copy->lacks_boxes = true;
        }
    }
}

bool host_counts_load(struct host_counts *counts, row_id recording, struct error *error)
{
    size_t count;
    const struct count_row *rows =
        profile_rows_of(counts->profile, TABLE_COUNTS, recording, &count);

    counts->recording = recording;
    counts->copies.count = 0;
    counts->is_user_only = is_user_only(counts->profile, rows, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = profile_text(counts->profile, rows[i].event);
        char plain[EVENT_TEXT_LIMIT];

        if (!add_copy(counts, &rows[i], name, error)) {
            return false;
        }
        if (counts->is_user_only && length_without_user(name)) {
            (void)snprintf(plain, sizeof(plain), "%.*s", (int)length_without_user(name), name);
            if (!add_copy(counts, &rows[i], plain, error)) {
                return false;
            }
        }
    }
    merge_boxes(counts);
    void_partial_copies(counts);
    return catalog_resolve(counts->catalog, "tsc", &counts->tsc, error);
}

static struct copy_range copies_of(const struct host_counts *counts, size_t event)
{
    const struct event_copy *copies = counts->copies.items;
    size_t low = 0;
    size_t high = counts->copies.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (copies[middle].event < event) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    while (high < counts->copies.count && copies[high].event == event) {
        high++;
    }
    return low < high ? (struct copy_range){copies + low, copies + high} : (struct copy_range){0};
}

static const struct event_copy *first_counted(struct copy_range range)
{
    for (const struct event_copy *copy = range.first; copy != range.end; copy++) {
        if (!isnan(copy->value)) {
            return copy;
        }
    }
    return NULL;
}

static const struct event_copy *counted_in_group(struct copy_range range, uint64_t group)
{
    for (const struct event_copy *copy = range.first; copy != range.end; copy++) {
        if (copy->group == group) {
            return isnan(copy->value) ? NULL : copy;
        }
    }
    return NULL;
}

/*
 * Gives every open operand that the best group has its copy from there, and closes it. The search
 * starts from the event with the fewest copies, since a group with all of them must have that one.
 */
static bool choose_next_group(struct copy_range *open, size_t count,
                              const struct event_copy **chosen)
{
    const struct copy_range *rarest = NULL;
    size_t most = 0;
    uint64_t best = 0;

    for (size_t i = 0; i < count; i++) {
        if (open[i].first &&
            (!rarest || open[i].end - open[i].first < rarest->end - rarest->first)) {
            rarest = &open[i];
        }
    }
    if (!rarest) {
        return false;
    }
    for (const struct event_copy *copy = rarest->first; copy != rarest->end; copy++) {
        size_t held = 0;

        for (size_t i = 0; i < count && !isnan(copy->value); i++) {
            held += counted_in_group(open[i], copy->group) != NULL;
        }
        if (held > most) {
            most = held;
            best = copy->group;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct event_copy *copy = counted_in_group(open[i], best);

        if (copy) {
            chosen[i] = copy;
            open[i] = (struct copy_range){0};
        }
    }
    return true;
}

static double seconds(const struct host_counts *counts)
{
    const struct recording_row *row =
        profile_row(counts->profile, TABLE_RECORDINGS, counts->recording);

    return row->duration_ns ? timestamp_seconds(row->duration_ns) : NAN;
}

static double tsc_hz(const struct host_counts *counts)
{
    const struct event_copy *tsc = first_counted(copies_of(counts, counts->tsc));
    double stated = constant(counts, FACT_TSC_HZ);

    if (isnan(stated) && tsc && tsc->enabled_ns > 0) {
        return tsc->value / tsc->enabled_ns * 1e9;
    }
    return stated;
}

/* On the whole host. A box's name, such as uncore_cha_3, stands for one on every socket. */
static double box_count(const struct host_counts *counts, size_t event)
{
    const struct event_copy *copy = first_counted(copies_of(counts, event));
    const char *pmu = counts->catalog->events.items[event].pmu;
    double sockets = constant(counts, FACT_SOCKET_COUNT);

    if (!copy || !pmu) {
        return NAN;
    }
    double boxes =
        copy->named_boxes ? (double)copy->named_boxes * sockets : stated_box_count(counts, pmu);
    /* perf sums the running time over the boxes, but rounds the share of it too much to use. */
    if (isnan(boxes) && copy->running_ns == copy->enabled_ns) {
        boxes = round(copy->running_ns / 1e9 / seconds(counts));
    }
    return boxes >= 1 ? boxes : NAN;
}

static double cpu_id_match(const struct host_counts *counts, const char *pattern)
{
    const char *id = host_constants_text(counts->profile, counts->recording,
                                         counts->default_constants, FACT_CPU_ID);

    return id ? (double)cpu_id_matches(pattern, id) : NAN;
}

static double operand_value(const struct host_counts *counts, const struct operand *operand,
                            const struct event_copy *copy)
{
    switch (operand->kind) {
    case OPERAND_COUNT:
        return copy ? copy->value : NAN;
    case OPERAND_ONE_BOX:
        return copy ? copy->value / box_count(counts, operand->event) : NAN;
    case OPERAND_SECONDS:
        return seconds(counts);
    case OPERAND_TSC_TICKS:
        return tsc_hz(counts) * seconds(counts);
    case OPERAND_CONSTANT:
        return strcasecmp(operand->name, FACT_TSC_HZ) == 0 ? tsc_hz(counts)
                                                           : constant(counts, operand->name);
    case OPERAND_HAS_EVENT:
        /* The guarded branch is the right one if the model has the event, counted or not. */
        return counts->catalog->events.items[operand->event].is_listed ||
               first_counted(copies_of(counts, operand->event));
    case OPERAND_BOX_COUNT:
        return box_count(counts, operand->event) / constant(counts, FACT_SOCKET_COUNT);
    case OPERAND_CPU_ID_MATCHES:
        return cpu_id_match(counts, operand->name);
    default:
        return 1;
    }
}

static struct count_quality judge(const struct host_counts *counts,
                                  const struct event_copy *const *chosen, size_t count)
{
    const struct pmu_event *events = counts->catalog->events.items;
    struct count_quality quality = {.least_share = 1};

    for (size_t i = 0; i < count; i++) {
        if (!chosen[i] || chosen[i]->running_ns >= chosen[i]->enabled_ns) {
            continue;
        }
        const char *pmu = events[chosen[i]->event].pmu;
        quality.least_share =
            fmin(quality.least_share, chosen[i]->running_ns / chosen[i]->enabled_ns);
        for (size_t j = 0; j < count && pmu && !quality.is_split; j++) {
            const char *other = chosen[j] ? events[chosen[j]->event].pmu : NULL;

            quality.is_split =
                other && chosen[j]->group != chosen[i]->group && strcmp(pmu, other) == 0;
        }
    }
    return quality;
}

struct count_quality host_counts_operands(const struct host_counts *counts,
                                          const struct metric *metric, double *values)
{
    const struct operand *operands = metric->operands.items;
    size_t count = metric->operands.count;
    struct copy_range open[METRIC_OPERAND_LIMIT];
    const struct event_copy *chosen[METRIC_OPERAND_LIMIT];

    for (size_t i = 0; i < count; i++) {
        open[i] = operand_is_count(&operands[i]) ? copies_of(counts, operands[i].event)
                                                 : (struct copy_range){0};
        open[i] = first_counted(open[i]) ? open[i] : (struct copy_range){0};
        chosen[i] = NULL;
    }
    while (choose_next_group(open, count, chosen)) {
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = operand_value(counts, &operands[i], chosen[i]) * operands[i].factor;
    }
    return judge(counts, chosen, count);
}

static void explain_count(const struct host_counts *counts, const struct operand *operand,
                          struct buffer *out)
{
    struct copy_range range = copies_of(counts, operand->event);

    if (!range.first) {
        buffer_printf(out, "no count of %s", operand->name);
    } else if (first_counted(range)) {
        buffer_printf(out, "needs the constants " FACT_SOCKET_COUNT " and " FACT_BOXES_PREFIX "%s",
                      counts->catalog->events.items[operand->event].pmu
                          ? counts->catalog->events.items[operand->event].pmu
                          : "PMU");
    } else if (range.first->lacks_boxes) {
        buffer_printf(out, "%s was counted on only some boxes", operand->name);
    } else if (range.first->odd_unit) {
        buffer_printf(out, "perf converted %s to %s", operand->name, range.first->odd_unit);
    } else {
        buffer_printf(out, "%s was not counted", operand->name);
    }
}

void host_counts_explain(const struct host_counts *counts, const struct operand *operand,
                         struct buffer *out)
{
    if (operand_is_count(operand) || operand->kind == OPERAND_BOX_COUNT) {
        explain_count(counts, operand, out);
    } else if (operand->kind == OPERAND_SECONDS ||
               (operand->kind == OPERAND_TSC_TICKS && isnan(seconds(counts)))) {
        buffer_append_text(out, "no count of duration_time");
    } else {
        buffer_printf(out, "needs the constant %s",
                      operand->kind == OPERAND_CPU_ID_MATCHES ? FACT_CPU_ID : operand->name);
    }
}

void host_counts_release(struct host_counts *counts)
{
    free(counts->copies.items);
    *counts = (struct host_counts){0};
}
