#include "cli/sources.h"

#define READING(field) offsetof(struct reading_options, field)
#define SOURCE(field) offsetof(struct source_options, field)

static const struct option_spec reading_specs[] = {
    {0, "buildid-dir", "DIR", OPTION_LIST, READING(symbols.buildid_dirs),
     "also look in this build-id cache or tree of binaries (repeatable)"},
    {0, "symfs", "DIR", OPTION_LIST, READING(symbols.symfs),
     "look for binaries below this folder (repeatable)"},
    {0, "kallsyms", "FILE", OPTION_TEXT, READING(symbols.kallsyms),
     "the recorded kernel's symbol list"},
    {'k', "vmlinux", "FILE", OPTION_TEXT, READING(symbols.vmlinux), "the recorded kernel's image"},
    {0, "btf", "PATH", OPTION_TEXT, READING(symbols.btf),
     "a copy of the recorded kernel's /sys/kernel/btf"},
    {0, "no-demangle", NULL, OPTION_FLAG, READING(symbols.no_demangle),
     "leave C++ and Rust names as they are"},
    {'j', "jobs", "THREADS", OPTION_NUMBER, READING(thread_count),
     "threads to use (default: one per CPU)"},
    {'q', "quiet", NULL, OPTION_FLAG, READING(quiet), "no progress, and no warnings about symbols"},
    {'f', "force", NULL, OPTION_IGNORED, 0,
     "accepted as in perf; who owns a file is never checked"},
    {0},
};

static const struct option_spec source_specs[] = {
    {'i', "input", "SOURCE", OPTION_LIST, SOURCE(paths),
     "a recording, a profile, a folder of them, or -\n(default: perf.data)"},
    {0, "cluster", "FILE", OPTION_TEXT, SOURCE(cluster),
     "read from the shards that this config names"},
    {0, "timeout", "SECONDS", OPTION_DURATION, SOURCE(timeout_ns), "how long to wait for a shard"},
    {0, "since", "TIME", OPTION_START_TIME, SOURCE(selection.since_ns),
     "recordings that start then or later: 2026-01-31,\n2026-01-31T08:00Z, Unix seconds, "
     "yesterday, or 36h (ago)"},
    {0, "until", "TIME", OPTION_TIME, SOURCE(selection.until_ns),
     "recordings that start before then"},
    {0, "host", "GLOB", OPTION_PATTERNS, SOURCE(selection.hosts),
     "recordings of these hosts (repeatable)"},
    {0, "label", "K=V", OPTION_LIST, SOURCE(selection.labels),
     "recordings with this label (repeatable)"},
    {0, "service", "GLOB", OPTION_LIST, SOURCE(selection.services),
     "only the samples of these services (repeatable)"},
    {0, "replace", NULL, OPTION_FLAG, SOURCE(replace),
     "of two different profiles of one recording, take the later"},
    {0},
};

struct option_group source_reading_option_group(struct reading_options *options)
{
    return (struct option_group){"Reading recordings", reading_specs, options};
}

void source_reading_options_release(struct reading_options *options)
{
    free(options->symbols.buildid_dirs.items);
    free(options->symbols.symfs.items);
}

struct option_group source_option_group(struct source_options *options)
{
    return (struct option_group){"Sources", source_specs, options};
}

void source_options_release(struct source_options *options)
{
    free(options->paths.items);
    free(options->selection.hosts.items);
    free(options->selection.labels.items);
    free(options->selection.services.items);
    source_reading_options_release(&options->reading);
}
