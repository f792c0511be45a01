#include "common/profile/verdict.h"

enum {
    /* Hints count only from this many separate instances. */
    POOLED_INSTANCES = 8,
    /* Under true sharing a few samples often miss each other's bytes, so hints at false sharing
     * must be nearly unanimous. */
    POOLED_FALSE_MAJORITY = 20,
    /* The smaller kind of sharing makes a verdict mixed from one part in this many. */
    MIXED_PARTS = 5,
    /* Judged instances speak for the rest from one part in this many of the contention. */
    REPRESENTATIVE_PARTS = 10,
};

void judgement_tally_add(struct judgement_tally *sum, const struct judgement_tally *more)
{
    for (size_t i = 0; i < JUDGEMENT_COUNT; i++) {
        sum->instances[i] = add_saturating(sum->instances[i], more->instances[i]);
        sum->contended[i] = add_saturating(sum->contended[i], more->contended[i]);
    }
}

static enum verdict weigh_sharing(uint128 falsely, uint128 truly, uint128 mixed)
{
    /* A mixed instance is some of each. */
    uint128 total = 2 * (falsely + truly + mixed);

    if ((2 * truly + mixed) * MIXED_PARTS < total) {
        return VERDICT_FALSE_SHARING;
    }
    if ((2 * falsely + mixed) * MIXED_PARTS < total) {
        return VERDICT_TRUE_SHARING;
    }
    return VERDICT_MIXED;
}

static enum verdict pool_hints(const struct judgement_tally *tally)
{
    const uint64_t *instances = tally->instances;
    uint128 falsely = (uint128)instances[JUDGED_HINTS_FALSE] + instances[JUDGED_FALSE];
    uint128 truly =
        (uint128)instances[JUDGED_HINTS_TRUE] + instances[JUDGED_TRUE] + instances[JUDGED_MIXED];

    /* Objects that one thread keeps to itself now and then change hands, which is not sharing. */
    if (falsely + truly <= instances[JUDGED_SINGLE_THREAD]) {
        return VERDICT_UNCLEAR;
    }
    if (falsely >= POOLED_INSTANCES && falsely >= truly * POOLED_FALSE_MAJORITY) {
        return VERDICT_FALSE_SHARING;
    }
    if (truly >= POOLED_INSTANCES && truly >= 2 * falsely) {
        return VERDICT_TRUE_SHARING;
    }
    return VERDICT_UNCLEAR;
}

static enum judgement commonest_obstacle(const struct judgement_tally *tally)
{
    const uint64_t *contended = tally->contended;
    uint128 too_few = (uint128)contended[JUDGED_TOO_FEW] + contended[JUDGED_HINTS_FALSE] +
                      contended[JUDGED_HINTS_TRUE];

    if (contended[JUDGED_READ_ONLY] > too_few &&
        contended[JUDGED_READ_ONLY] >= contended[JUDGED_NO_WRITER]) {
        return JUDGED_READ_ONLY;
    }
    return contended[JUDGED_NO_WRITER] > too_few ? JUDGED_NO_WRITER : JUDGED_TOO_FEW;
}

struct conclusion verdict_conclude(const struct judgement_tally *tally)
{
    const uint64_t *contended = tally->contended;
    uint128 shared =
        (uint128)contended[JUDGED_FALSE] + contended[JUDGED_TRUE] + contended[JUDGED_MIXED];
    uint128 alone = contended[JUDGED_SINGLE_THREAD];
    uint128 total = 0;

    for (size_t i = 0; i < JUDGEMENT_COUNT; i++) {
        total += contended[i];
    }
    if (shared && shared * REPRESENTATIVE_PARTS >= total && shared * MIXED_PARTS >= alone) {
        return (struct conclusion){
            .verdict = weigh_sharing(contended[JUDGED_FALSE], contended[JUDGED_TRUE],
                                     contended[JUDGED_MIXED]),
        };
    }
    enum verdict pooled = pool_hints(tally);
    if (pooled != VERDICT_UNCLEAR) {
        return (struct conclusion){.verdict = pooled, .pooled = true};
    }
    /* Rarely sampled instances that showed one thread do not speak against this. */
    if (alone && alone * REPRESENTATIVE_PARTS >= total &&
        2 * alone > total - contended[JUDGED_TOO_FEW]) {
        return (struct conclusion){.verdict = VERDICT_SINGLE_THREAD};
    }
    return (struct conclusion){.verdict = VERDICT_UNCLEAR, .because = commonest_obstacle(tally)};
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        "false-sharing", "true-sharing", "mixed", "single-thread", "unclear",
    };

    return verdict < VERDICT_COUNT ? names[verdict] : "unclear";
}

const char *judgement_name(enum judgement judgement)
{
    static const char *const names[JUDGEMENT_COUNT] = {
        "too-few-samples", "false-sharing", "true-sharing", "mixed",     "single-thread",
        "hints-false",     "hints-true",    "no-writer",    "read-only",
    };

    return judgement < JUDGEMENT_COUNT ? names[judgement] : "unknown";
}
