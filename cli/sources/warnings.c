#include "cli/sources/warnings.h"

#include <inttypes.h>

#include "cli/command.h"
#include "reporter/coverage/coverage.h"

enum {
    NAMED_BINARIES = 3
};

void warn_about_gaps(const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->lines.count; i++) {
        command_warn("%s", gaps->lines.items[i]);
    }
}

bool warn_about_symbols(const struct profile *profile)
{
    CLEANUP(coverage_release) struct coverage coverage = {0};
    struct error error;
    size_t count = 0;

    if (!coverage_measure(profile, &coverage, &error)) {
        command_warn("cannot list the binaries that lack symbols: %s", error.message);
        return false;
    }
    for (size_t i = 0; i < coverage.missing_binaries.count; i++) {
        const struct missing_binary *binary = &coverage.missing_binaries.items[i];

        if (binary->problem && ++count <= NAMED_BINARIES) {
            command_warn("warning: no symbols for %s%s%s (%" PRIu64 " samples): %s", binary->path,
                         *binary->build_id ? ", build-id " : "", binary->build_id, binary->samples,
                         binary->problem);
        }
    }
    if (count > NAMED_BINARIES) {
        command_warn("warning: nor for %zu more; supply them with --buildid-dir or --symfs",
                     count - NAMED_BINARIES);
    }
    return true;
}
