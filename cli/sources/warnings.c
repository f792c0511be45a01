#include "cli/sources/warnings.h"

#include <inttypes.h>

#include "cli/command.h"
#include "reporter/coverage/coverage.h"

enum {
    NAMED_BINARIES = 3
};

bool warnings_print(const struct gaps *lines, struct error *error)
{
    for (size_t i = 0; i < lines->lines.count; i++) {
        if (!command_warn("%s", lines->lines.items[i])) {
            return failure_memory(error);
        }
    }
    return true;
}

bool warnings_print_missing_symbols(const struct profile *profile, struct error *error)
{
    CLEANUP(coverage_release) struct coverage coverage = {0};
    size_t count = 0;
    bool has_build_ids = false;
    bool told = true;

    if (!coverage_measure(profile, &coverage, error)) {
        return false;
    }
    for (size_t i = 0; i < coverage.missing_binaries.count; i++) {
        const struct missing_binary *binary = &coverage.missing_binaries.items[i];

        has_build_ids |= binary->problem && *binary->build_id;
        if (binary->problem && ++count <= NAMED_BINARIES) {
            told &= command_warn("warning: no symbols for %s%s%s (%" PRIu64 " samples): %s",
                                 binary->path, *binary->build_id ? ", build-id " : "",
                                 binary->build_id, binary->samples, binary->problem);
        }
    }
    if (count > NAMED_BINARIES) {
        told &= command_warn(
            "warning: nor for %zu more%s", count - NAMED_BINARIES,
            has_build_ids ? "; supply those that have a build-id with --buildid-dir or --symfs"
                          : "");
    }
    return told || failure_memory(error);
}
