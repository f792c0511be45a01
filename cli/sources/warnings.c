#include "cli/sources/warnings.h"

#include <inttypes.h>

#include "cli/command.h"

enum {
    NAMED_BINARIES = 3
};

struct missing_binary {
    string_id path;
    string_id build_id;
    string_id problem;
    uint64_t samples;
};

void warn_about_gaps(const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->lines.count; i++) {
        command_warn("%s", gaps->lines.items[i]);
    }
}

static int compare_by_samples(const void *left, const void *right)
{
    const struct missing_binary *a = left;
    const struct missing_binary *b = right;

    if (a->samples != b->samples) {
        return compare_u64(b->samples, a->samples);
    }
    return a->path != b->path ? compare_u64(a->path, b->path)
                              : compare_u64(a->build_id, b->build_id);
}

void warn_about_symbols(const struct profile *profile)
{
    CLEANUP(row_set_release) struct row_set missing = ROW_SET_OF(struct missing_binary, problem);
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const struct binary_row *binary = &binaries[i];
        struct missing_binary key = {binary->path, binary->build_id, 0, 0};
        struct missing_binary *sum = binary->problem ? row_set_upsert(&missing, &key) : NULL;

        if (sum) {
            sum->problem = binary->problem;
            sum->samples = add_saturating(sum->samples, binary->samples);
        }
    }
    array_sort(missing.words, missing.count, sizeof(struct missing_binary), compare_by_samples);
    for (size_t i = 0; i < min_u64(missing.count, NAMED_BINARIES); i++) {
        const struct missing_binary *binary = row_set_at(&missing, i);

        command_warn("warning: no symbols for %s%s%s (%" PRIu64 " samples): %s",
                     profile_text(profile, binary->path), binary->build_id ? ", build-id " : "",
                     profile_text(profile, binary->build_id), binary->samples,
                     profile_text(profile, binary->problem));
    }
    if (missing.count > NAMED_BINARIES) {
        command_warn("warning: nor for %zu more; supply them with --buildid-dir or --symfs",
                     missing.count - NAMED_BINARIES);
    }
}
