#include "common/profile/containment.h"

bool containment_check_recordings(const struct profile *existing, const struct profile *fresh,
                                  struct error *error)
{
    CLEANUP(row_set_release) struct row_set ids = row_set_empty(2, 2);
    const struct recording_row *first_lost = NULL;
    size_t lost = 0;

    for (row_id id = 1; id <= profile_count(fresh, TABLE_RECORDINGS); id++) {
        const struct recording_row *row = profile_row(fresh, TABLE_RECORDINGS, id);

        if (!row_set_upsert(&ids, (uint64_t[]){row->id_high, row->id_low})) {
            return failure_memory(error);
        }
    }
    for (row_id id = 1; id <= profile_count(existing, TABLE_RECORDINGS); id++) {
        const struct recording_row *row = profile_row(existing, TABLE_RECORDINGS, id);

        if (!row_set_find(&ids, (uint64_t[]){row->id_high, row->id_low}) && lost++ == 0) {
            first_lost = row;
        }
    }
    return !first_lost ||
           failure(error, "this run lacks %zu of its %zu recordings, such as one of %s", lost,
                   profile_count(existing, TABLE_RECORDINGS),
                   profile_text(existing, first_lost->host));
}
