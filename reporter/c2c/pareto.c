#include "reporter/c2c/pareto.h"

#include <string.h>

#include "reporter/c2c/range_list.h"

enum {
    PLACE_WORDS = 3,
    KEY_WORDS = PLACE_WORDS + COALESCE_KEY_COUNT,
};

/* One stored access, of either table. Those with equal keys make a row. */
struct part {
    uint64_t key[KEY_WORDS]; /* where it is, then the coalesce keys; each sorts ascending */
    row_id site;
    row_id callers;
    const struct access_counts *counts;
    const struct instance_access_row *of_instance; /* one of these two is NULL */
    const struct access_row *of_line;
};

struct parts {
    struct part *items;
    size_t count;
};

static int compare_words(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return compare_u64(a[i], b[i]);
        }
    }
    return 0;
}

/* Ties keep the order of the profile, which is canonical. */
static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    int order = compare_words(a->key, b->key, KEY_WORDS);

    return order != 0 ? order : (a->counts > b->counts) - (a->counts < b->counts);
}

static uint64_t samples_in(const struct access_counts *counts)
{
    return add_saturating(access_counts_loads(counts), counts->stores);
}

uint64_t pareto_code_address(const struct ranking *ranking, const struct site_row *site)
{
    return ranking->lists_instances ? site->runtime_address : site->address;
}

/* Maps a sign-extended id to a number that sorts as the id does. */
static uint64_t signed_order(uint64_t id)
{
    return id ^ UINT64_C(1) << 63;
}

static uint64_t coalesce_word(const struct ranking *ranking, const struct part *part,
                              enum coalesce_key key)
{
    const struct profile *profile = ranking->profile;
    const struct site_row *site = profile_row(profile, TABLE_SITES, part->site);

    if (key == COALESCE_IADDR) {
        /* Sites sort by function; the last id stands for the accesses that have none. */
        return part->of_instance ? site->runtime_address : part->site - 1;
    }
    if (key == COALESCE_DSO) {
        const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);

        return function->object - 1; /* unknown last */
    }
    const struct thread_row *thread =
        profile_row(profile, TABLE_THREADS, part->of_instance ? part->of_instance->thread : 0);
    return key == COALESCE_PID ? ~signed_order(thread->pid) : signed_order(thread->tid);
}

static void set_coalesce_words(const struct ranking *ranking, struct part *part)
{
    for (size_t i = 0; i < ranking->coalescing.count; i++) {
        part->key[PLACE_WORDS + i] = coalesce_word(ranking, part, ranking->coalescing.keys[i]);
    }
}

/* The index of the first access whose (recording, block) is not below the given one. */
static size_t first_of_block(const struct profile *profile, row_id recording, uint64_t block)
{
    const struct instance_access_row *rows = profile_rows(profile, TABLE_INSTANCE_ACCESSES);
    size_t low = 0;
    size_t high = profile_count(profile, TABLE_INSTANCE_ACCESSES);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct instance_access_row *row = &rows[middle];

        if (row->recording < recording || (row->recording == recording && row->block < block)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool gather_instance(struct pareto *pareto, const struct ranking *ranking,
                            const struct instance_row *instance, struct parts *parts)
{
    const struct profile *profile = ranking->profile;
    const struct instance_access_row *rows = profile_rows(profile, TABLE_INSTANCE_ACCESSES);
    const struct recording_row *recording =
        profile_row(profile, TABLE_RECORDINGS, instance->recording);
    uint64_t span_bytes = max_u64(recording->line_bytes << c2c_span(ranking->options), 1);
    size_t first = first_of_block(profile, instance->recording, instance->block);
    size_t end = max_u64(first, first_of_block(profile, instance->recording, instance->block + 1));

    parts->items = arena_alloc(&pareto->memory, end - first + 1, sizeof(struct part));
    if (!parts->items) {
        return false;
    }
    for (size_t i = first; i < end; i++) {
        if (rows[i].offset / span_bytes != instance->half) {
            continue;
        }
        struct part *part = &parts->items[parts->count++];

        *part = (struct part){
            .key = {rows[i].offset % span_bytes},
            .site = rows[i].site,
            .callers = rows[i].callers,
            .counts = &rows[i].counts,
            .of_instance = &rows[i],
        };
        set_coalesce_words(ranking, part);
    }
    return true;
}

static bool gather_fleet_line(struct pareto *pareto, const struct ranking *ranking, row_id line,
                              struct parts *parts)
{
    const struct access_row *rows = profile_rows_of(
        ranking->profile, ranking_table(ranking, TABLE_ACCESSES), line, &parts->count);

    parts->items = arena_alloc(&pareto->memory, parts->count + 1, sizeof(struct part));
    if (!parts->items) {
        return false;
    }
    for (size_t i = 0; i < parts->count; i++) {
        parts->items[i] = (struct part){
            .key = {rows[i].holder, rows[i].offset, rows[i].field},
            .site = rows[i].site,
            .callers = rows[i].callers,
            .counts = &rows[i].counts,
            .of_line = &rows[i],
        };
        set_coalesce_words(ranking, &parts->items[i]);
    }
    return true;
}

static int compare_by_callers(const void *left, const void *right)
{
    return compare_u64(((const struct part *)left)->callers, ((const struct part *)right)->callers);
}

static int compare_caller_uses(const void *left, const void *right)
{
    const struct caller_use *a = left;
    const struct caller_use *b = right;
    int order = compare_u64(b->samples, a->samples);

    return order != 0 ? order : compare_u64(a->callers, b->callers);
}

static bool sum_callers(struct pareto *pareto, struct parts run, struct pareto_row *row)
{
    struct caller_use *uses = arena_alloc(&pareto->memory, run.count, sizeof(*uses));
    size_t count = 0;

    if (!uses) {
        return false;
    }
    array_sort(run.items, run.count, sizeof(struct part), compare_by_callers);
    for (const struct part *part = run.items; part < run.items + run.count; part++) {
        if (part->callers == 0) {
            continue;
        }
        if (count == 0 || uses[count - 1].callers != part->callers) {
            uses[count++].callers = part->callers;
        }
        uses[count - 1].samples = add_saturating(uses[count - 1].samples, samples_in(part->counts));
    }
    array_sort(uses, count, sizeof(*uses), compare_caller_uses);
    row->callers = uses;
    row->caller_count = count;
    return true;
}

static int compare_by_physical(const void *left, const void *right)
{
    return compare_u64(((const struct part *)left)->of_instance->physical,
                       ((const struct part *)right)->of_instance->physical);
}

static void sum_memory(struct parts run, struct pareto_row *row)
{
    uint64_t previous = 0;

    array_sort(run.items, run.count, sizeof(struct part), compare_by_physical);
    for (size_t i = 0; i < run.count; i++) {
        const struct instance_access_row *access = run.items[i].of_instance;

        if (access->memory_node == 0) {
            continue;
        }
        if (access->memory_node <= 64) {
            row->memory_nodes |= UINT64_C(1) << (access->memory_node - 1);
        }
        row->physical_places += access->physical != previous;
        previous = access->physical;
    }
}

static int compare_by_cpu(const void *left, const void *right)
{
    const struct instance_access_row *a = ((const struct part *)left)->of_instance;
    const struct instance_access_row *b = ((const struct part *)right)->of_instance;
    int order = compare_u64(a->cpu_node, b->cpu_node);

    return order != 0 ? order : compare_u64(a->first_cpu, b->first_cpu);
}

/* Sums the leading parts, those of one node, and says how many they were. */
static size_t sum_node(const struct display_mode *mode, const struct part *parts, size_t count,
                       struct node_use *use, struct buffer *cpu_list)
{
    uint64_t cpu_node = parts[0].of_instance->cpu_node;
    struct range_list cpus = {.out = cpu_list};
    uint64_t first_cpu = 0;
    uint64_t bits = 0;
    size_t used = 0;

    *use = (struct node_use){.node = cpu_node - 1};
    for (; used < count && parts[used].of_instance->cpu_node == cpu_node; used++) {
        const struct instance_access_row *access = parts[used].of_instance;

        if (access->first_cpu != first_cpu) {
            range_list_add_bits(&cpus, first_cpu, bits);
            first_cpu = access->first_cpu;
            bits = 0;
        }
        bits |= access->cpus;
        use->metric = add_saturating(use->metric, display_row_metric(mode, &access->counts));
        use->stores = add_saturating(use->stores, access->counts.stores);
    }
    range_list_add_bits(&cpus, first_cpu, bits);
    range_list_finish(&cpus);
    use->cpu_count = cpus.count;
    return used;
}

static bool sum_cpus(struct pareto *pareto, const struct display_mode *mode, struct parts run,
                     struct pareto_row *row)
{
    CLEANUP(buffer_release) struct buffer cpu_list = {0};
    struct node_use *nodes = arena_alloc(&pareto->memory, run.count, sizeof(*nodes));

    if (!nodes) {
        return false;
    }
    row->nodes = nodes;
    array_sort(run.items, run.count, sizeof(struct part), compare_by_cpu);
    for (size_t done = 0; done < run.count;) {
        struct node_use *use = &nodes[row->node_count];
        bool has_node = run.items[done].of_instance->cpu_node != 0;

        buffer_truncate(&cpu_list, 0);
        done += sum_node(mode, run.items + done, run.count - done, use, &cpu_list);
        row->cpu_count += use->cpu_count;
        use->cpu_list = arena_strdup(&pareto->memory, buffer_text(&cpu_list));
        if (cpu_list.failed || !use->cpu_list) {
            return false;
        }
        row->node_count += has_node && use->cpu_count > 0;
    }
    return true;
}

static void describe_fleet_row(struct parts run, struct pareto_row *row)
{
    const struct access_row *first = run.items[0].of_line;

    row->holder = first->holder;
    row->field = first->field;
    row->holder_offset = first->offset;
    row->offset = UINT64_MAX;
    for (size_t i = 0; i < run.count; i++) {
        const struct access_row *access = run.items[i].of_line;

        row->offset = min_u64(row->offset, access->line_offset);
        row->cpu_count = max_u64(row->cpu_count, access->most_cpus);
        row->thread_count = max_u64(row->thread_count, access->most_threads);
    }
}

static void set_sort_key(const struct display_mode *mode, const struct part *part,
                         struct pareto_row *row)
{
    struct load_split loads = display_row_loads(mode->family, &row->counts);
    uint64_t uncounted = (mode->counts_local ? 0 : loads.local) + /* one of them at most */
                         (mode->counts_remote ? 0 : loads.remote);

    row->sort_key[0] = ~display_row_metric(mode, &row->counts);
    row->sort_key[1] = ~uncounted;
    memcpy(&row->sort_key[2], &part->key[PLACE_WORDS], COALESCE_KEY_COUNT * sizeof(uint64_t));
}

static bool add_row(struct pareto *pareto, const struct ranking *ranking, struct parts run)
{
    struct pareto_row row = {.offset = run.items[0].key[0]};
    const struct part *busiest = &run.items[0];

    for (const struct part *part = run.items; part < run.items + run.count; part++) {
        access_counts_add(&row.counts, part->counts);
        if (samples_in(part->counts) > samples_in(busiest->counts)) {
            busiest = part;
        }
    }
    if (row.counts.stores == 0 && display_row_metric(ranking->mode, &row.counts) == 0) {
        return true;
    }
    row.site = busiest->site;
    set_sort_key(ranking->mode, busiest, &row);
    if (busiest->of_instance) {
        row.thread = busiest->of_instance->thread;
        sum_memory(run, &row);
        if (!sum_cpus(pareto, ranking->mode, run, &row)) {
            return false;
        }
    } else {
        describe_fleet_row(run, &row);
    }
    return sum_callers(pareto, run, &row) && ARRAY_PUSH(&pareto->rows, row);
}

static int compare_rows(const void *left, const void *right)
{
    const struct pareto_row *a = left;
    const struct pareto_row *b = right;
    const uint64_t place_a[] = {a->offset, a->holder, a->holder_offset};
    const uint64_t place_b[] = {b->offset, b->holder, b->holder_offset};
    int order = compare_words(place_a, place_b, LENGTH_OF(place_a));

    if (order == 0) {
        order = compare_words(a->sort_key, b->sort_key, LENGTH_OF(a->sort_key));
    }
    return order != 0 ? order : compare_u64(a->field, b->field);
}

bool pareto_fill(struct pareto *pareto, const struct ranking *ranking,
                 const struct ranked_line *line, struct error *error)
{
    struct parts parts = {0};

    pareto->rows.count = 0;
    arena_release(&pareto->memory);
    if (!(line->instance ? gather_instance(pareto, ranking, line->instance, &parts)
                         : gather_fleet_line(pareto, ranking, line->line, &parts))) {
        return failure_memory(error);
    }
    array_sort(parts.items, parts.count, sizeof(struct part), compare_parts);
    for (size_t first = 0; first < parts.count;) {
        struct parts run = {.items = &parts.items[first], .count = 1};

        while (first + run.count < parts.count &&
               compare_words(run.items[0].key, run.items[run.count].key, KEY_WORDS) == 0) {
            run.count++;
        }
        if (!add_row(pareto, ranking, run)) {
            return failure_memory(error);
        }
        first += run.count;
    }
    ARRAY_SORT(&pareto->rows, compare_rows);
    return true;
}

void pareto_release(struct pareto *pareto)
{
    free(pareto->rows.items);
    arena_release(&pareto->memory);
    *pareto = (struct pareto){0};
}
