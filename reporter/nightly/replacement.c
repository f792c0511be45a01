#include "reporter/nightly/replacement.h"

#include <inttypes.h>

#include "common/profile/codec.h"
#include "common/profile/containment.h"

#define HOW_TO_INSIST "; it is kept, unless you give --overwrite"

static bool check_recordings(const struct profile *existing, const struct profile *fresh,
                             struct error *error)
{
    if (containment_check_recordings(existing, fresh, error)) {
        return true;
    }
    struct error lack = *error;
    return lack.kind == ERROR_FAILED &&
           failure(error, "it holds a fuller report: %s" HOW_TO_INSIST, lack.message);
}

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
           failure(error,
                   "it holds a fuller report: this run lacks symbols for %" PRIu64
                   " more samples" HOW_TO_INSIST,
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
    return (check_recordings(existing, night->findings->profile, error) &&
            check_symbols(existing, &night->findings->coverage, error)) ||
           failure_within(error, "%s/%s", archive->folder, night->day);
}
