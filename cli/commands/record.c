#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "collector/record/perf_command.h"
#include "collector/record/record.h"
#include "common/util/stop_signals.h"

extern const struct command record_command;

struct record_options {
    struct record_request request;
    const char *method;
    bool dry_run;
    bool quiet;
};

#define FIELD(name) offsetof(struct record_options, name)

static const struct option_spec specs[] = {
    {'o', "output", "FILE", OPTION_OUTPUT, FIELD(request.output), "default: perf.data"},
    {0, "method", "METHOD", OPTION_TEXT, FIELD(method),
     "hardware (PEBS, IBS or SPE), timer, or auto:\nthe first of them that works (default)"},
    {'p', "pid", "PIDS", OPTION_TEXT, FIELD(request.pids), "record these running processes"},
    {'a', "all-cpus", NULL, OPTION_FLAG, FIELD(request.whole_system),
     "record the whole system, as is done when there\nis no command and no pid"},
    {'C', "cpu", "CPUS", OPTION_TEXT, FIELD(request.cpus), "record all that runs on these CPUs"},
    {0, "duration", "TIME", OPTION_TIME_LIMIT, FIELD(request.duration_ns),
     "such as 10s; default: until Ctrl-C"},
    {'F', "freq", "HZ", OPTION_NUMBER, FIELD(request.frequency_hz),
     "samples a second for each CPU (default 4000;\nfor the timer, 2500)"},
    {'c', "count", "PERIOD", OPTION_NUMBER, FIELD(request.period),
     "a fixed period instead (for SPE, default 65536)"},
    {'l', "ldlat", "CYCLES", OPTION_NUMBER, FIELD(request.least_latency_cycles),
     "PEBS and SPE: leave out quicker loads (default 30)"},
    {'g', "call-stacks", NULL, OPTION_FLAG, FIELD(request.call_stacks),
     "record callers, by frame pointers"},
    {'u', "all-user", NULL, OPTION_FLAG, FIELD(request.user_only), "leave out the kernel"},
    {0, "no-jvm", NULL, OPTION_FLAG, FIELD(request.skips_jvms),
     "do not read code and class layouts from JVMs"},
    {0, "perf", "PROGRAM", OPTION_TEXT, FIELD(request.perf),
     "default: $HITMAP_PERF, or perf on the PATH"},
    {0, "dry-run", NULL, OPTION_FLAG, FIELD(dry_run), "print the perf command and run nothing"},
    {'q', "quiet", NULL, OPTION_FLAG, FIELD(quiet), "do not say which method is used"},
    {0},
};

/* Whether the option in this word takes the next word as its value. */
static bool takes_next_word(const char *word)
{
    bool is_long = word[1] == '-';

    for (const char *letter = word + 1; *letter; letter++) {
        for (const struct option_spec *spec = specs; spec->name; spec++) {
            if (spec->value_name &&
                (is_long ? strcmp(word + 2, spec->name) == 0 : spec->letter == *letter)) {
                return is_long || letter[1] == '\0';
            }
        }
    }
    return false;
}

/* As in perf, the command starts at the first word that is no option, and keeps its own options. */
static int count_option_words(int argc, char **argv)
{
    int count = 0;

    while (count < argc && argv[count][0] == '-' && argv[count][1] != '\0') {
        if (strcmp(argv[count], "--") == 0) {
            return count + 1;
        }
        count += takes_next_word(argv[count]) && count + 1 < argc ? 2 : 1;
    }
    return count;
}

static bool print_command(const struct record_request *request, struct error *error)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct record_plan plan;

    if (!record_plan_guess(request, &plan, error)) {
        return false;
    }
    record_plan_append_command(&plan, &text);
    return buffer_check(&text, error) &&
           (puts(buffer_text(&text)) >= 0 || failure_errno(error, "cannot print"));
}

static bool record(const struct record_options *options, struct error *error)
{
    const struct record_request *request = &options->request;
    const string_list program = {.items = request->command.items,
                                 .count = min_u64(request->command.count, 1)};
    AUTO_CLOSE int stop_descriptor = -1;
    CLEANUP(record_outcome_release) struct record_outcome outcome = {0};
    struct record_plan plan;

    /* The option parser sees neither the command nor the default output. */
    if (!overwrite_check(record_request_output(request), FILE_KIND_RECORDING, &program, error) ||
        !record_plan_find(request, &plan, error) || !stop_signals_catch(&stop_descriptor, error)) {
        return false;
    }
    if (plan.caveat[0]) {
        command_warn("%s", plan.caveat);
    }
    if (!options->quiet) {
        command_warn("%s", record_plan_summarize(&plan).text);
    }
    if (!record_run(&plan, stop_descriptor, &outcome, error)) {
        return false;
    }
    if (outcome.keeping_problem.message[0]) {
        command_warn("names may be missing: %s", outcome.keeping_problem.message);
    }
    if (outcome.jvm_problem.message[0]) {
        command_warn("%s", outcome.jvm_problem.message);
    }
    if (outcome.command_status != 0) {
        command_warn("%s ended with status %d; the recording is whole", request->command.items[0],
                     outcome.command_status);
    }
    return true;
}

static int run(int argc, char **argv)
{
    struct record_options options = {0};
    struct option_group group = {"Options", specs, &options};
    int option_words = count_option_words(argc, argv);
    struct error error;
    int status;

    if (!options_parse(&record_command, &group, 1, option_words, argv, NULL, &status)) {
        return status;
    }
    options.request.command = (string_list){
        .items = (const char **)argv + option_words,
        .count = (size_t)(argc - option_words),
    };
    bool done =
        record_method_parse(options.method, &options.request.method, &error) &&
        (options.dry_run ? print_command(&options.request, &error) : record(&options, &error));
    return done ? EXIT_DONE : command_fail(&error);
}

const struct command record_command = {
    .name = "record",
    .summary = "perf record, set up for this machine",
    .usage = "[OPTION]... [-- COMMAND [ARGUMENT]...]",
    .description = "Records a command, running processes or the whole system with perf. Uses the "
                   "CPU's memory\n"
                   "sampling where there is any, and otherwise the timer with the registers.",
    .examples = "hitmap record -- ./server --port 8080\n"
                "hitmap record -p 1234 --duration 10s -o server.data\n"
                "hitmap record -a --duration 10s --dry-run",
    .run = run,
    .writes = FILE_KIND_RECORDING,
};
