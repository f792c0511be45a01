#include "reporter/c2c/functions.h"

#include "reporter/c2c/pareto.h"

/* A function as the view tells them apart. Its number is its index in the set. */
struct party {
    string_id object;
    string_id name;
    uint64_t ordinal;
    uint64_t start; /* 0 in a fleet, whose builds put one function in different places */
    /* Values */
    row_id function;
    uint64_t cycles;
    uint64_t code_address; /* where it starts */
};

/* A writer's stores to a line that the reader reads. */
struct meeting {
    uint64_t reader;
    uint64_t writer;
    uint64_t line;
    /* Values */
    uint64_t stores;
    uint64_t writer_address; /* of its first row on the line */
};

/* What one function does to the line at hand. */
struct role {
    uint64_t party;
    /* Values */
    uint64_t stores;
    uint64_t code_address;
};

struct tally {
    const struct ranking *ranking;
    struct row_set parties;
    struct row_set meetings;
    struct row_set readers; /* of struct role, like the next */
    struct row_set writers;
    struct pareto pareto;
};

static void tally_release(struct tally *tally)
{
    row_set_release(&tally->parties);
    row_set_release(&tally->meetings);
    row_set_release(&tally->readers);
    row_set_release(&tally->writers);
    pareto_release(&tally->pareto);
}

static const struct function_row *function_at(const struct ranking *ranking, row_id id)
{
    return profile_row(ranking->profile, TABLE_FUNCTIONS, id);
}

static bool find_party(struct tally *tally, row_id id, uint64_t code_address, uint64_t *number)
{
    const struct function_row *function = function_at(tally->ranking, id);
    struct party key = {
        .object = function->object,
        .name = function->name,
        .ordinal = function->ordinal,
        .start = tally->ranking->is_fleet ? 0 : function->start,
    };
    struct party *party = row_set_upsert(&tally->parties, &key);

    if (!party) {
        return false;
    }
    if (party->function == 0) {
        party->function = id;
        party->code_address = code_address;
    }
    *number = row_set_index_of(&tally->parties, party);
    return true;
}

static void add_cycles(struct tally *tally, uint64_t reader, uint64_t cycles)
{
    struct party *party = row_set_at(&tally->parties, reader);

    party->cycles = add_saturating(party->cycles, cycles);
}

static bool add_meeting(struct tally *tally, struct meeting more)
{
    struct meeting *meeting = row_set_upsert(&tally->meetings, &more);

    if (!meeting) {
        return false;
    }
    if (meeting->stores == 0) {
        meeting->writer_address = more.writer_address;
    }
    meeting->stores = add_saturating(meeting->stores, more.stores);
    return true;
}

static bool add_role(struct row_set *roles, struct role more)
{
    struct role *role = row_set_upsert(roles, &more);

    if (!role) {
        return false;
    }
    if (role->stores == 0) {
        role->code_address = more.code_address;
    }
    role->stores = add_saturating(role->stores, more.stores);
    return true;
}

static bool tally_pareto_row(struct tally *tally, const struct pareto_row *row)
{
    const struct site_row *site = profile_row(tally->ranking->profile, TABLE_SITES, row->site);
    struct role role = {.stores = row->counts.stores, .code_address = site->runtime_address};

    if (function_at(tally->ranking, site->function)->name == 0) {
        return true;
    }
    if (!find_party(tally, site->function, site->runtime_address - site->symbol_offset,
                    &role.party)) {
        return false;
    }
    if (access_loads(&row->counts) > 0) {
        add_cycles(tally, role.party, access_load_weight(&row->counts));
        if (!add_role(&tally->readers, role)) {
            return false;
        }
    }
    return role.stores == 0 || add_role(&tally->writers, role);
}

static bool join_roles(struct tally *tally, size_t line)
{
    for (size_t r = 0; r < tally->readers.count; r++) {
        const struct role *reader = row_set_at(&tally->readers, r);

        for (size_t w = 0; w < tally->writers.count; w++) {
            const struct role *writer = row_set_at(&tally->writers, w);
            struct meeting meeting = {reader->party, writer->party, line, writer->stores,
                                      writer->code_address};

            if (!add_meeting(tally, meeting)) {
                return false;
            }
        }
    }
    return true;
}

static bool tally_instance(struct tally *tally, size_t line, struct error *error)
{
    if (!pareto_fill(&tally->pareto, tally->ranking, &tally->ranking->lines.items[line], error)) {
        return false;
    }
    row_set_clear(&tally->readers);
    row_set_clear(&tally->writers);
    for (size_t i = 0; i < tally->pareto.rows.count; i++) {
        if (!tally_pareto_row(tally, &tally->pareto.rows.items[i])) {
            return failure_memory(error);
        }
    }
    return join_roles(tally, line) || failure_memory(error);
}

static bool tally_pair(struct tally *tally, size_t line, const struct pair_row *pair)
{
    const struct function_row *reader = function_at(tally->ranking, pair->reader);
    const struct function_row *writer = function_at(tally->ranking, pair->writer);
    struct meeting meeting = {
        .line = line,
        .stores = pair->writer_stores,
        .writer_address = writer->start,
    };

    if (reader->name == 0) {
        return true;
    }
    if (!find_party(tally, pair->reader, reader->start, &meeting.reader)) {
        return false;
    }
    if (pair->writer == 0) {
        add_cycles(tally, meeting.reader, pair->reader_weight);
        return true;
    }
    if (writer->name == 0 || meeting.stores == 0) {
        return true;
    }
    return find_party(tally, pair->writer, writer->start, &meeting.writer) &&
           add_meeting(tally, meeting);
}

static bool tally_fleet_line(struct tally *tally, size_t line, struct error *error)
{
    const struct ranking *ranking = tally->ranking;
    size_t count;
    const struct pair_row *pairs =
        profile_rows_of(ranking->profile, ranking_table(ranking, TABLE_PAIRS),
                        line == NO_LINE ? 0 : ranking->lines.items[line].line, &count);

    for (size_t i = 0; i < count; i++) {
        if (!tally_pair(tally, line, &pairs[i])) {
            return failure_memory(error);
        }
    }
    return true;
}

static uint64_t cycles_with_no_line(const struct ranking *ranking)
{
    size_t count;
    const struct pair_row *pairs =
        profile_rows_of(ranking->profile, ranking_table(ranking, TABLE_PAIRS), 0, &count);
    uint64_t cycles = 0;

    for (size_t i = 0; i < count; i++) {
        cycles = add_saturating(cycles, pairs[i].writer == 0 ? pairs[i].reader_weight : 0);
    }
    return cycles;
}

/* Orders by the first pair that differs: the count descending, then the others ascending. */
static int compare_ranked(const uint64_t *a, const uint64_t *b, size_t count)
{
    int order = compare_u64(b[0], a[0]);

    for (size_t i = 1; order == 0 && i < count; i++) {
        order = compare_u64(a[i], b[i]);
    }
    return order;
}

static int compare_lines(const void *left, const void *right)
{
    const struct written_line *a = left;
    const struct written_line *b = right;
    const uint64_t key_a[] = {a->stores, a->tie_break[0], a->tie_break[1], a->index};
    const uint64_t key_b[] = {b->stores, b->tie_break[0], b->tie_break[1], b->index};

    return compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

static int compare_writers(const void *left, const void *right)
{
    const struct writing_function *a = left;
    const struct writing_function *b = right;
    const uint64_t key_a[] = {a->stores, a->tie_break, a->function};
    const uint64_t key_b[] = {b->stores, b->tie_break, b->function};

    return compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

static int compare_readers(const void *left, const void *right)
{
    const struct reading_function *a = left;
    const struct reading_function *b = right;
    const uint64_t key_a[] = {a->cycles, a->tie_break[0], a->tie_break[1], a->function};
    const uint64_t key_b[] = {b->cycles, b->tie_break[0], b->tie_break[1], b->function};

    return compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

static int compare_meetings(const void *left, const void *right)
{
    const struct meeting *a = left;
    const struct meeting *b = right;

    if (a->reader != b->reader) {
        return compare_u64(a->reader, b->reader);
    }
    return a->writer != b->writer ? compare_u64(a->writer, b->writer)
                                  : compare_u64(a->line, b->line);
}

static struct written_line line_of(const struct ranking *ranking, const struct meeting *meeting)
{
    const struct instance_row *instance =
        meeting->line != NO_LINE ? ranking->lines.items[meeting->line].instance : NULL;
    const struct site_row *first =
        profile_row(ranking->profile, TABLE_SITES, instance ? instance->first_site : 0);

    return (struct written_line){
        .index = meeting->line,
        .stores = meeting->stores,
        .tie_break = {first->runtime_address, function_at(ranking, first->function)->name},
    };
}

static struct reading_function reader_of(const struct tally *tally, uint64_t number)
{
    const struct party *party = row_set_at(&tally->parties, number);

    return (struct reading_function){
        .function = party->function,
        .code_address = party->code_address,
        .cycles = party->cycles,
        .tie_break = {party->object, function_at(tally->ranking, party->function)->start},
    };
}

/* Sorted meetings are the tree's leaves in depth-first order, so each level is one array. */
static bool grow_tree(struct tally *tally, struct function_tree *tree)
{
    size_t count = tally->meetings.count;
    struct meeting *meetings = (struct meeting *)tally->meetings.words;
    struct written_line *lines = arena_alloc(&tree->memory, count + 1, sizeof(*lines));
    struct writing_function *writers = arena_alloc(&tree->memory, count + 1, sizeof(*writers));
    size_t writer_count = 0;

    tree->readers = arena_alloc(&tree->memory, tally->parties.count + 1, sizeof(*tree->readers));
    if (!lines || !writers || !tree->readers) {
        return false;
    }
    row_set_drop_index(&tally->meetings);
    array_sort(meetings, count, sizeof(*meetings), compare_meetings);
    for (size_t i = 0; i < count; i++) {
        const struct meeting *meeting = &meetings[i];
        bool new_reader = i == 0 || meeting->reader != meetings[i - 1].reader;

        if (new_reader) {
            tree->readers[tree->reader_count] = reader_of(tally, meeting->reader);
            tree->readers[tree->reader_count++].writers = &writers[writer_count];
        }
        struct reading_function *reader = &tree->readers[tree->reader_count - 1];
        if (new_reader || meeting->writer != meetings[i - 1].writer) {
            const struct party *party = row_set_at(&tally->parties, meeting->writer);

            writers[writer_count++] = (struct writing_function){
                .function = party->function,
                .code_address = party->code_address,
                .tie_break = meeting->writer_address,
                .lines = &lines[i],
            };
            reader->writer_count++;
        }
        struct writing_function *writer = &writers[writer_count - 1];
        writer->lines[writer->line_count++] = line_of(tally->ranking, meeting);
        writer->stores = add_saturating(writer->stores, meeting->stores);
        reader->stores = add_saturating(reader->stores, meeting->stores);
    }
    return true;
}

static void order_tree(struct function_tree *tree)
{
    array_sort(tree->readers, tree->reader_count, sizeof(*tree->readers), compare_readers);
    for (size_t r = 0; r < tree->reader_count; r++) {
        struct reading_function *reader = &tree->readers[r];

        array_sort(reader->writers, reader->writer_count, sizeof(*reader->writers),
                   compare_writers);
        for (size_t w = 0; w < reader->writer_count; w++) {
            struct writing_function *writer = &reader->writers[w];

            array_sort(writer->lines, writer->line_count, sizeof(*writer->lines), compare_lines);
        }
    }
}

static void total_cycles(const struct tally *tally, struct function_tree *tree)
{
    uint64_t all = 0;

    for (size_t i = 0; i < tally->parties.count; i++) {
        const struct party *party = row_set_at(&tally->parties, i);

        all = add_saturating(all, party->cycles);
    }
    for (size_t i = 0; i < tree->reader_count; i++) {
        tree->cycles = add_saturating(tree->cycles, tree->readers[i].cycles);
    }
    tree->unpaired_cycles = all - tree->cycles;
}

bool function_tree_make(const struct ranking *ranking, struct function_tree *tree,
                        struct error *error)
{
    CLEANUP(tally_release)
    struct tally tally = {
        .ranking = ranking,
        .parties = ROW_SET_OF(struct party, function),
        .meetings = ROW_SET_OF(struct meeting, stores),
        .readers = ROW_SET_OF(struct role, stores),
        .writers = ROW_SET_OF(struct role, stores),
    };

    *tree = (struct function_tree){0};
    for (size_t line = 0; line < ranking->lines.count; line++) {
        if (!(ranking->is_fleet ? tally_fleet_line(&tally, line, error)
                                : tally_instance(&tally, line, error))) {
            return false;
        }
    }
    /* Pairs with no line cannot be held to the cut-off, so they count only where there is none. */
    if (ranking->is_fleet && c2c_line_cutoff(ranking->options) > 0) {
        tree->unplaced_cycles = cycles_with_no_line(ranking);
    } else if (ranking->is_fleet && !tally_fleet_line(&tally, NO_LINE, error)) {
        return false;
    }
    if (!grow_tree(&tally, tree)) {
        return failure_memory(error);
    }
    order_tree(tree);
    total_cycles(&tally, tree);
    return true;
}

void function_tree_release(struct function_tree *tree)
{
    arena_release(&tree->memory);
    *tree = (struct function_tree){0};
}
