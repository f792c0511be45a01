/*
 * A shard's part of a query: the merge of exactly the recordings that it was given to own. A
 * roll-up stands in for its members when all of them are wanted; the rest come from the ledger.
 */
#ifndef AGGREGATOR_STORE_ANSWER_H
#define AGGREGATOR_STORE_ANSWER_H

#include <stdatomic.h>

#include "aggregator/store/store.h"
#include "common/profile/finding_totals.h"
#include "common/profile/gaps.h"
#include "common/profile/scope.h"
#include "common/profile/service_list.h"

enum question_kind {
    ASK_PROFILE,
    ASK_SERVICES,
    ASK_FINDING_TOTALS, /* the scope's needs are those of finding_totals_needs */
};

/* All borrowed. */
struct question {
    const uint64_t *serials;
    size_t serial_count;
    enum question_kind kind;
    struct profile_scope scope; /* for SCOPE_PART, each of the recordings has that service */
    enum line_span span;
    uint32_t reader_format;
    bool exact;    /* give up if any is gone */
    bool may_seal; /* the full roll-ups that it would use */
    const atomic_bool *cancel;
};

/* Starts zeroed. */
struct answer {
    struct buffer profile; /* a .hitmap file; or one of the next two; none if `is_stale` */
    struct service_list services;
    struct finding_totals totals;
    struct gaps problems; /* recordings that are gone, damaged or too new, and so left out */
    serial_list damaged_recordings;
    serial_list damaged_rollups; /* the ledger stood in for them */
    bool is_stale;
    uint64_t rollups_sealed;
    uint64_t rollups_read;
    uint64_t recordings_read; /* from the ledger */
};

/* Reads one snapshot. Release the answer after a failure too. */
MUST_CHECK bool answer_question(struct store *store, const struct question *question,
                                struct answer *answer, struct error *error);
void answer_release(struct answer *answer);

#endif
