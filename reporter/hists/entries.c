#include "reporter/hists/entries.h"

#include <string.h>

enum {
    KEY_WORD_LIMIT = 1 + MOST_FIELDS * MOST_KEY_WORDS
};

struct known_caller {
    uint64_t group_and_function;
    /* Values */
    uint64_t entry; /* plus one */
};

void entries_init(struct entries *entries, const struct report_context *context)
{
    const struct report_layout *layout = &context->layout;
    size_t all_words = 1;

    entries->context = context;
    for (size_t level = 0; level < layout->level_count; level++) {
        size_t words = 1 + layout->level_words[level];

        entries->levels[level].keys = row_set_empty(words, words);
        all_words += layout->level_words[level];
    }
    entries->caller_groups = row_set_empty(all_words, all_words);
    entries->callers = ROW_SET_OF(struct known_caller, entry);
}

void entries_drop_keys(struct entries *entries)
{
    for (size_t level = 0; level < LENGTH_OF(entries->levels); level++) {
        row_set_release(&entries->levels[level].keys);
    }
    row_set_release(&entries->caller_groups);
    row_set_release(&entries->callers);
}

void entries_release(struct entries *entries)
{
    entries_drop_keys(entries);
    for (size_t level = 0; level < LENGTH_OF(entries->levels); level++) {
        free(entries->levels[level].entries.items);
    }
}

struct keyed_samples entries_samples_of(const struct report_context *context,
                                        const struct entry *entry, const struct hist_row *hist)
{
    return (struct keyed_samples){
        .profile = context->profile,
        .hist = hist,
        .function = profile_row(context->profile, TABLE_FUNCTIONS, entry->function),
        .is_caller = entry->is_caller,
        .in_fleet = profile_count(context->profile, TABLE_RECORDINGS) > 1,
        .full_paths = context->options->full_paths,
    };
}

static void fill_key_words(const struct report_context *context, size_t level,
                           struct keyed_samples *keyed, uint64_t *words)
{
    const struct report_layout *layout = &context->layout;

    memset(words, 0, layout->level_words[level] * sizeof(*words));
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct report_column *field = &layout->fields[i];

        if (field->key && field->level == level) {
            entries_choose_key(context, i, keyed);
            field->key->words(keyed, words + field->first_word);
        }
    }
}

static bool find_entry(struct entries *entries, const struct hist_row *hist, struct entry like,
                       uint32_t *entry)
{
    const struct report_context *context = entries->context;
    struct keyed_samples keyed = entries_samples_of(context, &like, hist);
    uint64_t key[KEY_WORD_LIMIT];

    *entry = 0;
    for (size_t index = 0; index < context->layout.level_count; index++) {
        struct entry_level *level = &entries->levels[index];

        key[0] = *entry;
        fill_key_words(context, index, &keyed, key + 1);

        const void *row = row_set_upsert(&level->keys, key);
        if (!row ||
            (level->keys.count > level->entries.count && !ARRAY_PUSH(&level->entries, like))) {
            return false;
        }
        *entry = (uint32_t)row_set_index_of(&level->keys, row);
    }
    return true;
}

bool entries_find_own(struct entries *entries, struct numbered_hist hist, uint32_t *entry)
{
    const struct entry like = {(uint32_t)hist.id, .function = (uint32_t)hist.row->function};

    return find_entry(entries, hist.row, like, entry);
}

bool entries_find_caller_group(struct entries *entries, struct numbered_hist hist, uint32_t *group)
{
    const struct report_context *context = entries->context;
    struct keyed_samples keyed =
        entries_samples_of(context, &(struct entry){.is_caller = true}, hist.row);
    uint64_t key[KEY_WORD_LIMIT];
    size_t used = 1;

    key[0] = 0;
    for (size_t level = 0; level < context->layout.level_count; level++) {
        fill_key_words(context, level, &keyed, key + used);
        used += context->layout.level_words[level];
    }
    const void *row = row_set_upsert(&entries->caller_groups, key);
    *group = row ? (uint32_t)row_set_index_of(&entries->caller_groups, row) : 0;
    return row != NULL;
}

bool entries_find_callers(struct entries *entries, struct numbered_hist hist, uint32_t group,
                          const uint32_t *functions, size_t count, uint32_t *found)
{
    for (size_t first = 0; first < count; first += ROW_SET_BATCH) {
        size_t batch = min_u64(count - first, ROW_SET_BATCH);
        uint64_t keys[ROW_SET_BATCH];

        for (size_t i = 0; i < batch; i++) {
            keys[i] = (uint64_t)group << 32 | functions[first + i];
        }
        if (!row_set_upsert_batch(&entries->callers, keys, 1, batch, found + first)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct known_caller *known = (struct known_caller *)entries->callers.words + found[i];
        const struct entry like = {(uint32_t)hist.id, functions[i], .is_caller = true};

        if (known->entry) {
            found[i] = (uint32_t)known->entry - 1;
        } else if (find_entry(entries, hist.row, like, &found[i])) {
            known->entry = found[i] + 1;
        } else {
            return false;
        }
    }
    return true;
}
