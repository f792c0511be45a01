#include "cli/sources.h"
#include "cli/sources/progress.h"
#include "cli/sources/warnings.h"
#include "collector/sources/day.h"

static bool tell_user(const struct source_options *options, const struct loaded_sources *loaded,
                      bool succeeded, struct error *error)
{
    return warnings_print(&loaded->warnings, error) && warnings_print(&loaded->gaps, error) &&
           succeeded &&
           (options->reading.quiet || warnings_print_missing_symbols(loaded->profile, error));
}

bool sources_load(const struct source_options *options, const struct source_request *request,
                  struct loaded_sources *loaded, struct error *error)
{
    struct progress_bar bar;
    bool read = sources_read(options, request, progress_bar_start(&bar, options->reading.quiet),
                             loaded, error);

    progress_bar_erase(&bar);
    return tell_user(options, loaded, read, error);
}

bool sources_load_day(const struct source_options *options, uint64_t *day_ns,
                      struct loaded_sources *loaded, struct error *error)
{
    struct progress_bar bar;
    bool read = day_read_sources(options, progress_bar_start(&bar, options->reading.quiet), day_ns,
                                 loaded, error);

    progress_bar_erase(&bar);
    return tell_user(options, loaded, read, error);
}

int sources_exit_status(const struct loaded_sources *loaded)
{
    return loaded->gaps.lines.count ? EXIT_PARTIAL : EXIT_DONE;
}
