#include <string.h>
#include <xxhash.h>

#include "collector/late_names/renaming.h"
#include "collector/symbols/symbol_cache.h"

/* The binaries that have one path, or one build-id. */
struct old_build {
    uint64_t hash; /* of that text; no path reads like a build-id */
    /* Values */
    const struct binary_row *first;
    bool has_several_builds;
    bool was_found; /* on some host */
    bool was_missed;
    bool is_unclear;
};

static uint64_t hash_of(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

static bool add_binary(struct renaming *renaming, const struct binary_row *binary, string_id text)
{
    const char *problem = profile_text(renaming->binaries, binary->problem);
    uint64_t hash = hash_of(profile_text(renaming->binaries, text));
    struct old_build *build = row_set_upsert(&renaming->old_builds, &hash);

    if (!build) {
        return false;
    }
    build->first = build->first ? build->first : binary;
    build->has_several_builds |= build->first->build_id != binary->build_id;
    if (!*problem || strcmp(problem, SYMBOL_PROBLEM_STRIPPED) == 0) {
        build->was_found = true;
    } else if (strcmp(problem, SYMBOL_PROBLEM_NOT_FOUND) == 0) {
        build->was_missed = true;
    } else {
        build->is_unclear = true;
    }
    return true;
}

bool renaming_list_old_builds(struct renaming *renaming, struct error *error)
{
    const struct recording_row *recordings = profile_rows(renaming->binaries, TABLE_RECORDINGS);
    const struct binary_row *binaries = profile_rows(renaming->binaries, TABLE_BINARIES);
    bool has_old = false;

    renaming->old_builds = ROW_SET_OF(struct old_build, first);
    for (size_t i = 0; i < profile_count(renaming->binaries, TABLE_RECORDINGS); i++) {
        has_old |= recordings[i].older_format != 0;
        if (recordings[i].missing_tables & TABLE_BIT(TABLE_BINARIES)) {
            return true;
        }
    }
    for (size_t i = 0; has_old && i < profile_count(renaming->binaries, TABLE_BINARIES); i++) {
        if (!add_binary(renaming, &binaries[i], binaries[i].path) ||
            !add_binary(renaming, &binaries[i], binaries[i].build_id)) {
            return failure_memory(error);
        }
    }
    return true;
}

static const struct old_build *find(const struct renaming *renaming, const char *text)
{
    uint64_t hash = hash_of(text);
    const struct old_build *build = row_set_find(&renaming->old_builds, &hash);

    return build && !build->has_several_builds && build->first->build_id ? build : NULL;
}

const char *renaming_old_build_at(const struct renaming *renaming, const char *path)
{
    const struct old_build *build = find(renaming, path);

    return build ? profile_text(renaming->binaries, build->first->build_id) : NULL;
}

bool renaming_old_build(const struct renaming *renaming, const char *build_id, const char **path,
                        enum address_base *base)
{
    const struct old_build *build = find(renaming, build_id);

    if (!build || build->is_unclear || build->was_found == build->was_missed) {
        return false;
    }
    *path = profile_text(renaming->binaries, build->first->path);
    *base = build->was_found ? ADDRESS_IN_IMAGE : ADDRESS_IN_FILE;
    return true;
}
