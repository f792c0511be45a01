#include "reporter/c2c/options.h"

#include <string.h>

/* perf's manual says half of this. */
#define PERF_CUTOFF_PERCENT 0.1

static const char *const display_names[DISPLAY_COUNT] = {
    [DISPLAY_AUTOMATIC] = "auto",  [DISPLAY_TOTAL_HITM] = "tot", [DISPLAY_LOCAL_HITM] = "lcl",
    [DISPLAY_REMOTE_HITM] = "rmt", [DISPLAY_PEER] = "peer",      [DISPLAY_CONTENDED] = "all",
};

static const char *const key_names[COALESCE_KEY_COUNT] = {
    [COALESCE_PID] = "pid",
    [COALESCE_TID] = "tid",
    [COALESCE_IADDR] = "iaddr",
    [COALESCE_DSO] = "dso",
};

const char *c2c_display_name(enum c2c_display display)
{
    return display_names[display];
}

const char *coalesce_key_name(enum coalesce_key key)
{
    return key_names[key];
}

bool c2c_parse_display(const char *name, enum c2c_display *display, struct error *error)
{
    for (enum c2c_display candidate = 0; candidate < DISPLAY_COUNT; candidate++) {
        if (strcmp(name, display_names[candidate]) == 0) {
            *display = candidate;
            return true;
        }
    }
    return failure_usage(error, "unknown display type '%s'; valid: tot, lcl, rmt, peer, all, auto",
                         name);
}

static bool find_key(const char *name, size_t length, enum coalesce_key *key)
{
    for (*key = 0; *key < COALESCE_KEY_COUNT; (*key)++) {
        if (strlen(key_names[*key]) == length && memcmp(name, key_names[*key], length) == 0) {
            return true;
        }
    }
    return false;
}

bool c2c_parse_coalescing(const char *list, struct coalescing *coalescing, struct error *error)
{
    const char *name = list;

    *coalescing = (struct coalescing){0};
    for (;;) {
        size_t length = strcspn(name, ",");
        enum coalesce_key key;

        if (!find_key(name, length, &key)) {
            return failure_usage(error, "unknown coalesce key '%.*s'; valid: pid, tid, iaddr, dso",
                                 (int)min_u64(length, 100), name);
        }
        if (!coalescing_has(coalescing, key)) {
            coalescing->keys[coalescing->count++] = key;
        }
        if (name[length] == '\0') {
            return true;
        }
        name += length + 1;
    }
}

struct coalescing c2c_coalescing(const struct c2c_options *options)
{
    if (options->coalescing.count > 0) {
        return options->coalescing;
    }
    return (struct coalescing){.keys = {COALESCE_IADDR}, .count = 1};
}

bool coalescing_has(const struct coalescing *coalescing, enum coalesce_key key)
{
    for (size_t i = 0; i < coalescing->count; i++) {
        if (coalescing->keys[i] == key) {
            return true;
        }
    }
    return false;
}

static uint64_t span_bit(const struct c2c_options *options, enum table_id table)
{
    return TABLE_BIT(line_span_table(table, c2c_span(options)));
}

uint64_t c2c_tables_if_single(const struct c2c_options *options)
{
    uint64_t tables = span_bit(options, TABLE_INSTANCES);

    return options->part == C2C_STATS ? tables : tables | TABLE_BIT(TABLE_INSTANCE_ACCESSES);
}

uint64_t c2c_tables(const struct c2c_options *options)
{
    uint64_t tables = span_bit(options, TABLE_LINES);

    if (options->part != C2C_STATS) {
        tables |= span_bit(options, TABLE_LINE_HOSTS) | span_bit(options, TABLE_ACCESSES);
    }
    if (options->part == C2C_FUNCTIONS) {
        tables |= span_bit(options, TABLE_PAIRS);
    }
    return options->instances ? tables | c2c_tables_if_single(options) : tables;
}

double c2c_line_cutoff(const struct c2c_options *options)
{
    if (options->percent_limit > 0 && options->part != C2C_FUNCTIONS) {
        return options->percent_limit;
    }
    return options->show_all ? 0 : PERF_CUTOFF_PERCENT;
}

bool c2c_keeps_cutoff(const struct c2c_options *options)
{
    return options->part == C2C_STATS || c2c_line_cutoff(options) >= PERF_CUTOFF_PERCENT;
}
