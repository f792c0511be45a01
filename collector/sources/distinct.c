#include "collector/sources/distinct.h"

#include <inttypes.h>

#include "common/util/parallel.h"

enum {
    NAMED_RECORDINGS = 5
};

struct listed_recording {
    struct recording_claim claim;
    const char *host;
};

/* The recordings of one stored profile. */
struct stored_contents {
    struct source *source;
    ARRAY_OF(struct listed_recording) entries;
    size_t selected;
};

struct distinct_choice {
    struct source_job *job;
    ARRAY_OF(struct stored_contents) profiles;
    struct arena hosts[PARALLEL_WORKER_LIMIT];
};

static void choice_release(struct distinct_choice *choice)
{
    for (size_t i = 0; i < choice->profiles.count; i++) {
        free(choice->profiles.items[i].entries.items);
    }
    free(choice->profiles.items);
    for (size_t i = 0; i < LENGTH_OF(choice->hosts); i++) {
        arena_release(&choice->hosts[i]);
    }
}

static bool list_recordings(void *context, size_t worker, size_t index, struct error *error)
{
    struct distinct_choice *choice = context;
    struct stored_contents *stored = &choice->profiles.items[index];
    AUTO_PROFILE struct profile *profile = NULL;

    if (!source_job_decode(stored->source, &(struct profile_scope){0}, &profile, error)) {
        stored->source->skipped = true;
        return source_job_skip(choice->job, error);
    }
    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, id);
        struct listed_recording entry = {
            {row->id_high, row->id_low, row->digest_high, row->digest_low, stored->source},
            arena_strdup(&choice->hosts[worker], profile_text(profile, row->host)),
        };

        if (!entry.host || !ARRAY_PUSH(&stored->entries, entry)) {
            return failure_memory(error);
        }
        stored->selected += source_job_selects(choice->job, profile, id);
    }
    if (stored->selected && stored->selected < stored->entries.count) {
        return failure(error,
                       "%s: the selection takes %zu of its %zu recordings, and a merged profile "
                       "cannot be split; select from the profiles that it was merged from",
                       stored->source->path, stored->selected, stored->entries.count);
    }
    const struct recording_row *first = profile_row(profile, TABLE_RECORDINGS, 1);
    bool is_left_out = stored->entries.count == 1 &&
                       source_job_leaves_out(choice->job, first->id_high, first->id_low);
    if (is_left_out || (stored->selected && source_job_leaves_out_future(choice->job, profile))) {
        stored->selected = 0;
    }
    return true;
}

/* Selected before not, larger before smaller, and then the later listed first, for --replace. */
static int compare_stored(const void *left, const void *right)
{
    const struct stored_contents *a = left;
    const struct stored_contents *b = right;

    if (a->selected != b->selected) {
        return compare_u64(b->selected, a->selected);
    }
    return (a->source < b->source) - (a->source > b->source);
}

static bool refuse_overlap(const struct source_job *job, const struct stored_contents *stored,
                           size_t shared, struct error *error)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    const char *other = "";
    size_t named = 0;

    for (size_t i = 0; i < stored->entries.count && named < NAMED_RECORDINGS; i++) {
        const struct listed_recording *entry = &stored->entries.items[i];
        const struct recording_claim *held = row_set_find(&job->claims, &entry->claim);

        if (held) {
            other = held->source->path;
            buffer_printf(&names, "%s%s (%016" PRIx64 "%016" PRIx64 ")", named++ ? ", " : "",
                          entry->host, held->id_high, held->id_low);
        }
    }
    return failure(error, "%s and %s overlap in part, and cannot be separated: both hold %s%s",
                   stored->source->path, other, buffer_text(&names),
                   shared > named ? " and more" : "");
}

static bool check_content(const struct source_job *job, const struct listed_recording *entry,
                          const struct recording_claim *held, struct error *error)
{
    const struct recording_claim *own = &entry->claim;

    if (own->digest_high == held->digest_high && own->digest_low == held->digest_low) {
        return true;
    }
    /* Sources are in the order given. Only a whole file can give way to another. */
    if (job->options->replace && held->source > own->source) {
        return true;
    }
    return failure(error,
                   "%s and %s conflict: both hold recording %016" PRIx64 "%016" PRIx64
                   " of %s, collected differently; %s",
                   own->source->path, held->source->path, own->id_high, own->id_low, entry->host,
                   job->options->replace ? "it cannot be replaced inside a merged profile"
                                         : "--replace takes the later one");
}

static bool admit(struct source_job *job, const struct stored_contents *stored, struct error *error)
{
    size_t shared = 0;

    for (size_t i = 0; stored->selected && i < stored->entries.count; i++) {
        const struct listed_recording *entry = &stored->entries.items[i];
        const struct recording_claim *held = row_set_find(&job->claims, &entry->claim);

        if (held && !check_content(job, entry, held, error)) {
            return false;
        }
        shared += held != NULL;
    }
    if (shared && shared < stored->entries.count) {
        return refuse_overlap(job, stored, shared, error);
    }
    stored->source->skipped = shared || !stored->selected;
    for (size_t i = 0; i < stored->entries.count; i++) {
        struct recording_claim *claim =
            row_set_upsert(&job->claims, &stored->entries.items[i].claim);

        if (!claim) {
            return failure_memory(error);
        }
        *claim = claim->source ? *claim : stored->entries.items[i].claim;
    }
    return true;
}

bool distinct_choose_sources(struct source_job *job, struct error *error)
{
    CLEANUP(choice_release) struct distinct_choice choice = {.job = job};
    size_t recordings = 0;

    for (size_t i = 0; i < job->list.sources.count; i++) {
        struct source *source = &job->list.sources.items[i];

        if (source->kind != SOURCE_PROFILE) {
            recordings++;
        } else if (!ARRAY_PUSH(&choice.profiles, (struct stored_contents){.source = source})) {
            return failure_memory(error);
        }
    }
    if (!parallel_run(job->thread_count, choice.profiles.count, list_recordings, &choice, error)) {
        return false;
    }
    ARRAY_SORT(&choice.profiles, compare_stored);
    for (size_t i = 0; i < choice.profiles.count; i++) {
        const struct stored_contents *stored = &choice.profiles.items[i];

        if (!admit(job, stored, error)) {
            return false;
        }
        recordings += stored->source->skipped ? 0 : stored->selected;
    }
    job->is_single = recordings == 1;
    return true;
}
