#include "reporter/c2c/writers.h"

/* Lists each writer with its stores, and with room for its lines in `line_count`. */
static bool list_writers(struct writers *writers, const struct readers *readers,
                         const struct line_read *line_read)
{
    for (size_t i = 0; i < line_read->write_count; i++) {
        const struct line_write *write = &readers->writes.items[line_read->first_write + i];
        size_t *place = &writers->places[write->function_number];

        if (*place == 0) {
            struct writing_function first_met = {
                .function = row_set_at(&readers->functions, write->function_number),
                .tie_break = write->code_address,
            };

            if (!ARRAY_PUSH(&writers->listed, first_met)) {
                return false;
            }
            *place = writers->listed.count;
        }
        struct writing_function *writer = &writers->listed.items[*place - 1];

        writer->stores = add_saturating(writer->stores, write->stores);
        writer->line_count++;
    }
    return true;
}

static void add_lines(struct writers *writers, const struct readers *readers,
                      const struct line_read *line_read)
{
    for (size_t i = 0; i < line_read->write_count; i++) {
        const struct line_write *write = &readers->writes.items[line_read->first_write + i];
        struct writing_function *writer =
            &writers->listed.items[writers->places[write->function_number] - 1];

        /* In a fleet, a reader that is installed at two paths meets a line twice. */
        if (writer->line_count == 0 ||
            writer->lines[writer->line_count - 1].index != line_read->line) {
            writer->lines[writer->line_count++] = (struct written_line){.index = line_read->line};
        }
        struct written_line *line = &writer->lines[writer->line_count - 1];

        line->stores = add_saturating(line->stores, write->stores);
    }
}

static int compare_writers(const void *left, const void *right)
{
    const struct writing_function *a = left;
    const struct writing_function *b = right;
    const uint64_t key_a[] = {a->stores, a->tie_break, a->function->name, a->function->id};
    const uint64_t key_b[] = {b->stores, b->tie_break, b->function->name, b->function->id};

    return readers_compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

static void forget_writers(struct writers *writers, const struct readers *readers)
{
    for (size_t i = 0; i < writers->listed.count; i++) {
        writers->places[row_set_index_of(&readers->functions, writers->listed.items[i].function)] =
            0;
    }
    writers->listed.count = 0;
}

bool writers_fill(struct writers *writers, const struct readers *readers,
                  const struct reading_function *reader, struct error *error)
{
    if (!writers->places) {
        writers->places = array_new(readers->functions.count, sizeof(*writers->places));
    }
    if (!writers->places || !ARRAY_RESERVE(&writers->lines, reader->write_count)) {
        return failure_memory(error);
    }
    forget_writers(writers, readers);
    for (size_t i = 0; i < reader->read_count; i++) {
        if (!list_writers(writers, readers, &reader->reads[i])) {
            return failure_memory(error);
        }
    }
    struct written_line *room = writers->lines.items;
    for (size_t i = 0; i < writers->listed.count; i++) {
        struct writing_function *writer = &writers->listed.items[i];

        writer->lines = room;
        room += writer->line_count;
        writer->line_count = 0;
    }
    for (size_t i = 0; i < reader->read_count; i++) {
        add_lines(writers, readers, &reader->reads[i]);
    }
    ARRAY_SORT(&writers->listed, compare_writers);
    return true;
}

void writers_release(struct writers *writers)
{
    free(writers->listed.items);
    free(writers->lines.items);
    free(writers->places);
    *writers = (struct writers){0};
}

static int compare_lines(const void *left, const void *right)
{
    const struct written_line *a = left;
    const struct written_line *b = right;
    const uint64_t key_a[] = {a->stores, a->tie_break[0], a->tie_break[1], a->index};
    const uint64_t key_b[] = {b->stores, b->tie_break[0], b->tie_break[1], b->index};

    return readers_compare_ranked(key_a, key_b, LENGTH_OF(key_a));
}

void writers_sort_lines(struct writing_function *writer, const struct ranking *ranking)
{
    const struct profile *profile = ranking->profile;

    /* perf breaks ties by the code of a line's first sample. */
    for (size_t i = 0; !ranking->is_fleet && i < writer->line_count; i++) {
        struct written_line *line = &writer->lines[i];
        const struct site_row *site = profile_row(
            profile, TABLE_SITES, ranking->lines.items[line->index].instance->first_site);
        const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);

        line->tie_break[0] = site->runtime_address;
        line->tie_break[1] = function->name;
    }
    array_sort(writer->lines, writer->line_count, sizeof(*writer->lines), compare_lines);
}
