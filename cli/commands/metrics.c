#include <stddef.h>

#include "cli/metrics/subcommands.h"

static const struct command *const subcommands[] = {
    &metrics_plan_command,
    &metrics_record_command,
    &metrics_report_command,
    &metrics_list_command,
    NULL,
};

const struct command metrics_command = {
    .name = "metrics",
    .summary = "plan, record and report counter metrics, like perf stat -M",
    .usage = "COMMAND [OPTIONS]",
    .description =
        "Packs the events of metrics into groups that the hardware can schedule, counts\n"
        "them with perf stat, and evaluates them over any number of hosts.",
    .examples = "hitmap metrics plan --event-dir perfmon --cpu-model SPR -M TopdownL3\n"
                "hitmap metrics record --event-dir perfmon -M TopdownL2,contention -o web1.csv\n"
                "hitmap metrics report web*.csv --event-dir perfmon -M TopdownL2,contention",
    .subcommands = subcommands,
};
