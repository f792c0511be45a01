#include "cli/hists/request.h"

static int run_report(int argc, char **argv);

const struct command report_command = {
    .name = "report",
    .summary = "where the samples fell, like perf report",
    .usage = "[OPTION...] [SOURCE...]",
    .description = "Adds up the samples of each event by command, object and function, or by the\n"
                   "keys that you choose, over any number of recordings and profiles.",
    .examples = "hitmap report perf.data\n"
                "hitmap report --group -n -s dso,sym recordings/\n"
                "hitmap report --hierarchy -s host,comm,sym --percent-limit 1 recordings/\n"
                "hitmap report --format folded perf.data",
    .run = run_report,
};

static int run_report(int argc, char **argv)
{
    static const struct option_spec specs[] = {
        {0, "mem-mode", NULL, OPTION_FLAG, REQUEST_FIELD(view.memory), "the same as hitmap mem"},
        {0},
    };

    return hists_run(&report_command, specs, false, argc, argv);
}
