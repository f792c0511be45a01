#include "cli/hists/request.h"

static int run_mem(int argc, char **argv);

const struct command mem_command = {
    .name = "mem",
    .summary = "where memory accesses were served and what they cost, like perf mem report",
    .usage = "[OPTION...] [SOURCE...]",
    .description = "Adds up memory samples by level, function, object, snoop, TLB and locking, or\n"
                   "by the keys that you choose. A sample costs its latency, and at least 1.",
    .examples = "hitmap mem perf.data\n"
                "hitmap mem -F overhead,op,cache,memory,snoop,dtlb,sym recordings/\n"
                "hitmap mem -t load -s mem --percentiles recordings/\n"
                "hitmap mem --period-weighted -s variable,sym recordings/",
    .run = run_mem,
};

static int run_mem(int argc, char **argv)
{
    static const struct option_spec specs[] = {
        {'t', "type", "LIST", OPTION_TEXT, REQUEST_FIELD(view.filters.operations),
         "count only these operations: load, store"},
        {0, "period-weighted", NULL, OPTION_FLAG, REQUEST_FIELD(view.period_weighted),
         "a sample costs its period times its latency, so sampling rates do not matter"},
        {'p', "phys-data", NULL, OPTION_FLAG, REQUEST_FIELD(view.physical),
         "add phys_daddr to the default keys"},
        {0, "data-page-size", NULL, OPTION_FLAG, REQUEST_FIELD(view.page_size),
         "add data_page_size to the default keys"},
        {'T', "type-profile", NULL, OPTION_FLAG, REQUEST_FIELD(view.type_profile),
         "default to the keys mem,snoop,tlb,type"},
        {0},
    };

    return hists_run(&mem_command, specs, true, argc, argv);
}
