/* The planner's two layers against exhaustive search, on PMUs that no vendor has built. */
#include "support/testing.h"

#include "collector/metrics/pmu_rules.h"
#include "support/random.h"

enum {
    CLAIM_COUNT = 8,
    ITEM_COUNT = 8,
    COUNTER_COUNT = 5,
};

struct random_pmu {
    struct pmu_claim claims[CLAIM_COUNT];
    struct pmu_rules rules;
    struct packing_problem problem;
    size_t register_atom[CLAIM_COUNT];
};

static void make_pmu(uint64_t *seed, struct random_pmu *pmu)
{
    *pmu = (struct random_pmu){.rules = {pmu->claims, CLAIM_COUNT, 0, false}};
    for (size_t i = 0; i < CLAIM_COUNT; i++) {
        pmu->claims[i].demands.counters = 1 + random_below(seed, COUNTER_BIT(COUNTER_COUNT) - 1);
        if (random_below(seed, 3) == 0) {
            pmu->claims[i].demands.extra_register = 1;
            pmu->claims[i].demands.register_count = 2;
            pmu->claims[i].register_value = random_below(seed, 4);
        }
    }
    pmu->rules.watchdog_counters = random_below(seed, 2) * (COUNTER_BIT(COUNTER_COUNT) - 1);
    assert_succeeds(pmu_rules_describe(&pmu->rules, &pmu->problem, pmu->register_atom, &error));
}

static bool counters_suffice(const struct random_pmu *pmu, uint64_t members, uint64_t taken)
{
    if (members == 0) {
        return !pmu->rules.watchdog_counters || (pmu->rules.watchdog_counters & ~taken);
    }
    uint64_t wanted = pmu->claims[__builtin_ctzll(members)].demands.counters & ~taken;
    for (; wanted; wanted &= wanted - 1) {
        if (counters_suffice(pmu, members & (members - 1), taken | (wanted & -wanted))) {
            return true;
        }
    }
    return false;
}

/* `members` has a bit for each claim. */
static bool can_run(const struct random_pmu *pmu, uint64_t members)
{
    uint64_t values = 0;

    for (size_t i = 0; i < CLAIM_COUNT; i++) {
        if ((members >> i & 1) && pmu->claims[i].demands.extra_register) {
            values |= UINT64_C(1) << pmu->claims[i].register_value;
        }
    }
    return __builtin_popcountll(values) <= 2 && counters_suffice(pmu, members, 0);
}

static index_list atoms_of(const struct random_pmu *pmu, uint64_t members, bool with_registers)
{
    index_list atoms = {0};

    for (size_t i = 0; i < CLAIM_COUNT; i++) {
        if (members >> i & 1) {
            require(ARRAY_PUSH(&atoms, i));
            require(ARRAY_PUSH(&atoms, with_registers ? pmu->register_atom[i] : i));
        }
    }
    packing_sort_indexes(&atoms);
    return atoms;
}

static void check_assignment(const struct random_pmu *pmu, uint64_t members)
{
    AUTO_ARRAY index_list claims = atoms_of(pmu, members, false);
    unsigned counters[CLAIM_COUNT];
    uint64_t taken = 0;

    require(pmu_rules_assign(&pmu->rules, &claims, counters));
    for (size_t i = 0; i < claims.count; i++) {
        assert_true(pmu->claims[claims.items[i]].demands.counters & ~taken &
                    COUNTER_BIT(counters[i]));
        taken |= COUNTER_BIT(counters[i]);
    }
    assert_true(counters_suffice(pmu, 0, taken));
}

static void a_group_fits_exactly_when_it_can_run(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        struct random_pmu pmu;

        make_pmu(&seed, &pmu);
        for (uint64_t members = 1; members < 1 << CLAIM_COUNT; members++) {
            AUTO_ARRAY index_list atoms = atoms_of(&pmu, members, true);

            assert_int_equal(packing_fits(&pmu.problem, &atoms), can_run(&pmu, members));
            if (can_run(&pmu, members)) {
                check_assignment(&pmu, members);
            }
        }
        packing_problem_release(&pmu.problem);
    }
}

static size_t fewest_bins(const struct random_pmu *pmu, const uint64_t *items, size_t next,
                          uint64_t *bins, size_t used)
{
    size_t fewest = next == ITEM_COUNT ? used : SIZE_MAX;

    for (size_t bin = 0; bin <= used && next < ITEM_COUNT; bin++) {
        uint64_t before = bins[bin];

        bins[bin] |= items[next];
        if (can_run(pmu, bins[bin])) {
            fewest =
                min_u64(fewest, fewest_bins(pmu, items, next + 1, bins, max_u64(used, bin + 1)));
        }
        bins[bin] = before;
    }
    return fewest;
}

static void small_problems_get_the_fewest_groups(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 100; round++) {
        struct random_pmu pmu;
        uint64_t items[ITEM_COUNT];
        uint64_t bins[ITEM_COUNT] = {0};
        size_t bin_of_item[ITEM_COUNT];
        size_t bin_count;

        make_pmu(&seed, &pmu);
        for (size_t i = 0; i < ITEM_COUNT; i++) {
            do {
                items[i] = 1 + random_below(&seed, (1 << CLAIM_COUNT) - 1);
            } while (!can_run(&pmu, items[i]) || __builtin_popcountll(items[i]) > 3);
            require(ARRAY_PUSH(&pmu.problem.items, atoms_of(&pmu, items[i], true)));
        }
        assert_succeeds(packing_solve(&pmu.problem, bin_of_item, &bin_count, &error));
        assert_int_equal(bin_count, fewest_bins(&pmu, items, 0, bins, 0));
        for (size_t i = 0; i < ITEM_COUNT; i++) {
            require(bin_of_item[i] < bin_count);
            bins[bin_of_item[i]] |= items[i];
            assert_true(can_run(&pmu, bins[bin_of_item[i]]));
        }
        packing_problem_release(&pmu.problem);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_fits_exactly_when_it_can_run),
        cmocka_unit_test(small_problems_get_the_fewest_groups),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
