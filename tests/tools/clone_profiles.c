/*
 * clone_profiles COUNT VARIANTS FOLDER PROFILE... makes a large fleet out of a small one.
 *
 * It goes round the given profiles until it has written COUNT copies. Each round has hosts of its
 * own, and each copy a recording id. The rounds take turns among VARIANTS spellings of the
 * `service` label's value, wherever that occurs in a name, so the fleet has that many times the
 * services. A copy keeps its original's digest.
 */
#include <stdio.h>
#include <string.h>

#include "common/profile/profile_file.h"
#include "common/profile/services.h"
#include "common/util/file.h"
#include "common/util/parallel.h"
#include "common/util/text.h"

struct cloning {
    const char *folder;
    char **originals;
    size_t original_count;
    uint64_t count;
    uint64_t variants;
};

static const char *service_label(const struct profile *profile)
{
    const struct label_row *labels = profile_rows(profile, TABLE_LABELS);

    for (size_t i = 0; i < profile_count(profile, TABLE_LABELS); i++) {
        if (strcmp(profile_text(profile, labels[i].name), SERVICE_LABEL) == 0) {
            return profile_text(profile, labels[i].value);
        }
    }
    return "";
}

static void append_variant(struct buffer *out, const char *text, const char *service,
                           uint64_t variant)
{
    for (const char *found; variant && *service && (found = strstr(text, service));) {
        size_t length = (size_t)(found - text) + strlen(service);

        buffer_append(out, text, length);
        buffer_printf(out, "v%lu", variant);
        text += length;
    }
    buffer_append_text(out, text);
}

/* Every string keeps its id. */
static bool rename_for_round(const struct cloning *cloning, struct profile *profile, uint64_t round)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, 1);
    const char *service = service_label(profile);
    CLEANUP(string_pool_release) struct string_pool old = profile->strings;
    CLEANUP(buffer_release) struct buffer text = {0};

    profile->strings = (struct string_pool){0};
    profile->finished = false;
    for (string_id id = 1; id <= string_pool_count(&old); id++) {
        buffer_truncate(&text, 0);
        append_variant(&text, string_pool_text(&old, id), service, round % cloning->variants);
        if (id == recording->host) {
            buffer_printf(&text, "-%lu", round);
        }
        if (text.failed || !string_pool_append(&profile->strings, buffer_text(&text), text.size)) {
            return false;
        }
    }
    return true;
}

static bool write_clone(void *context, size_t worker, size_t number, struct error *error)
{
    const struct cloning *cloning = context;
    const char *original = cloning->originals[number % cloning->original_count];
    CLEANUP(arena_release) struct arena names = {0};
    CLEANUP(buffer_release) struct buffer bytes = {0};
    AUTO_PROFILE struct profile *profile = NULL;
    const char *path = arena_printf(&names, "%s/clone-%06zu.hitmap", cloning->folder, number);

    (void)worker;
    if (!profile_load(original, (struct profile_needs){ALL_TABLES, DIMENSION_ALL}, &profile,
                      error)) {
        return false;
    }
    if (profile_count(profile, TABLE_RECORDINGS) != 1) {
        return failure(error, "%s: not the profile of one recording", original);
    }
    if (!path || !rename_for_round(cloning, profile, number / cloning->original_count)) {
        return failure_memory(error);
    }
    ((struct recording_row *)row_set_at(&profile->tables[TABLE_RECORDINGS], 0))->id_low = number;
    return profile_finish(profile, error) &&
           profile_encode_for(profile, PROFILE_FORMAT, COMPRESS_FAST, &bytes, error) &&
           file_replace(path, bytes.bytes, bytes.size, 0666, error);
}

int main(int argc, char **argv)
{
    struct cloning cloning;
    struct error error;

    if (argc < 5 || !text_parse_u64(argv[1], &cloning.count) ||
        !text_parse_u64(argv[2], &cloning.variants) || cloning.variants == 0) {
        (void)fprintf(stderr, "usage: %s COUNT VARIANTS FOLDER PROFILE...\n", argv[0]);
        return 2;
    }
    cloning.folder = argv[3];
    cloning.originals = argv + 4;
    cloning.original_count = (size_t)argc - 4;
    if (!parallel_run(parallel_cpu_count(), cloning.count, write_clone, &cloning, &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
