#include "cli/sources/plan.h"

#include <inttypes.h>

#include "common/util/parallel.h"

enum {
    NAMED_RECORDINGS = 5
};

struct entry {
    struct claim claim;
    const char *host;
};

/* The recordings of one stored profile. */
struct ledger {
    struct source *source;
    ARRAY_OF(struct entry) entries;
    size_t selected;
};

struct plan {
    struct source_job *job;
    ARRAY_OF(struct ledger) ledgers;
    struct arena hosts[PARALLEL_WORKER_LIMIT];
};

static void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < plan->ledgers.count; i++) {
        free(plan->ledgers.items[i].entries.items);
    }
    free(plan->ledgers.items);
    for (size_t i = 0; i < LENGTH_OF(plan->hosts); i++) {
        arena_release(&plan->hosts[i]);
    }
}

static bool read_ledger(void *context, size_t worker, size_t index, struct error *error)
{
    struct plan *plan = context;
    struct ledger *ledger = &plan->ledgers.items[index];
    AUTO_PROFILE struct profile *profile = NULL;

    if (!source_decode(ledger->source, (struct profile_needs){0}, &profile, error)) {
        ledger->source->skipped = true;
        return source_job_skip(plan->job, error);
    }
    for (row_id id = 1; id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, id);
        struct entry entry = {
            {row->id_high, row->id_low, row->digest_high, row->digest_low, ledger->source},
            arena_strdup(&plan->hosts[worker], profile_text(profile, row->host)),
        };

        if (!entry.host || !ARRAY_PUSH(&ledger->entries, entry)) {
            return failure_memory(error);
        }
        ledger->selected += source_job_selects(plan->job, profile, id);
    }
    if (ledger->selected && ledger->selected < ledger->entries.count) {
        return failure(error,
                       "%s: the selection takes %zu of its %zu recordings, and a merged profile "
                       "cannot be split; select from the profiles that it was merged from",
                       ledger->source->path, ledger->selected, ledger->entries.count);
    }
    return true;
}

/* Selected before not, larger before smaller, and then the later listed first, for --replace. */
static int compare_ledgers(const void *left, const void *right)
{
    const struct ledger *a = left;
    const struct ledger *b = right;

    if (a->selected != b->selected) {
        return compare_u64(b->selected, a->selected);
    }
    return (a->source < b->source) - (a->source > b->source);
}

static bool refuse_overlap(const struct source_job *job, const struct ledger *ledger, size_t shared,
                           struct error *error)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    const char *other = "";
    size_t named = 0;

    for (size_t i = 0; i < ledger->entries.count && named < NAMED_RECORDINGS; i++) {
        const struct entry *entry = &ledger->entries.items[i];
        const struct claim *held = row_set_find(&job->claims, &entry->claim);

        if (held) {
            other = held->source->path;
            buffer_printf(&names, "%s%s (%016" PRIx64 "%016" PRIx64 ")", named++ ? ", " : "",
                          entry->host, held->id_high, held->id_low);
        }
    }
    return failure(error, "%s and %s overlap in part, and cannot be separated: both hold %s%s",
                   ledger->source->path, other, buffer_text(&names),
                   shared > named ? " and more" : "");
}

static bool check_content(const struct source_job *job, const struct entry *entry,
                          const struct claim *held, struct error *error)
{
    const struct claim *own = &entry->claim;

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

static bool admit(struct source_job *job, const struct ledger *ledger, struct error *error)
{
    size_t shared = 0;

    for (size_t i = 0; ledger->selected && i < ledger->entries.count; i++) {
        const struct entry *entry = &ledger->entries.items[i];
        const struct claim *held = row_set_find(&job->claims, &entry->claim);

        if (held && !check_content(job, entry, held, error)) {
            return false;
        }
        shared += held != NULL;
    }
    if (shared && shared < ledger->entries.count) {
        return refuse_overlap(job, ledger, shared, error);
    }
    ledger->source->skipped = shared || !ledger->selected;
    for (size_t i = 0; i < ledger->entries.count; i++) {
        struct claim *claim = row_set_upsert(&job->claims, &ledger->entries.items[i].claim);

        if (!claim) {
            return failure_memory(error);
        }
        *claim = claim->source ? *claim : ledger->entries.items[i].claim;
    }
    return true;
}

bool source_job_plan(struct source_job *job, struct error *error)
{
    CLEANUP(plan_release) struct plan plan = {.job = job};
    size_t recordings = 0;

    for (size_t i = 0; i < job->list.sources.count; i++) {
        struct source *source = &job->list.sources.items[i];

        if (source->kind != SOURCE_PROFILE) {
            recordings++;
        } else if (!ARRAY_PUSH(&plan.ledgers, (struct ledger){.source = source})) {
            return failure_memory(error);
        }
    }
    if (!parallel_run(job->thread_count, plan.ledgers.count, read_ledger, &plan, error)) {
        return false;
    }
    ARRAY_SORT(&plan.ledgers, compare_ledgers);
    for (size_t i = 0; i < plan.ledgers.count; i++) {
        const struct ledger *ledger = &plan.ledgers.items[i];

        if (!admit(job, ledger, error)) {
            return false;
        }
        recordings += ledger->source->skipped ? 0 : ledger->selected;
    }
    job->is_single = recordings == 1;
    return true;
}
