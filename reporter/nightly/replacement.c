#include "reporter/nightly/replacement.h"

#include <inttypes.h>

#include "common/profile/containment.h"
#include "common/profile/profile_file.h"

static bool check_symbols(const struct profile *existing, const struct coverage *fresh,
                          struct error *error)
{
    CLEANUP(coverage_release) struct coverage old = {0};

    if (!coverage_measure(existing, &old, error)) {
        return false;
    }
    /* Further recordings bring unnamed samples of their own, so the totals would tell nothing. */
    return old.recordings != fresh->recordings ||
           old.unsymbolized_samples >= fresh->unsymbolized_samples ||
           failure(error, "this run lacks symbols for %" PRIu64 " more samples",
                   fresh->unsymbolized_samples - old.unsymbolized_samples);
}

bool replacement_check(const struct night *night, struct archive *archive, struct error *error)
{
    const struct profile_needs needs = {.tables = TABLE_BIT(TABLE_BINARIES)};
    const char *path = archive_path(archive, night->day, NIGHT_PROFILE_FILE);
    AUTO_PROFILE struct profile *existing = NULL;

    if (!path) {
        return failure_memory(error);
    }
    if (!profile_load(path, needs, &existing, error)) {
        return error->kind == ERROR_FAILED; /* absent or damaged, but not too new */
    }
    if (containment_check_recordings(existing, night->findings->profile, error) &&
        check_symbols(existing, &night->findings->coverage, error)) {
        return true;
    }
    return error->kind == ERROR_FAILED &&
           failure_within(
               error, "%s/%s: it holds a fuller report, and is kept unless you give --overwrite",
               archive->folder, night->day);
}
