/* Choosing rows of a profile, to merge only those. */
#ifndef COMMON_PROFILE_ROW_MARKS_H
#define COMMON_PROFILE_ROW_MARKS_H

#include "common/profile/profile.h"

enum {
    ROW_TAKEN = 1,
    ROW_EDITED,
};

/* For each row of a table, by its id: 0 to leave it out, or one of the above. Starts zeroed. */
struct row_marks {
    uint8_t *of[TABLE_COUNT];
    void (*edit)(enum table_id table, void *row); /* a copy, before its ids are translated */
};

/* Leaves out every row. False when memory runs out. */
MUST_CHECK bool row_marks_init(struct row_marks *marks, const struct profile *profile);
void row_marks_release(struct row_marks *marks);

/* Marks the unmarked rows that marked ones refer to: as edited if they are in `edited_tables`. */
void row_marks_add_referred(struct row_marks *marks, const struct profile *profile,
                            uint64_t edited_tables);

/* As profile_merge_part, for the marked rows. Whatever one of those refers to must be among them.
 */
MUST_CHECK bool profile_merge_marked(struct profile *into, const struct profile *from,
                                     const struct row_marks *marks, struct error *error);

#endif
