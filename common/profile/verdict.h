/* What one contended line was judged to be where it was recorded, and what many of them add up to.
 */
#ifndef COMMON_PROFILE_VERDICT_H
#define COMMON_PROFILE_VERDICT_H

#include "common/util/basics.h"

/* Of one instance. These numbers are stored in profiles. */
enum judgement {
    JUDGED_TOO_FEW,       /* one thread was seen, too rarely to rule out others */
    JUDGED_FALSE,         /* threads touch disjoint bytes, and one writes */
    JUDGED_TRUE,          /* threads touch the bytes that another writes */
    JUDGED_MIXED,         /* much of both */
    JUDGED_SINGLE_THREAD, /* one thread at a time, which moved between CPUs */
    JUDGED_HINTS_FALSE,   /* too few samples to stand alone; counts when pooled */
    JUDGED_HINTS_TRUE,
    JUDGED_NO_WRITER, /* several threads, and no write by another was sampled */
    JUDGED_READ_ONLY, /* the memory cannot be written */
    JUDGEMENT_COUNT,
};

struct judgement_tally {
    uint64_t instances[JUDGEMENT_COUNT];
    uint64_t contended[JUDGEMENT_COUNT]; /* their contended loads, or their stalls if inferred */
};

enum verdict {
    VERDICT_FALSE_SHARING,
    VERDICT_TRUE_SHARING,
    VERDICT_MIXED,
    VERDICT_SINGLE_THREAD,
    VERDICT_UNCLEAR,
    VERDICT_COUNT,
};

struct conclusion {
    enum verdict verdict;
    bool pooled;            /* no instance sufficed alone: it rests on the hints of many */
    enum judgement because; /* for an unclear verdict, the commonest obstacle */
};

void judgement_tally_add(struct judgement_tally *sum, const struct judgement_tally *more);

struct conclusion verdict_conclude(const struct judgement_tally *tally);

const char *verdict_name(enum verdict verdict);       /* "false-sharing" */
const char *judgement_name(enum judgement judgement); /* "no-writer" */

#endif
