/* Saved perf stat output, into a profile and on to the counts that formulas read. */
#include "target.h"

#include "collector/metrics/stat_text.h"
#include "reporter/metrics/host_counts.h"

static void read_as_operands(const struct profile *profile)
{
    CLEANUP(catalog_free_at) struct catalog *catalog = catalog_new("fuzz", DIALECT_PERF);
    CLEANUP(host_counts_release)
    struct host_counts counts = {.profile = profile, .catalog = catalog};
    struct operand operands[OPERAND_ONE + 1];
    struct metric metric = {.operands = {operands, LENGTH_OF(operands), LENGTH_OF(operands)}};
    double values[LENGTH_OF(operands)];
    struct error error;

    if (!catalog || !host_counts_load(&counts, 1, &error)) {
        return;
    }
    for (size_t i = 0; i < LENGTH_OF(operands); i++) {
        operands[i] =
            (struct operand){(enum operand_kind)i, i % catalog->events.count, "CPU_COUNT", 1, true};
    }
    (void)host_counts_operands(&counts, &metric, values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_PROFILE struct profile *profile = NULL;
    struct profile_needs needs = {.tables = TABLE_BIT(TABLE_COUNTS) | TABLE_BIT(TABLE_FACTS)};
    struct error error;

    (void)stat_text_sniff(data, size);
    if (stat_text_collect("fuzz.csv", data, size, NULL, needs, &profile, &error)) {
        read_as_operands(profile);
    }
    return 0;
}
