/*
 * clone_profiles COUNT FOLDER PROFILE... writes COUNT profiles, each a copy of one of those given
 * under a host name and a recording id of its own. The benchmark makes a large fleet this way.
 */
#include <stdio.h>

#include "common/profile/profile_file.h"
#include "common/util/file.h"
#include "common/util/parallel.h"
#include "common/util/text.h"

struct cloning {
    const char *folder;
    char **originals;
    size_t original_count;
    uint64_t count;
};

static bool write_clone(struct profile *profile, const char *folder, uint64_t number,
                        struct error *error)
{
    CLEANUP(arena_release) struct arena names = {0};
    CLEANUP(buffer_release) struct buffer bytes = {0};
    const char *host = arena_printf(&names, "clone-%06lu", number);
    const char *path = arena_printf(&names, "%s/clone-%06lu.hitmap", folder, number);
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);

    if (!host || !path) {
        return failure_memory(error);
    }
    recording->id_low = number;
    row_set_drop_index(&profile->tables[TABLE_RECORDINGS]);
    profile->finished = false;
    return profile_add_text(profile, host, &recording->host, error) &&
           profile_seal(profile, error) && profile_encode(profile, COMPRESS_FAST, &bytes, error) &&
           file_replace(path, bytes.bytes, bytes.size, 0666, error);
}

static bool clone_original(void *context, size_t worker, size_t job, struct error *error)
{
    const struct cloning *cloning = context;
    struct profile_needs everything = {ALL_TABLES, DIMENSION_ALL};
    AUTO_PROFILE struct profile *profile = NULL;

    (void)worker;
    if (!profile_load(cloning->originals[job], everything, &profile, error)) {
        return false;
    }
    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return failure(error, "%s: not the profile of one recording", cloning->originals[job]);
    }
    for (uint64_t number = job; number < cloning->count; number += cloning->original_count) {
        if (!write_clone(profile, cloning->folder, number, error)) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    struct cloning cloning;
    struct error error;

    if (argc < 4 || !text_parse_u64(argv[1], &cloning.count)) {
        (void)fprintf(stderr, "usage: %s COUNT FOLDER PROFILE...\n", argv[0]);
        return 2;
    }
    cloning.folder = argv[2];
    cloning.originals = argv + 3;
    cloning.original_count = (size_t)argc - 3;
    if (!parallel_run(parallel_cpu_count(), cloning.original_count, clone_original, &cloning,
                      &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
