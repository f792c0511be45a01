/*
 * What a source code means is up to each core's designer. Where we do not know the core or the
 * code, the architected event bits say what they can.
 */
#include "collector/perfdata/spe/data_src.h"

#include <linux/perf_event.h>

#include "common/profile/sampler_table.h"
#include "common/util/basics.h"

/* The fields of a data_src that say where the data was; zero is unset. */
struct data_origin {
    uint16_t level;
    uint8_t level_number;
    uint8_t snoop;
    bool peer;
    bool remote;
};

#define HIT_IN(place) (PERF_MEM_LVL_##place | PERF_MEM_LVL_HIT)
#define NUMBER(place) PERF_MEM_LVLNUM_##place
#define SNOOP(result) PERF_MEM_SNOOP_##result

enum {
    SOURCE_CODES = 19
};

static const struct data_origin common_sources[SOURCE_CODES] = {
    [0] = {HIT_IN(L1), NUMBER(L1), .snoop = SNOOP(NONE)},
    [8] = {HIT_IN(L2), NUMBER(L2), .snoop = SNOOP(NONE)},
    [9] = {HIT_IN(L2), NUMBER(L2), .peer = true},
    [10] = {HIT_IN(L3), NUMBER(L3), .peer = true},
    [11] = {HIT_IN(L3), NUMBER(L3), .snoop = SNOOP(HIT)},
    [12] = {HIT_IN(L3), NUMBER(L3), .peer = true},
    [13] = {PERF_MEM_LVL_NA, NUMBER(NA), .peer = true, .remote = true},
    [14] = {HIT_IN(LOC_RAM), NUMBER(RAM), .snoop = SNOOP(NONE)},
};

static const struct data_origin ampere_sources[SOURCE_CODES] = {
    [0] = {HIT_IN(L2), NUMBER(L2), .peer = true},
    [3] = {HIT_IN(L3), NUMBER(L3), .snoop = SNOOP(HIT)},
    [5] = {PERF_MEM_LVL_NA, NUMBER(NA), .peer = true, .remote = true},
    [7] = {HIT_IN(LOC_RAM), NUMBER(RAM), .snoop = SNOOP(NONE)},
    [8] = {HIT_IN(L1), NUMBER(L1), .snoop = SNOOP(NONE)},
    [9] = {HIT_IN(L2), NUMBER(L2), .snoop = SNOOP(NONE)},
};

static const struct data_origin hisilicon_sources[SOURCE_CODES] = {
    [0] = {HIT_IN(L2), NUMBER(L2), .peer = true},
    [1] = {HIT_IN(L2), NUMBER(L2), .snoop = SNOOP(HITM), .peer = true},
    [2] = {HIT_IN(L3), NUMBER(L3), .snoop = SNOOP(HIT)},
    [3] = {HIT_IN(L3), NUMBER(L3), .snoop = SNOOP(HITM)},
    [4] = {HIT_IN(REM_CCE1), NUMBER(L3), .peer = true},
    [5] = {HIT_IN(REM_CCE1), NUMBER(L3), .snoop = SNOOP(HITM), .peer = true},
    [6] = {PERF_MEM_LVL_REM_CCE2, NUMBER(ANY_CACHE), .peer = true, .remote = true},
    [7] = {PERF_MEM_LVL_REM_CCE2, NUMBER(ANY_CACHE), SNOOP(HITM), .peer = true, .remote = true},
    [8] = {HIT_IN(LOC_RAM), NUMBER(RAM), .snoop = SNOOP(NONE)},
    [9] = {HIT_IN(REM_RAM1), NUMBER(RAM), .remote = true},
    [13] = {HIT_IN(IO), NUMBER(IO), .snoop = SNOOP(NONE)},
    [16] = {HIT_IN(L2), NUMBER(L2), .snoop = SNOOP(NONE)},
    [17] = {HIT_IN(L2), NUMBER(L2), .snoop = SNOOP(HITM)},
    [18] = {HIT_IN(L1), NUMBER(L1), .snoop = SNOOP(NONE)},
};

static const struct data_origin *sources_of(uint64_t midr)
{
    static const struct data_origin *const sources[] = {
        [SPE_CODES_COMMON] = common_sources,
        [SPE_CODES_AMPERE] = ampere_sources,
        [SPE_CODES_HISILICON] = hisilicon_sources,
    };

    return sources[sampler_table_spe_codes(midr)];
}

static struct data_origin source_from_code(const struct spe_record *record, uint64_t midr)
{
    const struct data_origin *sources = sources_of(midr);

    if (!sources) {
        return (struct data_origin){0};
    }
    struct data_origin listed =
        record->source < SOURCE_CODES ? sources[record->source] : (struct data_origin){0};
    /* A store has no source. */
    if (record->operation == SPE_STORE && (listed.level || sources != ampere_sources)) {
        return (struct data_origin){PERF_MEM_LVL_NA, NUMBER(NA), .snoop = SNOOP(NA)};
    }
    return listed;
}

/* Holds if the event bits under `mask` are `value`. */
struct level_rule {
    uint64_t mask;
    uint64_t value;
    uint16_t level;
    uint8_t level_number;
};

#define IF_HIT(cache, place)                                                            \
    {                                                                                   \
        SPE_##cache##_ACCESS | SPE_##cache##_MISS, SPE_##cache##_ACCESS, HIT_IN(place), \
            NUMBER(place)                                                               \
    }
#define IF_MISSED(cache, place)                                                           \
    {                                                                                     \
        SPE_##cache##_MISS, SPE_##cache##_MISS, PERF_MEM_LVL_##place | PERF_MEM_LVL_MISS, \
            NUMBER(place)                                                                 \
    }

/* Each list ends with a rule that always holds. */
static const struct level_rule load_rules[] = {
    IF_HIT(L1, L1),     {SPE_RECENTLY_FETCHED, SPE_RECENTLY_FETCHED, HIT_IN(LFB), NUMBER(LFB)},
    IF_HIT(L2, L2),     IF_HIT(LLC, L3),
    IF_MISSED(LLC, L3), IF_MISSED(L2, L2),
    IF_MISSED(L1, L1),  {0, 0, PERF_MEM_LVL_NA, NUMBER(NA)},
};

static const struct level_rule store_rules[] = {
    IF_MISSED(LLC, L3),
    IF_HIT(LLC, L3),
    IF_MISSED(L2, L2),
    IF_HIT(L2, L2),
    IF_MISSED(L1, L1),
    IF_HIT(L1, L1),
    {0, 0, PERF_MEM_LVL_NA, NUMBER(NA)},
};

static void set_level_from_events(const struct spe_record *record, struct data_origin *source)
{
    const struct level_rule *rule = record->operation == SPE_STORE ? store_rules : load_rules;
    uint64_t events = record->operation == SPE_VECTOR_ARITHMETIC ? 0 : record->events;

    while ((events & rule->mask) != rule->value) {
        rule++;
    }
    source->level = rule->level;
    source->level_number = rule->level_number;
}

static uint8_t snoop_from_events(uint64_t events, const struct spe_core *core)
{
    if (events & SPE_SNOOPED) {
        return events & SPE_MODIFIED ? SNOOP(HITM) : SNOOP(HIT);
    }
    return core->supported_events & SPE_SNOOPED ? SNOOP(NONE) : SNOOP(NA);
}

static uint64_t tlb_from_events(uint64_t events)
{
    if (!(events & (SPE_TLB_ACCESS | SPE_TLB_WALK))) {
        return 0;
    }
    return PERF_MEM_TLB_WK | (events & SPE_TLB_WALK ? PERF_MEM_TLB_MISS : PERF_MEM_TLB_HIT);
}

uint64_t spe_data_src(const struct spe_record *record, const struct spe_core *core)
{
    static const uint64_t operations[] = {[SPE_LOAD] = PERF_MEM_OP_LOAD,
                                          [SPE_STORE] = PERF_MEM_OP_STORE,
                                          [SPE_VECTOR_ARITHMETIC] = PERF_MEM_OP_NA};

    if (record->operation == SPE_OTHER) {
        return 0;
    }
    struct data_origin source = source_from_code(record, core->midr);
    if (!source.level) {
        set_level_from_events(record, &source);
    }
    if (!source.snoop) {
        source.snoop = snoop_from_events(record->events, core);
    }
    source.remote |= (record->events & SPE_REMOTE) != 0;

    return operations[record->operation] << PERF_MEM_OP_SHIFT |
           (uint64_t)source.level << PERF_MEM_LVL_SHIFT |
           (uint64_t)source.snoop << PERF_MEM_SNOOP_SHIFT |
           tlb_from_events(record->events) << PERF_MEM_TLB_SHIFT |
           (uint64_t)source.level_number << PERF_MEM_LVLNUM_SHIFT |
           (uint64_t)source.remote << PERF_MEM_REMOTE_SHIFT |
           (source.peer ? (uint64_t)PERF_MEM_SNOOPX_PEER << PERF_MEM_SNOOPX_SHIFT : 0);
}
