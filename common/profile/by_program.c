#include "common/profile/by_program.h"

#include <ctype.h>

#include "common/profile/schema.h"
#include "common/profile/services.h"

struct program_key {
    string_id name; /* of a binary, or of a thread */
    /* Values */
    string_id service;
    uint64_t samples;
};

struct thread_in_program {
    string_id comm;
    string_id service;
    /* Values */
    uint64_t samples;
};

struct programs {
    struct profile *profile;
    struct row_set by_binary; /* both of struct program_key */
    struct row_set by_thread;
    string_id unknown;
};

static void programs_release(struct programs *programs)
{
    row_set_release(&programs->by_binary);
    row_set_release(&programs->by_thread);
}

bool by_program_is_program(const char *name)
{
    const char *suffix = strstr(name, ".so");

    return *name && *name != '[' && !strstr(name, ".ko") && strcmp(name, "anon") != 0 &&
           !strstr(name, "vmlinu") && (!suffix || isalpha((unsigned char)suffix[strlen(".so")]));
}

uint64_t by_program_tables(const struct profile *profile)
{
    uint64_t tables = TABLE_BIT(TABLE_HISTS);

    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        if (profile_has(profile, line_span_table(TABLE_LINES, span))) {
            tables |= TABLE_BIT(line_span_table(TABLE_ACCESSES, span));
        }
    }
    return tables;
}

static string_id look_up(const struct row_set *keys, string_id name)
{
    const struct program_key *key = row_set_find(keys, &name);

    return key ? key->service : 0;
}

static string_id service_of_function(const struct programs *programs, row_id id)
{
    const struct function_row *function = profile_row(programs->profile, TABLE_FUNCTIONS, id);

    return look_up(&programs->by_binary, function->object);
}

/* A program counts only if the services list it, so that no key is without its row. */
static bool index_binaries(struct programs *programs, struct error *error)
{
    struct profile *profile = programs->profile;
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const char *name = profile_text(profile, binaries[i].name);
        struct service_row row = {.recording = binaries[i].recording};

        if (!services_add_name(profile, name, &row.name, error)) {
            return false;
        }
        if (!row_set_find(&profile->tables[TABLE_SERVICES], &row)) {
            continue;
        }
        struct program_key *key = row_set_upsert(&programs->by_binary, &binaries[i].name);
        if (!key) {
            return failure_memory(error);
        }
        key->service = row.name;
    }
    return true;
}

static bool index_threads(struct programs *programs)
{
    CLEANUP(row_set_release) struct row_set sums = ROW_SET_OF(struct thread_in_program, samples);
    const struct hist_row *hists = profile_rows(programs->profile, TABLE_HISTS);

    for (size_t i = 0; i < profile_count(programs->profile, TABLE_HISTS); i++) {
        const uint64_t pair[] = {hists[i].comm, service_of_function(programs, hists[i].function)};

        if (!pair[1]) {
            continue;
        }
        struct thread_in_program *sum = row_set_upsert(&sums, pair);
        struct program_key *key = row_set_upsert(&programs->by_thread, pair);
        if (!sum || !key) {
            return false;
        }
        sum->samples = add_saturating(sum->samples, hists[i].samples);
        if (sum->samples > key->samples) {
            *key = (struct program_key){sum->comm, sum->service, sum->samples};
        }
    }
    return true;
}

static string_id service_of_access(const struct programs *programs, const struct access_row *access)
{
    const struct profile *profile = programs->profile;
    const struct site_row *site = profile_row(profile, TABLE_SITES, access->site);
    string_id service = service_of_function(programs, site->function);

    for (row_id id = access->callers; !service && id;) {
        const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, id);

        service = service_of_function(programs, frame->function);
        id = frame->caller;
    }
    return service;
}

/* The rest of each key is as it was, so the rows keep their order. */
static void set_keys_of_lines(const struct programs *programs, enum line_span span)
{
    const struct row_set *tables = programs->profile->tables;
    const struct row_set *lines = &tables[line_span_table(TABLE_LINES, span)];
    const struct row_set *accesses = &tables[line_span_table(TABLE_ACCESSES, span)];
    const struct row_set *conflicts = &tables[line_span_table(TABLE_CONFLICTS, span)];
    const struct row_set *pairs = &tables[line_span_table(TABLE_PAIRS, span)];

    for (size_t i = 0, next = 0; i < lines->count; i++) {
        struct line_row *line = row_set_at(lines, i);
        string_id service = look_up(&programs->by_binary, line->object);

        for (; next < accesses->count && *(row_id *)row_set_at(accesses, next) == i + 1; next++) {
            service = service ? service : service_of_access(programs, row_set_at(accesses, next));
        }
        line->service = service ? service : programs->unknown;
    }
    for (size_t i = 0; i < conflicts->count; i++) {
        const struct conflict_row *conflict = row_set_at(conflicts, i);
        const struct line_row *line = row_set_at(lines, conflict->line - 1);
        const row_id types[] = {conflict->first_type, conflict->second_type};

        for (size_t j = 0; j < LENGTH_OF(types); j++) {
            if (types[j]) {
                ((struct type_row *)row_set_at(&tables[TABLE_TYPES], types[j] - 1))->service =
                    line->service;
            }
        }
    }
    for (size_t i = 0; i < pairs->count; i++) {
        struct pair_row *pair = row_set_at(pairs, i);
        string_id service = service_of_function(programs, pair->reader);

        pair->service = !pair->line && service ? service : pair->service;
    }
}

static void set_keys_of_code(const struct programs *programs)
{
    const struct row_set *hists = &programs->profile->tables[TABLE_HISTS];
    const struct row_set *missed = &programs->profile->tables[TABLE_MISSED_FUNCTIONS];

    for (size_t i = 0; i < hists->count; i++) {
        struct hist_row *hist = row_set_at(hists, i);
        string_id service = service_of_function(programs, hist->function);

        service = service ? service : look_up(&programs->by_thread, hist->comm);
        hist->service = service ? service : programs->unknown;
    }
    for (size_t i = 0; i < missed->count; i++) {
        struct missed_function_row *function = row_set_at(missed, i);
        string_id service = look_up(&programs->by_binary, function->object);

        function->service = service ? service : programs->unknown;
    }
}

bool by_program_set_keys(struct profile *profile, bool lists_unknown, struct error *error)
{
    CLEANUP(programs_release)
    struct programs programs = {
        .profile = profile,
        .by_binary = ROW_SET_OF(struct program_key, service),
        .by_thread = ROW_SET_OF(struct program_key, service),
    };

    if (!profile_add_text(profile, SERVICE_UNKNOWN, &programs.unknown, error) ||
        !index_binaries(&programs, error)) {
        return false;
    }
    if (!index_threads(&programs)) {
        return failure_memory(error);
    }
    for (row_id id = 1; lists_unknown && id <= profile_count(profile, TABLE_RECORDINGS); id++) {
        const struct service_row row = {.recording = id, .name = programs.unknown};

        if (!profile_add_row(profile, TABLE_SERVICES, &row, NULL, error)) {
            return false;
        }
    }
    services_set_every_key(profile, programs.unknown);
    set_keys_of_lines(&programs, SPAN_SINGLE);
    set_keys_of_lines(&programs, SPAN_DOUBLE);
    set_keys_of_code(&programs);
    return true;
}

struct program_totals {
    string_id service;
    /* Values */
    uint64_t recordings;
    uint64_t dealt; /* how many of them have their part */
    struct service_count_row sum;
};

static bool add_hist(struct profile *profile, const struct hist_row *hist, struct row_set *totals,
                     struct error *error)
{
    const struct event_row *event = profile_row(profile, TABLE_EVENTS, hist->event);
    struct service_event_row row = service_event_row_of(hist->service, hist->event, event);
    struct c2c_counts each = c2c_counts_classify(hist->data_src, true);
    struct program_totals *total = row_set_find(totals, &hist->service);

    row.samples = hist->samples;
    row.period = hist->period;
    if (total) {
        total->sum.samples = add_saturating(total->sum.samples, hist->samples);
        total->sum.usable_samples += event->sampler == SAMPLER_OTHER ? 0 : hist->samples;
        c2c_counts_add(&total->sum.counts, &each, hist->samples);
    }
    return profile_add_row(profile, TABLE_SERVICE_EVENTS, &row, NULL, error);
}

static bool deal_part(struct profile *profile, row_id recording, struct program_totals *total,
                      struct error *error)
{
    const struct schema *schema = schema_of(TABLE_SERVICE_COUNTS);
    uint64_t row[WIDEST_ROW_WORDS];

    total->sum.recording = recording;
    total->sum.service = total->service;
    memcpy(row, &total->sum, sizeof(total->sum));
    for (size_t word = schema->key_words; word < schema->row_words; word++) {
        row[word] = row[word] / total->recordings + (total->dealt < row[word] % total->recordings);
    }
    total->dealt++;
    for (row_id event = 1; event <= profile_count(profile, TABLE_EVENTS); event++) {
        struct service_event_row listed =
            service_event_row_of(total->service, event, profile_row(profile, TABLE_EVENTS, event));

        listed.recordings = 1;
        if (!profile_add_row(profile, TABLE_SERVICE_EVENTS, &listed, NULL, error)) {
            return false;
        }
    }
    return profile_add_row(profile, TABLE_SERVICE_COUNTS, row, NULL, error);
}

bool by_program_add_totals(struct profile *profile, struct error *error)
{
    CLEANUP(row_set_release) struct row_set totals = ROW_SET_OF(struct program_totals, recordings);
    const struct service_row *services = profile_rows(profile, TABLE_SERVICES);
    size_t count = profile_count(profile, TABLE_SERVICES);
    bool added = true;

    for (size_t i = 0; i < count; i++) {
        struct program_totals *total = row_set_upsert(&totals, &services[i].name);

        if (!total) {
            return failure_memory(error);
        }
        total->recordings++;
    }
    for (row_id id = 1; added && id <= profile_count(profile, TABLE_HISTS); id++) {
        added = add_hist(profile, profile_row(profile, TABLE_HISTS, id), &totals, error);
    }
    for (size_t i = 0; added && i < count; i++) {
        added = deal_part(profile, services[i].recording, row_set_find(&totals, &services[i].name),
                          error);
    }
    return added;
}
