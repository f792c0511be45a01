#include "common/profile/narrow_hists.h"

#include <assert.h>

#include "common/profile/schema.h"

static bool convert(struct profile *profile, const struct schema *wanted, struct error *error)
{
    const struct schema *held = profile_schema(profile, TABLE_HISTS);
    struct row_set *rows = &profile->tables[TABLE_HISTS];
    struct row_set converted = row_set_empty(wanted->key_words, wanted->row_words);
    struct column_map from;
    struct column_map to;

    if (held == wanted) {
        return true;
    }
    if (rows->count > 0 && !row_set_append(&converted, rows->count)) {
        return failure_memory(error);
    }
    schema_map_columns(held, &from);
    schema_map_columns(wanted, &to);
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *old_row = row_set_at(rows, i);
        uint64_t *new_row = row_set_at(&converted, i);

        for (size_t index = 0; index < to.count; index++) {
            if (to.word_of[index] != NO_WORD && from.word_of[index] != NO_WORD) {
                new_row[to.word_of[index]] = old_row[from.word_of[index]];
            }
        }
    }
    row_set_release(rows);
    *rows = converted;
    return true;
}

bool narrow_hists_narrow(struct profile *profile, struct error *error)
{
    assert(narrow_hists_suit(profile->has.dimensions) || profile_count(profile, TABLE_HISTS) == 0);
    return convert(profile, schema_of_narrow_hists(), error);
}

bool narrow_hists_widen(struct profile *profile, struct error *error)
{
    return convert(profile, schema_of(TABLE_HISTS), error);
}

bool narrow_hists_match(struct profile *a, struct profile *b, struct error *error)
{
    if (profile_has_wide_hists(a) == profile_has_wide_hists(b)) {
        return true;
    }
    struct profile *wide = profile_has_wide_hists(a) ? a : b;

    return narrow_hists_suit(wide->has.dimensions) ? narrow_hists_narrow(wide, error)
                                                   : narrow_hists_widen(wide == a ? b : a, error);
}
