/* The integrity check of a store. It is safe while the shard runs. */
#ifndef AGGREGATOR_STORE_CHECK_H
#define AGGREGATOR_STORE_CHECK_H

#include "aggregator/store/store.h"
#include "common/cluster/upload_info.h"
#include "common/profile/gaps.h"

/* Starts zeroed. */
struct check_result {
    uint64_t recordings;
    uint64_t too_new; /* recordings that only a newer hitmap can check */
    uint64_t rollups;
    uint64_t wrong_rollups; /* all of them were dropped */
    uint64_t sealed_rollups;
    struct gaps damage; /* a line for each recording that only a sound copy can mend */
    serial_list damaged_serials;
};

void check_result_release(struct check_result *result);

/* SQLite's own check of pages and indexes. At the first fault it fails, and sets `is_damaged`. */
MUST_CHECK bool store_check_pages(struct store *store, struct error *error);

/* The same, but in a large store it passes over the profiles and roll-ups. */
MUST_CHECK bool store_check_briefly(struct store *store, struct error *error);

/* Reads every profile, and compares it with its entry. Writes nothing. */
MUST_CHECK bool store_check_recordings(struct store *store, enum upload_check depth,
                                       struct check_result *result, struct error *error);

/*
 * Has the file repaired if it is damaged, and says so in `repair_summary`. Decodes every recording,
 * and merges each roll-up's members again to compare. Then rebuilds the roll-ups that were wrong,
 * or all of them if `rebuild_all`.
 */
MUST_CHECK bool store_check_and_repair(const char *folder, bool rebuild_all,
                                       struct buffer *repair_summary, struct check_result *result,
                                       struct error *error);

#endif
