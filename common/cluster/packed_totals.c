#include "common/cluster/packed_totals.h"

#include <assert.h>
#include <string.h>

enum {
    SUM_WORDS = 28,
    WHOLE_WORDS = 3 * SAMPLER_COUNT,
};

static_assert(offsetof(struct finding_total, judged) + SUM_WORDS * sizeof(uint64_t) ==
                  sizeof(struct finding_total),
              "a new judgement or sampler needs a field of its own in FindingTotals");

bool packed_totals_make(const struct finding_totals *totals, struct arena *arena,
                        Wire__FindingTotals **message, struct error *error)
{
    size_t count = totals->findings.count;
    Wire__FindingTotals *made = arena_alloc(arena, 1, sizeof(*made));
    uint64_t *words = arena_alloc(arena, count * (3 + SUM_WORDS) + WHOLE_WORDS, sizeof(*words));

    if (!made || !words) {
        return failure_memory(error);
    }
    wire__finding_totals__init(made);
    made->n_keys = made->n_evidence = made->n_programs = count;
    made->n_sums = count * SUM_WORDS;
    made->n_whole = WHOLE_WORDS;
    made->keys = words;
    made->evidence = made->keys + count;
    made->programs = made->evidence + count;
    made->sums = made->programs + count;
    made->whole = made->sums + made->n_sums;
    for (size_t i = 0; i < count; i++) {
        const struct finding_total *total = row_set_at(&totals->findings, i);

        made->keys[i] = total->key;
        made->evidence[i] = total->evidence;
        made->programs[i] = total->program;
        memcpy(&made->sums[i * SUM_WORDS],
               (const char *)total + offsetof(struct finding_total, judged),
               SUM_WORDS * sizeof(uint64_t));
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        made->whole[3 * sampler] = totals->contention[sampler];
        made->whole[3 * sampler + 1] = totals->cost[sampler].low;
        made->whole[3 * sampler + 2] = totals->cost[sampler].high;
    }
    *message = made;
    return true;
}

bool packed_totals_add(const Wire__FindingTotals *message, struct finding_totals *totals,
                       struct error *error)
{
    struct finding_totals whole = finding_totals_empty(totals->span);

    if (!message || message->n_evidence != message->n_keys ||
        message->n_programs != message->n_keys || message->n_sums != message->n_keys * SUM_WORDS ||
        message->n_whole != WHOLE_WORDS) {
        return failure(error, "malformed totals of findings");
    }
    for (size_t i = 0; i < message->n_keys; i++) {
        struct finding_total total = {
            .key = message->keys[i],
            .evidence = message->evidence[i] ? EVIDENCE_INFERRED : EVIDENCE_MEASURED,
            .program = message->programs[i],
        };

        memcpy((char *)&total + offsetof(struct finding_total, judged),
               &message->sums[i * SUM_WORDS], SUM_WORDS * sizeof(uint64_t));
        if (!finding_totals_add_finding(totals, &total, error)) {
            return false;
        }
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        const uint64_t *words = &message->whole[3 * sampler];

        whole.contention[sampler] = words[0];
        whole.cost[sampler] = (struct wide_sum){words[1], words[2]};
    }
    return finding_totals_add(totals, &whole, error);
}
