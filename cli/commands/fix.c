#include <string.h>

#include "cli/findings/gate_options.h"
#include "cli/origin.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "reporter/coverage/view.h"
#include "reporter/fix/view.h"
#include "reporter/hunt/view.h"

struct fix_request {
    struct source_options sources;
    struct output_options output;
    struct gate_options judging;
    struct fix_options view;
    string_list source_folders;
    bool as_patch;
    enum format format; /* 0 for a patch */
    struct source_tree tree;
    struct loaded_sources loaded;
    struct findings findings;
};

#define FIELD(name) offsetof(struct fix_request, name)

static const struct option_spec specs[] = {
    {0, "finding", "ID", OPTION_LIST, FIELD(view.wanted),
     "fix this finding alone; takes its id or its object, and may be repeated"},
    {0, "all", NULL, OPTION_FLAG, FIELD(view.all), "fix minor and suppressed findings too"},
    {0, "source-dir", "DIR", OPTION_LIST, FIELD(source_folders),
     "look for declarations under DIR; may be repeated (default for a patch: .)"},
    {0, "reorder", NULL, OPTION_FLAG, FIELD(view.may_reorder),
     "also move fields, where that takes fewer bytes than padding"},
    {0, "format", "FORMAT", OPTION_TEXT, FIELD(output.format_name),
     "text, json, csv, html or patch (default: by the extension of -o, else text)"},
    {0, "double-cl", NULL, OPTION_FLAG, FIELD(judging.double_lines),
     "take adjacent pairs of cache lines as one"},
    {0, "suppressions", "FILE", OPTION_LIST, FIELD(judging.suppression_paths),
     "leave out the findings that FILE accepts"},
    {0},
};

extern const struct command fix_command;

static bool wants_patch(const struct output_options *output)
{
    const char *extension = output->path ? strrchr(output->path, '.') : NULL;

    if (output->format_name) {
        return strcmp(output->format_name, "patch") == 0;
    }
    return extension && (strcmp(extension, ".patch") == 0 || strcmp(extension, ".diff") == 0);
}

static bool prepare(struct fix_request *fix, struct error *error)
{
    fix->as_patch = wants_patch(&fix->output);
    if (fix->as_patch && !fix->source_folders.count && !ARRAY_PUSH(&fix->source_folders, ".")) {
        return failure_memory(error);
    }
    fix->view.tree = fix->source_folders.count ? &fix->tree : NULL;
    return (fix->as_patch || output_validate(&fix->output, &fix->format, error)) &&
           gate_options_prepare(&fix->judging, error) &&
           source_tree_open(&fix->source_folders, &fix->tree, error);
}

static bool find(struct fix_request *fix, struct error *error)
{
    const struct gate *gate = &fix->judging.gate;
    const struct leading_request leading = {findings_needs(gate->span), gate_finding_choice(gate),
                                            NULL};
    /* A layout is for sharing, and that is never minor. */
    const struct source_request request = {.needs = leading.needs, .leading = &leading};

    return sources_load(&fix->sources, &request, &fix->loaded, error) &&
           gate_build_findings(&fix->judging.gate, fix->loaded.profile, &fix->findings,
                               &fix->loaded.gaps, error);
}

static bool report(const struct fix_request *fix, struct error *error)
{
    AUTO_DOCUMENT struct document document = {.title = "hitmap fix"};
    CLEANUP(fix_patch_release) struct fix_patch patch = {0};

    origin_describe(&document, fix->format, &fix->sources, &fix->judging);
    coverage_add_envelope(&document, &fix->findings.coverage, &fix->loaded.gaps);
    hunt_add_coverage(&document, &document.root, &fix->findings, &fix->loaded.gaps);
    if (!fix_add_fixes(&document, &fix->findings, &fix->view, &patch, error)) {
        return false;
    }
    if (!fix->as_patch) {
        return output_document(&fix->output, &document, error);
    }
    for (size_t i = 0; i < patch.notes.count && !fix->sources.reading.quiet; i++) {
        if (!command_warn("%s", patch.notes.items[i])) {
            return failure_memory(error);
        }
    }
    return output_bytes(&fix->output, &patch.diff, error);
}

static int run_fix(int argc, char **argv)
{
    struct fix_request fix = {.output.other_formats = "patch"};
    const struct option_group groups[] = {
        {"What to fix", specs, &fix},
        source_option_group(&fix.sources),
        source_reading_option_group(&fix.sources.reading),
        output_option_group(&fix.output),
    };
    struct error error;
    int status;

    if (options_parse(&fix_command, groups, LENGTH_OF(groups), argc, argv, &fix.sources.paths,
                      &status)) {
        bool done = prepare(&fix, &error) && find(&fix, &error) && report(&fix, &error);

        status = done ? sources_exit_status(&fix.loaded) : command_fail(&error);
    }
    findings_release(&fix.findings);
    loaded_sources_release(&fix.loaded);
    source_tree_release(&fix.tree);
    gate_options_release(&fix.judging);
    source_options_release(&fix.sources);
    free(fix.source_folders.items);
    free(fix.view.wanted.items);
    return status;
}

const struct command fix_command = {
    .name = "fix",
    .summary = "propose a layout without the false sharing, and write the patch",
    .usage = "[OPTION]... [SOURCE]...",
    .description =
        "For each finding of false sharing, shows the type before and after, and how much of the\n"
        "cost the new layout removes on the sampled accesses. --format patch writes a unified "
        "diff\n"
        "for C, C++, Go and Rust, to apply with patch -p1 in the source folder. It changes no "
        "file.",
    .examples = "hitmap fix perf.data\n"
                "hitmap fix perf.data --source-dir src --format patch -o fix.patch\n"
                "hitmap fix --cluster reporter.conf --finding traffic --reorder --source-dir src",
    .run = run_fix,
};
