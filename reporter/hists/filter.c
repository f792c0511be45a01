#include "reporter/hists/filter.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "reporter/hists/data_source.h"

/* Event names and C++ symbols hold commas, so look for the name rather than split the list. */
static bool list_has(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *item = list; item && length > 0; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, name, length) == 0 && (item[length] == ',' || item[length] == '\0')) {
            return true;
        }
    }
    return false;
}

static bool parse_operations(const char *list, unsigned *operations, struct error *error)
{
    static const struct {
        const char *name;
        unsigned operations;
    } names[] = {
        {"load", SOURCE_LOAD},
        {"store", SOURCE_STORE},
        {"ldst", SOURCE_LOAD | SOURCE_STORE},
    };

    for (const char *item = list; item;) {
        size_t length = strcspn(item, ",");
        size_t i = 0;

        while (i < LENGTH_OF(names) &&
               (strlen(names[i].name) != length || strncmp(item, names[i].name, length) != 0)) {
            i++;
        }
        if (i == LENGTH_OF(names)) {
            return failure_usage(error, "unknown --type '%s'; choose from load, store, ldst", list);
        }
        *operations |= names[i].operations;
        item = item[length] ? item + length + 1 : NULL;
    }
    return true;
}

bool hist_filter_parse(const struct hists_filters *options, struct hist_filter *filter,
                       struct error *error)
{
    filter->options = options;
    return number_ranges_parse("--cpu", options->cpus, INT64_MIN, &filter->cpus, error) &&
           number_ranges_parse("--pid", options->pids, INT64_MIN, &filter->pids, error) &&
           number_ranges_parse("--tid", options->tids, INT64_MIN, &filter->tids, error) &&
           number_ranges_parse("--socket-filter", options->sockets, INT64_MIN, &filter->sockets,
                               error) &&
           parse_operations(options->operations, &filter->operations, error);
}

void hist_filter_release(struct hist_filter *filter)
{
    free(filter->cpus.items);
    free(filter->pids.items);
    free(filter->tids.items);
    free(filter->sockets.items);
    *filter = (struct hist_filter){0};
}

uint64_t hist_filter_dimensions(const struct hist_filter *filter)
{
    return (filter->cpus.count || filter->sockets.count ? DIMENSION_CPU : 0U) |
           (filter->pids.count ? DIMENSION_PID : 0U) | (filter->tids.count ? DIMENSION_TID : 0U);
}

bool hist_filter_require_dimensions(const struct profile *profile, uint64_t dimensions,
                                    const char *what, struct error *error)
{
    uint64_t missing = dimensions & ~profile->has.dimensions;

    if (missing == 0) {
        return true;
    }
    return failure_usage(error, "%s needs what a profile did not keep: collect with --keep %s",
                         what, dimension_name(missing & -missing));
}

bool hist_filter_check(const struct hist_filter *filter, const struct profile *profile,
                       struct error *error)
{
    return (!filter->cpus.count ||
            hist_filter_require_dimensions(profile, DIMENSION_CPU, "--cpu", error)) &&
           (!filter->pids.count ||
            hist_filter_require_dimensions(profile, DIMENSION_PID, "--pid", error)) &&
           (!filter->tids.count ||
            hist_filter_require_dimensions(profile, DIMENSION_TID, "--tid", error)) &&
           (!filter->sockets.count ||
            hist_filter_require_dimensions(profile, DIMENSION_CPU, "--socket-filter", error));
}

bool hist_filter_takes_event(const struct hist_filter *filter, const char *name)
{
    return !filter->options->events || list_has(filter->options->events, name);
}

bool hist_filter_discards(const struct hist_filter *filter, const struct profile *profile,
                          const struct hist_row *hist)
{
    const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, hist->function);

    if (filter->operations &&
        !(data_source_decode(hist->data_src).operation & filter->operations)) {
        return true;
    }
    return (filter->options->hide_unresolved && !function->name) ||
           !number_ranges_admit(&filter->cpus, (int64_t)hist->cpu);
}

/* Unresolved code goes by the address that its row shows. */
static bool lists_symbol(const char *list, const struct profile *profile,
                         const struct function_row *function)
{
    char address[32];

    if (function->name) {
        return list_has(list, profile_text(profile, function->name));
    }
    (void)snprintf(address, sizeof(address), "0x%016" PRIx64, function->address);
    return list_has(list, address);
}

static bool takes_function(const struct hists_filters *options, const struct profile *profile,
                           const struct function_row *function)
{
    if (options->dsos && !list_has(options->dsos, profile_text(profile, function->object)) &&
        !list_has(options->dsos, profile_text(profile, function->path))) {
        return false;
    }
    if (options->symbols && !lists_symbol(options->symbols, profile, function)) {
        return false;
    }
    return !options->symbol_part ||
           strstr(profile_text(profile, function->name), options->symbol_part);
}

bool hist_filter_hides(const struct hist_filter *filter, const struct profile *profile,
                       const struct hist_row *hist)
{
    const char *comms = filter->options->comms;

    return (comms && !list_has(comms, profile_text(profile, hist->comm))) ||
           !number_ranges_admit(&filter->pids, (int64_t)hist->pid) ||
           !number_ranges_admit(&filter->tids, (int64_t)hist->tid) ||
           !number_ranges_admit(&filter->sockets, (int64_t)hist->socket) ||
           !takes_function(filter->options, profile,
                           profile_row(profile, TABLE_FUNCTIONS, hist->function));
}
