/* The digest that tells two profiles of one recording apart. */
#include <string.h>
#include <xxhash.h>

#include "common/profile/codec.h"

static void mix(XXH128_hash_t *digest, const void *bytes, size_t size)
{
    XXH128_hash_t pair[2] = {*digest, XXH3_128bits(bytes, size)};

    *digest = XXH3_128bits(pair, sizeof(pair));
}

bool profile_seal(struct profile *profile, struct error *error)
{
    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return failure(error, "only a profile of one recording can be sealed");
    }
    if (!profile->finished && !profile_finish(profile, error)) {
        return false;
    }
    /* With no hists it lacks nothing, and must not make a merge drop what the others kept. */
    if (profile_count(profile, TABLE_HISTS) == 0) {
        profile->has.dimensions = DIMENSION_ALL;
    }
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], 0);
    recording->digest_high = 0;
    recording->digest_low = 0;

    XXH128_hash_t digest = {0};
    mix(&digest, &profile->has, sizeof(profile->has));
    for (string_id id = 1; id <= string_pool_count(&profile->strings); id++) {
        const char *text = profile_text(profile, id);

        mix(&digest, text, strlen(text));
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct row_set *rows = &profile->tables[table];

        mix(&digest, rows->words, rows->count * rows->row_words * sizeof(uint64_t));
    }
    recording->digest_high = digest.high64;
    recording->digest_low = digest.low64;
    return true;
}
