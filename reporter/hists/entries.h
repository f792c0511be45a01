/*
 * The rows of a report, found by their sort keys: an entry for each, on each level of the layout.
 * Entries are named by their index in their level, which is the order in which they were first
 * asked for. The functions that return bool give false when memory runs out.
 */
#ifndef REPORTER_HISTS_ENTRIES_H
#define REPORTER_HISTS_ENTRIES_H

#include "reporter/hists/report_context.h"

struct entry {
    uint32_t hist; /* its first one, for its labels */
    uint32_t function;
    uint32_t last_counted; /* the hist, in Children, which recursion must not count twice */
    uint16_t deepest_chain;
    bool is_caller;
};

struct entry_level {
    struct row_set keys; /* the parent entry, then the words of the level's keys */
    ARRAY_OF(struct entry) entries;
};

struct entries {
    const struct report_context *context;
    struct entry_level levels[MOST_FIELDS];
    struct row_set caller_groups; /* the keys of callers, but for what their function decides */
    struct row_set callers;       /* from a group and a function to the entry of the last level */
};

/* Borrows the context. */
void entries_init(struct entries *entries, const struct report_context *context);
void entries_release(struct entries *entries); /* accepts a zeroed one */

/* Frees all but the `struct entry`s. Nothing can be found after this. */
void entries_drop_keys(struct entries *entries);

/* A hist, as from narrow_hists_read, and its id. */
struct numbered_hist {
    const struct hist_row *row;
    row_id id;
};

/* Each of these gives entries of the last level, and adds any that are new. */
MUST_CHECK bool entries_find_own(struct entries *entries, struct numbered_hist hist,
                                 uint32_t *entry);
MUST_CHECK bool entries_find_callers(struct entries *entries, struct numbered_hist hist,
                                     uint32_t group, const uint32_t *functions, size_t count,
                                     uint32_t *found);

/* In hists of one group, a function is the same entry wherever it is a caller. */
MUST_CHECK bool entries_find_caller_group(struct entries *entries, struct numbered_hist hist,
                                          uint32_t *group);

static inline uint32_t entries_parent_of(const struct entries *entries, size_t level,
                                         uint32_t entry)
{
    return (uint32_t)((const uint64_t *)row_set_at(&entries->levels[level].keys, entry))[0];
}

/* What an entry's keys look at, but for the key and its origin. `hist` is the entry's. */
struct keyed_samples entries_samples_of(const struct report_context *context,
                                        const struct entry *entry, const struct hist_row *hist);

/* Makes them those of the key in the field at `index`. */
static inline void entries_choose_key(const struct report_context *context, size_t index,
                                      struct keyed_samples *keyed)
{
    keyed->key = context->layout.fields[index].key;
    keyed->origin = context->origins[index] ? context->origins[index][keyed->hist->recording] : 0;
}

#endif
