#include "reporter/hists/hist_table.h"

#include <string.h>

#include "reporter/hists/call_graph.h"

/* perf's column widths */
enum {
    SHARE_WIDTH = 8,
    TOTAL_WIDTH = 12,
    BUCKET_WIDTH = 7,
};

enum {
    PREFETCHED_ROWS = 8
};

/* What fills a column. */
struct column_content {
    size_t field; /* an index into the layout's fields, or LEVEL_LABEL */
    size_t member;
    size_t bucket;
};

/* In a hierarchy people see one column for all keys, which holds those of the row's level. */
#define LEVEL_LABEL SIZE_MAX

struct level_shape {
    struct table_column *columns;
    struct column_content *sources;
    size_t count;
};

struct table_builder {
    struct document *document;
    const struct tally *tally;
    const struct report_context *context;
    const char **event_names; /* by member; told apart where two are alike */
    struct level_shape levels[MOST_FIELDS];
    struct keyed_samples keyed; /* of the row that is being filled */
    struct hist_row room;       /* for its hist */
    /* Owned: by function, for a key that looks at nothing else. */
    struct value *labels[MOST_FIELDS];
};

struct value hist_table_value_of_sum(uint128 sum)
{
    return sum <= UINT64_MAX ? value_count((uint64_t)sum) : value_real((double)sum, 0);
}

static const char *single_filter_value(const struct report_context *context,
                                       const struct report_column *field)
{
    const struct hists_filters *filters = &context->options->filters;
    const char *list = NULL;
    /* Filters choose samples, whose callers can be in any object and function. */
    bool has_callers = context->layout.children;

    if (strcmp(field->name, "comm") == 0) {
        list = filters->comms;
    } else if (strcmp(field->name, "dso") == 0 && !has_callers) {
        list = filters->dsos;
    } else if (strcmp(field->name, "sym") == 0 && !has_callers) {
        list = filters->symbols;
    }
    return list && !strchr(list, ',') ? list : NULL;
}

const char *hist_table_constant_value(const struct report_context *context,
                                      const struct report_column *field)
{
    for (size_t i = 0; !context->options->hierarchy && i < context->layout.field_count; i++) {
        const struct report_column *other = &context->layout.fields[i];

        if (other->key && !single_filter_value(context, other)) {
            return single_filter_value(context, field);
        }
    }
    return NULL;
}

static bool is_hierarchy(const struct table_builder *builder)
{
    return builder->context->options->hierarchy && builder->context->layout.level_words[0] > 0;
}

static void add_column(struct table_builder *builder, struct level_shape *shape,
                       struct table_column column, struct column_content source)
{
    if (table_column_shown_in(&column, builder->context->format)) {
        shape->columns[shape->count] = column;
        shape->sources[shape->count++] = source;
    }
}

static void add_bucket_columns(struct table_builder *builder, struct level_shape *shape,
                               struct table_column column, struct column_content source)
{
    const struct report_layout *layout = &builder->context->layout;
    const struct report_column *field = &layout->fields[source.field];
    const struct breakdown *breakdown = field->measure->breakdown;
    const bool *used =
        builder->tally->bucket_used + source.member * layout->bucket_count + field->first_bucket;
    bool any = false;

    column.group = builder->tally->group->member_count == 1
                       ? column.title
                       : document_printf(builder->document, "%s: %s", column.title, column.event);
    column.min_width = BUCKET_WIDTH;
    for (size_t bucket = 0; bucket < breakdown->bucket_count; bucket++) {
        /* An event with no samples keeps its place in the lists, under "Other". */
        if (used[bucket] || (!any && bucket + 1 == breakdown->bucket_count)) {
            column.title = column.member = breakdown->labels[bucket];
            column.flags = COLUMN_BAR | (any ? COLUMN_TIGHT : 0);
            source.bucket = field->first_bucket + bucket;
            add_column(builder, shape, column, source);
            any = true;
        }
    }
}

static void add_measure_columns(struct table_builder *builder, struct level_shape *shape,
                                size_t index)
{
    const struct report_layout *layout = &builder->context->layout;
    const struct measure *measure = layout->fields[index].measure;
    bool is_share = measure->style == MEASURE_SHARE;
    bool is_self = is_share && measure->sum == SUM_COST && layout->children;

    for (size_t member = 0; member < builder->tally->group->member_count; member++) {
        struct column_content source = {.field = index, .member = member};
        struct table_column column = {
            .title = is_self ? "Self" : measure->title,
            .key = measure->json_key,
            .flags = (is_share ? COLUMN_HEAT | COLUMN_BAR : 0U) | (member > 0 ? COLUMN_JOINED : 0U),
            .only = layout->fields[index].for_programs ? FOR_PROGRAMS : 0,
            .min_width = measure->style == MEASURE_TOTAL ? TOTAL_WIDTH : SHARE_WIDTH,
            .event = builder->event_names[member],
            .event_index = member,
        };

        if (measure->breakdown) {
            add_bucket_columns(builder, shape, column, source);
        } else {
            add_column(builder, shape, column, source);
        }
    }
}

static const char *key_title(const struct report_column *field)
{
    return field->argument ? field->argument : field->key->title;
}

static void add_key_column(struct table_builder *builder, struct level_shape *shape, size_t index)
{
    const struct report_column *field = &builder->context->layout.fields[index];
    bool for_people = !is_hierarchy(builder) && !hist_table_constant_value(builder->context, field);
    /* The layout's text does not last as long as the document. */
    struct table_column column = {
        .title = for_people ? document_printf(builder->document, "%s", key_title(field)) : NULL,
        .key = document_printf(builder->document, "%s", field->name),
        .flags = field->key->right_aligned ? 0 : COLUMN_LEFT,
    };

    add_column(builder, shape, column, (struct column_content){.field = index});
}

static const char *hierarchy_title(struct table_builder *builder)
{
    const struct report_layout *layout = &builder->context->layout;
    struct buffer title CLEANUP(buffer_release) = {0};

    for (const struct report_column *field = layout->fields;
         field < layout->fields + layout->field_count; field++) {
        if (field->key) {
            const char *separator = field->first_word > 0 ? "+" : field->level > 0 ? " / " : "";

            buffer_printf(&title, "%s%s", separator,
                          key_title(field) + strspn(key_title(field), " "));
        }
    }
    return document_copy(builder->document, &title);
}

static bool shape_level(struct table_builder *builder, size_t level)
{
    const struct report_layout *layout = &builder->context->layout;
    struct level_shape *shape = &builder->levels[level];
    size_t most =
        (layout->field_count + layout->bucket_count) * builder->tally->group->member_count + 1;
    /* Programs get a row's keys first, and then its figures. */
    bool keys_first = (builder->context->format & FOR_PROGRAMS) != 0;

    shape->columns = document_alloc(builder->document, most, sizeof(*shape->columns));
    shape->sources = document_alloc(builder->document, most, sizeof(*shape->sources));
    if (!shape->columns || !shape->sources) {
        return false;
    }
    for (size_t i = 0; keys_first && i < layout->field_count; i++) {
        if (layout->fields[i].key && layout->fields[i].level == level) {
            add_key_column(builder, shape, i);
        }
    }
    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].measure) {
            add_measure_columns(builder, shape, i);
        } else if (!keys_first) {
            add_key_column(builder, shape, i);
        }
    }
    if (is_hierarchy(builder)) {
        struct table_column label = {hierarchy_title(builder), .flags = COLUMN_LEFT | COLUMN_TREE};
        add_column(builder, shape, label, (struct column_content){.field = LEVEL_LABEL});
    }
    return true;
}

static struct value measure_cell(const struct tally *tally, const uint128 *sums,
                                 struct column_content source)
{
    const struct measure *measure = tally->context->layout.fields[source.field].measure;
    double total = (double)tally->totals[source.member].cost;
    uint128 sum = tally_sum(tally, sums, measure->sum);
    uint128 samples = tally_sum(tally, sums, SUM_SAMPLES);

    switch (measure->style) {
    case MEASURE_SHARE:
        return value_share((double)sum, total, 2);
    case MEASURE_BREAKDOWN:
        return value_share((double)tally_bucket(tally, sums, source.bucket), total, 1);
    case MEASURE_MEAN:
        return value_real(samples ? (double)sum / (double)samples : 0, 1);
    case MEASURE_PERCENTILE:
        return sum ? hist_table_value_of_sum(sum) : value_unknown();
    default:
        return hist_table_value_of_sum(sum);
    }
}

static const struct entry *entry_at(const struct tally *tally, size_t level, size_t entry)
{
    return &tally->entries.levels[level].entries.items[entry];
}

static void start_row(struct table_builder *builder, size_t level, size_t index)
{
    const struct tally *tally = builder->tally;
    const struct entry *entry = entry_at(tally, level, index);
    struct keyed_samples *keyed = &builder->keyed;

    *keyed = entries_samples_of(
        builder->context, entry,
        narrow_hists_read(builder->context->profile, entry->hist, &builder->room));
    for (size_t member = 0; !keyed->row_samples && member < tally->group->member_count; member++) {
        keyed->row_samples =
            (uint64_t)tally_sum(tally, tally_slots(tally, level, index, member), SUM_SAMPLES);
    }
}

static struct value key_cell(struct table_builder *builder, size_t entry, size_t index)
{
    const struct report_column *field = &builder->context->layout.fields[index];
    struct value *labels = builder->labels[index];
    struct value unshared = value_absent();
    struct value *label =
        labels ? &labels[entry_at(builder->tally, field->level, entry)->function] : &unshared;

    if (label->kind == VALUE_ABSENT) {
        entries_choose_key(builder->context, index, &builder->keyed);
        *label = field->key->label(builder->document, &builder->keyed);
    }
    return *label;
}

static struct value level_label(struct table_builder *builder, size_t level, size_t entry)
{
    const struct report_layout *layout = &builder->context->layout;
    struct buffer text CLEANUP(buffer_release) = {0};

    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].key && layout->fields[i].level == level) {
            buffer_append_text(&text, layout->fields[i].first_word > 0 ? "  " : "");
            value_append_display(&text, key_cell(builder, entry, i));
        }
    }
    return value_text(document_copy(builder->document, &text));
}

static void fill_row(struct table_builder *builder, size_t level, size_t entry, struct value *cells)
{
    const struct level_shape *shape = &builder->levels[level];

    start_row(builder, level, entry);
    for (size_t i = 0; i < shape->count; i++) {
        struct column_content source = shape->sources[i];

        if (source.field == LEVEL_LABEL) {
            cells[i] = level_label(builder, level, entry);
        } else if (builder->context->layout.fields[source.field].key) {
            cells[i] = key_cell(builder, entry, source.field);
        } else {
            const uint128 *sums = tally_slots(builder->tally, level, entry, source.member);
            cells[i] = measure_cell(builder->tally, sums, source);
        }
    }
}

/* In single precision, as in perf; but any member of a group will do, not only the leader. */
static bool reaches_limit(const struct tally *tally, size_t level, size_t entry)
{
    float limit = (float)tally->context->options->percent_limit;

    for (size_t member = 0; member < tally->group->member_count; member++) {
        double cost =
            (double)tally_sum(tally, tally_slots(tally, level, entry, member), SUM_CHILDREN);

        if ((float)value_share(cost, (double)tally->totals[member].cost, 0).real >= limit) {
            return true;
        }
    }
    return false;
}

static struct table_shape shape_of(const struct table_builder *builder, size_t level,
                                   unsigned flags)
{
    return (struct table_shape){builder->levels[level].columns, builder->levels[level].count,
                                flags};
}

static void note_empty_branch(struct table_builder *builder, struct table *table)
{
    struct table_row *row = document_add_row(builder->document, table, NULL);

    if (row) {
        row->tone = TONE_FAINT;
        row->cells[table->column_count - 1] = DOCUMENT_TEXT(
            builder->document, "no entry >= %.2f%%", builder->context->options->percent_limit);
    }
}

/* Rows come in the order of their cost, which is none in memory. */
static void prefetch_rows(const struct table_builder *builder, size_t level, size_t position,
                          size_t end)
{
    const struct tally *tally = builder->tally;
    const struct profile *profile = builder->context->profile;
    const uint32_t *order = tally->levels[level].order + position;

    if (position + 2 * (size_t)PREFETCHED_ROWS >= end) {
        return;
    }
    const struct entry *soon = entry_at(tally, level, order[PREFETCHED_ROWS]);

    prefetch(entry_at(tally, level, order[2 * (size_t)PREFETCHED_ROWS]));
    prefetch(tally_slots(tally, level, order[PREFETCHED_ROWS], 0));
    row_set_prefetch_row(&profile->tables[TABLE_HISTS], soon->hist - 1);
    prefetch(profile_row(profile, TABLE_FUNCTIONS, soon->function));
    for (size_t i = 0; i < builder->context->layout.field_count; i++) {
        prefetch(builder->labels[i] ? &builder->labels[i][soon->function] : NULL);
    }
}

static void add_rows(struct table_builder *builder, struct table *table, size_t level,
                     size_t parent)
{
    const struct report_context *context = builder->context;
    const struct tally_level *entries = &builder->tally->levels[level];
    uint64_t top = context->options->top ? context->options->top : UINT64_MAX;

    for (size_t i = entries->first_child[parent];
         table && i < entries->first_child[parent + 1] && table->row_count < top; i++) {
        prefetch_rows(builder, level, i, entries->first_child[parent + 1]);

        size_t entry = entries->order[i];
        struct table_row *row = reaches_limit(builder->tally, level, entry)
                                    ? document_add_row(builder->document, table, NULL)
                                    : NULL;

        if (!row) {
            continue;
        }
        fill_row(builder, level, entry, row->cells);
        row->flags = context->format == FORMAT_TUI ? ROW_FOLDED : 0;
        if (level + 1 == context->layout.level_count) {
            call_graph_add(builder->document, row, builder->tally, entry);
            continue;
        }
        struct table *children = document_add_child_table(
            builder->document, row, "children", 0, shape_of(builder, level + 1, TABLE_ALIGNED));
        add_rows(builder, children, level + 1, entry);
        if (children && children->row_count == 0 && (context->format & FOR_PEOPLE)) {
            note_empty_branch(builder, children);
        }
    }
}

static bool name_events(struct table_builder *builder)
{
    const struct event_group *group = builder->tally->group;
    const struct profile *profile = builder->context->profile;

    builder->event_names = document_alloc(builder->document, group->member_count, sizeof(char *));
    for (size_t i = 0; builder->event_names && i < group->member_count; i++) {
        const char *name = event_groups_event_name(profile, group->members[i]);
        size_t namesakes = 0;

        for (size_t earlier = 0; earlier < i; earlier++) {
            namesakes +=
                strcmp(event_groups_event_name(profile, group->members[earlier]), name) == 0;
        }
        builder->event_names[i] =
            namesakes ? document_printf(builder->document, "%s #%zu", name, namesakes + 1) : name;
    }
    return builder->event_names != NULL;
}

static void table_builder_release(struct table_builder *builder)
{
    for (size_t i = 0; i < LENGTH_OF(builder->labels); i++) {
        free(builder->labels[i]);
    }
}

/* Entries are in the order of their functions and names in memory, which rows are not. */
static void label_every_entry(struct table_builder *builder, size_t index)
{
    size_t level = builder->context->layout.fields[index].level;

    for (size_t entry = 0; entry < builder->tally->entries.levels[level].entries.count; entry++) {
        size_t function = entry_at(builder->tally, level, entry)->function;

        if (builder->labels[index][function].kind == VALUE_ABSENT) {
            start_row(builder, level, entry);
            (void)key_cell(builder, entry, index);
        }
    }
}

static bool start_labels(struct table_builder *builder)
{
    const struct report_context *context = builder->context;
    size_t count = profile_count(context->profile, TABLE_FUNCTIONS) + 1;
    bool shows_all = !context->options->top && context->options->percent_limit == 0;

    for (size_t i = 0; i < context->layout.field_count; i++) {
        const struct sort_key *key = context->layout.fields[i].key;

        if (!key || !key->labels_function) {
            continue;
        }
        builder->labels[i] = array_new(count, sizeof(struct value));
        if (!builder->labels[i]) {
            builder->document->failed = true;
            return false;
        }
        if (shows_all) {
            label_every_entry(builder, i);
        }
    }
    return true;
}

void hist_table_add(struct document *document, struct section *parent, const struct tally *tally)
{
    CLEANUP(table_builder_release)
    struct table_builder builder = {
        .document = document, .tally = tally, .context = tally->context};
    unsigned flags = TABLE_PERF_HEADER | (is_hierarchy(&builder) ? TABLE_STAGGERED : 0);

    if (!name_events(&builder) || !start_labels(&builder)) {
        return;
    }
    for (size_t level = 0; level < tally->context->layout.level_count; level++) {
        if (!shape_level(&builder, level)) {
            return;
        }
    }
    struct table *table =
        document_add_table(document, parent, STYLE(.key = "rows", .flags = SECTION_COMPACT),
                           shape_of(&builder, 0, flags));
    add_rows(&builder, table, 0, 0);
}
