#include "reporter/hists/report_layout.h"

#include <string.h>
#include <strings.h>

#include "common/util/text.h"

#define LABEL_PREFIX "label:"

/* Some names are both a key and a measure, and perf lets the option decide. */
enum list_kind {
    SORT_LIST,
    FIELD_LIST,
};

struct layout_builder {
    struct report_layout *layout;
    bool hierarchy;
    bool period_is_cost; /* perf mem's Period column holds the summed weights */
    bool in_braces;
    bool level_open; /* the braces already have a key, so the next one joins its level */
    struct error *error;
};

static const struct sort_key *const key_tables[] = {code_keys, memory_keys};

static bool name_fits(const char *name, const char *word, bool whole)
{
    return (whole ? strcasecmp(name, word) : strncasecmp(name, word, strlen(word))) == 0;
}

static const struct sort_key *find_key(const char *word, bool whole)
{
    for (size_t i = 0; i < LENGTH_OF(key_tables); i++) {
        for (const struct sort_key *key = key_tables[i]; key->name; key++) {
            if (!text_starts_with(key->name, LABEL_PREFIX) && name_fits(key->name, word, whole)) {
                return key;
            }
        }
    }
    return NULL;
}

static const struct sort_key *label_key(void)
{
    const struct sort_key *key = code_keys;

    while (!text_starts_with(key->name, LABEL_PREFIX)) {
        key++;
    }
    return key;
}

static const struct measure *find_measure(const char *word, bool whole)
{
    for (const struct measure *measure = measures; measure->name; measure++) {
        if (name_fits(measure->name, word, whole)) {
            return measure;
        }
    }
    return NULL;
}

static bool refuse_word(const char *word, enum list_kind kind, struct error *error)
{
    struct buffer valid CLEANUP(buffer_release) = {0};

    for (size_t i = 0; i < LENGTH_OF(key_tables); i++) {
        for (const struct sort_key *key = key_tables[i]; key->name; key++) {
            buffer_printf(&valid, "%s%s", valid.size ? ", " : "", key->name);
        }
    }
    for (const struct measure *measure = measures; measure->name; measure++) {
        if (!find_key(measure->name, true)) {
            buffer_printf(&valid, ", %s", measure->name);
        }
    }
    return failure_usage(error, "unknown %s '%.100s'; choose from %s",
                         kind == SORT_LIST ? "sort key" : "field", word, buffer_text(&valid));
}

static bool identify(const char *word, enum list_kind kind, struct report_column *field,
                     struct error *error)
{
    *field = (struct report_column){0};
    if (text_starts_with(word, LABEL_PREFIX) && word[strlen(LABEL_PREFIX)]) {
        *field = (struct report_column){label_key(), .name = word,
                                        .argument = word + strlen(LABEL_PREFIX)};
        return true;
    }
    const struct measure *measure = find_measure(word, kind == SORT_LIST);
    const struct sort_key *key = find_key(word, true);

    if (!key && !measure) {
        key = find_key(word, false);
        measure = find_measure(word, false);
    }
    if (measure && (kind == FIELD_LIST || !key)) {
        *field = (struct report_column){.measure = measure, .name = measure->json_key};
    } else if (key) {
        *field =
            (struct report_column){.key = key, .name = key->json_key ? key->json_key : key->name};
    } else {
        return refuse_word(word, kind, error);
    }
    return true;
}

static void place_field(struct layout_builder *builder, struct report_column *field)
{
    struct report_layout *layout = builder->layout;

    if (field->key) {
        bool joins = layout->level_count > 0 && (!builder->hierarchy || builder->level_open);

        layout->level_count += joins ? 0 : 1;
        field->level = layout->level_count - 1;
        field->first_word = layout->level_words[field->level];
        layout->level_words[field->level] += field->key->word_count;
        builder->level_open = builder->in_braces;
    }
    if (!field->measure) {
        return;
    }
    if (field->measure->breakdown) {
        field->first_bucket = layout->bucket_count;
        layout->bucket_count += field->measure->breakdown->bucket_count;
    }
    layout->children |= field->measure->sum == SUM_CHILDREN;
    layout->percentiles |= field->measure->style == MEASURE_PERCENTILE;
}

/* Finds the field among the columns, or adds it on the right. */
static bool add_column(struct layout_builder *builder, struct report_column field, size_t *index)
{
    struct report_layout *layout = builder->layout;

    for (*index = 0; *index < layout->field_count; ++*index) {
        const struct report_column *other = &layout->fields[*index];

        if (other->key == field.key && strcmp(other->name, field.name) == 0) {
            return true;
        }
    }
    if (layout->field_count == MOST_FIELDS) {
        return failure_usage(builder->error, "a report has at most %d keys and fields",
                             MOST_FIELDS);
    }
    place_field(builder, &field);
    layout->fields[layout->field_count++] = field;
    return true;
}

static void add_to_order(struct report_layout *layout, size_t index)
{
    for (size_t i = 0; i < layout->order_count; i++) {
        if (layout->order[i] == index) {
            return;
        }
    }
    layout->order[layout->order_count++] = index;
}

static bool add_names(struct layout_builder *builder, const char *list, enum list_kind kind)
{
    builder->in_braces = builder->level_open = false;
    while (*list) {
        size_t length = strcspn(list, "{}, ");
        struct report_column field;
        size_t index;

        if (length == 0) {
            if (*list == '{' || *list == '}') {
                builder->in_braces = *list == '{';
                builder->level_open = false;
            }
            list++;
            continue;
        }
        const char *word = arena_strndup(&builder->layout->text, list, length);
        if (!word) {
            return failure_memory(builder->error);
        }
        if (!identify(word, kind, &field, builder->error)) {
            return false;
        }
        if (builder->period_is_cost && field.measure && field.measure->sum == SUM_PERIOD) {
            field.measure = find_measure("total_cost", true);
            field.name = field.measure->json_key;
        }
        if (!add_column(builder, field, &index)) {
            return false;
        }
        if (kind == SORT_LIST) {
            add_to_order(builder->layout, index);
        }
        list += length;
    }
    return true;
}

static bool replaces_defaults(const char *list)
{
    return list && *list != '+';
}

static const char *default_keys(const struct hists_options *options, struct arena *text)
{
    if (!options->memory) {
        return "comm,dso,symbol";
    }
    return arena_printf(
        text, "%s%s%s",
        options->type_profile ? "mem,snoop,tlb,type" : "mem,sym,dso,snoop,tlb,locked",
        options->physical ? ",phys_daddr" : "", options->page_size ? ",data_page_size" : "");
}

static bool choose_sort_text(const struct hists_options *options, struct report_layout *layout,
                             struct error *error)
{
    if (replaces_defaults(options->sort) ||
        (!options->sort && replaces_defaults(options->fields))) {
        layout->sort_text = options->sort;
        return true;
    }
    layout->sort_text = default_keys(options, &layout->text);
    if (layout->sort_text && options->sort) {
        layout->sort_text =
            arena_printf(&layout->text, "%s,%s", layout->sort_text, options->sort + 1);
    }
    return layout->sort_text || failure_memory(error);
}

static bool add_default_columns(struct layout_builder *builder, const struct hists_options *options,
                                bool children)
{
    const char *overheads = children ? "overhead_children,overhead" : "overhead";
    /* A user who names overhead among the sort keys has said where it ranks. */
    bool leads = !strstr(builder->layout->sort_text, "overhead");

    return add_names(builder, overheads, leads ? SORT_LIST : FIELD_LIST) &&
           add_names(builder, options->show_cpu_modes ? "overhead_sys,overhead_us" : "",
                     FIELD_LIST) &&
           add_names(builder, options->show_samples || options->memory ? "sample" : "",
                     FIELD_LIST) &&
           add_names(builder, options->show_period ? "period" : "", FIELD_LIST);
}

/* Every row that a program reads has these, whichever columns were asked for. */
static bool add_program_columns(struct layout_builder *builder)
{
    struct report_layout *layout = builder->layout;
    size_t asked = layout->field_count;

    const char *names =
        builder->period_is_cost ? "overhead,sample,period,total_cost" : "overhead,sample,period";

    builder->period_is_cost = false;
    if (!add_names(builder, names, FIELD_LIST)) {
        return false;
    }
    for (size_t i = asked; i < layout->field_count; i++) {
        layout->fields[i].for_programs = true;
    }
    return true;
}

/* `snoop` can be both a key and a breakdown in one report, and JSON needs two names. */
static bool rename_clashing_keys(struct report_layout *layout, struct error *error)
{
    for (struct report_column *key = layout->fields; key < layout->fields + layout->field_count;
         key++) {
        for (size_t i = 0; key->key && i < layout->field_count; i++) {
            if (layout->fields[i].measure && strcmp(layout->fields[i].name, key->name) == 0) {
                key->name = arena_printf(&layout->text, "%s_key", key->name);
            }
            if (!key->name) {
                return failure_memory(error);
            }
        }
    }
    return true;
}

bool report_layout_make(const struct hists_options *options, bool with_stacks,
                        struct report_layout *layout, struct error *error)
{
    struct layout_builder builder = {
        .layout = layout,
        .hierarchy = options->hierarchy,
        .period_is_cost = options->memory,
        .error = error,
    };
    bool children =
        with_stacks && !options->no_children && (!options->memory || options->force_children);
    const char *fields = options->fields ? options->fields : "";

    if (!choose_sort_text(options, layout, error) ||
        (!replaces_defaults(options->fields) &&
         !add_default_columns(&builder, options, children)) ||
        !add_names(&builder, fields + (*fields == '+'), FIELD_LIST) ||
        !add_names(&builder, options->show_percentiles ? "p50,p90,p99" : "", FIELD_LIST) ||
        !add_names(&builder, layout->sort_text ? layout->sort_text : "", SORT_LIST)) {
        return false;
    }
    if (layout->field_count == 0) {
        return refuse_word("", FIELD_LIST, error);
    }
    for (size_t i = 0; i < layout->field_count; i++) {
        add_to_order(layout, i);
    }
    layout->level_count = max_u64(layout->level_count, 1);
    return add_program_columns(&builder) && rename_clashing_keys(layout, error);
}

void report_layout_release(struct report_layout *layout)
{
    arena_release(&layout->text);
}
