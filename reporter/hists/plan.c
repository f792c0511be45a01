#include "reporter/hists/plan.h"

#include <string.h>
#include <strings.h>

#include "common/util/text.h"

#define LABEL_PREFIX "label:"

/* Some names are both a key and a measure, and perf lets the option decide. */
enum list_kind {
    SORT_LIST,
    FIELD_LIST,
};

struct planner {
    struct report_plan *plan;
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

static bool identify(const char *word, enum list_kind kind, struct field *field,
                     struct error *error)
{
    *field = (struct field){0};
    if (text_starts_with(word, LABEL_PREFIX) && word[strlen(LABEL_PREFIX)]) {
        *field = (struct field){label_key(), .name = word, .argument = word + strlen(LABEL_PREFIX)};
        return true;
    }
    const struct measure *measure = find_measure(word, kind == SORT_LIST);
    const struct sort_key *key = find_key(word, true);

    if (!key && !measure) {
        key = find_key(word, false);
        measure = find_measure(word, false);
    }
    if (measure && (kind == FIELD_LIST || !key)) {
        *field = (struct field){.measure = measure, .name = measure->json_key};
    } else if (key) {
        *field = (struct field){.key = key, .name = key->json_key ? key->json_key : key->name};
    } else {
        return refuse_word(word, kind, error);
    }
    return true;
}

static void place_field(struct planner *planner, struct field *field)
{
    struct report_plan *plan = planner->plan;

    if (field->key) {
        bool joins = plan->level_count > 0 && (!planner->hierarchy || planner->level_open);

        plan->level_count += joins ? 0 : 1;
        field->level = plan->level_count - 1;
        field->first_word = plan->level_words[field->level];
        plan->level_words[field->level] += field->key->word_count;
        planner->level_open = planner->in_braces;
    }
    if (!field->measure) {
        return;
    }
    if (field->measure->breakdown) {
        field->first_bucket = plan->bucket_count;
        plan->bucket_count += field->measure->breakdown->bucket_count;
    }
    plan->children |= field->measure->sum == SUM_CHILDREN;
    plan->percentiles |= field->measure->style == MEASURE_PERCENTILE;
}

/* Finds the field among the columns, or adds it on the right. */
static bool add_column(struct planner *planner, struct field field, size_t *index)
{
    struct report_plan *plan = planner->plan;

    for (*index = 0; *index < plan->field_count; ++*index) {
        const struct field *other = &plan->fields[*index];

        if (other->key == field.key && strcmp(other->name, field.name) == 0) {
            return true;
        }
    }
    if (plan->field_count == MOST_FIELDS) {
        return failure_usage(planner->error, "a report has at most %d keys and fields",
                             MOST_FIELDS);
    }
    place_field(planner, &field);
    plan->fields[plan->field_count++] = field;
    return true;
}

static void add_to_order(struct report_plan *plan, size_t index)
{
    for (size_t i = 0; i < plan->order_count; i++) {
        if (plan->order[i] == index) {
            return;
        }
    }
    plan->order[plan->order_count++] = index;
}

static bool add_names(struct planner *planner, const char *list, enum list_kind kind)
{
    planner->in_braces = planner->level_open = false;
    while (*list) {
        size_t length = strcspn(list, "{}, ");
        struct field field;
        size_t index;

        if (length == 0) {
            if (*list == '{' || *list == '}') {
                planner->in_braces = *list == '{';
                planner->level_open = false;
            }
            list++;
            continue;
        }
        const char *word = arena_strndup(&planner->plan->text, list, length);
        if (!word) {
            return failure_memory(planner->error);
        }
        if (!identify(word, kind, &field, planner->error)) {
            return false;
        }
        if (planner->period_is_cost && field.measure && field.measure->sum == SUM_PERIOD) {
            field.measure = find_measure("total_cost", true);
            field.name = field.measure->json_key;
        }
        if (!add_column(planner, field, &index)) {
            return false;
        }
        if (kind == SORT_LIST) {
            add_to_order(planner->plan, index);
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

static bool choose_sort_text(const struct hists_options *options, struct report_plan *plan,
                             struct error *error)
{
    if (replaces_defaults(options->sort) ||
        (!options->sort && replaces_defaults(options->fields))) {
        plan->sort_text = options->sort;
        return true;
    }
    plan->sort_text = default_keys(options, &plan->text);
    if (plan->sort_text && options->sort) {
        plan->sort_text = arena_printf(&plan->text, "%s,%s", plan->sort_text, options->sort + 1);
    }
    return plan->sort_text || failure_memory(error);
}

static bool add_default_columns(struct planner *planner, const struct hists_options *options,
                                bool children)
{
    const char *overheads = children ? "overhead_children,overhead" : "overhead";
    /* A user who names overhead among the sort keys has said where it ranks. */
    bool leads = !strstr(planner->plan->sort_text, "overhead");

    return add_names(planner, overheads, leads ? SORT_LIST : FIELD_LIST) &&
           add_names(planner, options->show_cpu_modes ? "overhead_sys,overhead_us" : "",
                     FIELD_LIST) &&
           add_names(planner, options->show_samples || options->memory ? "sample" : "",
                     FIELD_LIST) &&
           add_names(planner, options->show_period ? "period" : "", FIELD_LIST);
}

/* Every row that a program reads has these, whichever columns were asked for. */
static bool add_program_columns(struct planner *planner)
{
    struct report_plan *plan = planner->plan;
    size_t asked = plan->field_count;

    const char *names =
        planner->period_is_cost ? "overhead,sample,period,total_cost" : "overhead,sample,period";

    planner->period_is_cost = false;
    if (!add_names(planner, names, FIELD_LIST)) {
        return false;
    }
    for (size_t i = asked; i < plan->field_count; i++) {
        plan->fields[i].for_programs = true;
    }
    return true;
}

/* `snoop` can be both a key and a breakdown in one report, and JSON needs two names. */
static bool rename_clashing_keys(struct report_plan *plan, struct error *error)
{
    for (struct field *key = plan->fields; key < plan->fields + plan->field_count; key++) {
        for (size_t i = 0; key->key && i < plan->field_count; i++) {
            if (plan->fields[i].measure && strcmp(plan->fields[i].name, key->name) == 0) {
                key->name = arena_printf(&plan->text, "%s_key", key->name);
            }
            if (!key->name) {
                return failure_memory(error);
            }
        }
    }
    return true;
}

bool report_plan_make(const struct hists_options *options, bool with_stacks,
                      struct report_plan *plan, struct error *error)
{
    struct planner planner = {
        .plan = plan,
        .hierarchy = options->hierarchy,
        .period_is_cost = options->memory,
        .error = error,
    };
    bool children =
        with_stacks && !options->no_children && (!options->memory || options->force_children);
    const char *fields = options->fields ? options->fields : "";

    if (!choose_sort_text(options, plan, error) ||
        (!replaces_defaults(options->fields) &&
         !add_default_columns(&planner, options, children)) ||
        !add_names(&planner, fields + (*fields == '+'), FIELD_LIST) ||
        !add_names(&planner, options->show_percentiles ? "p50,p90,p99" : "", FIELD_LIST) ||
        !add_names(&planner, plan->sort_text ? plan->sort_text : "", SORT_LIST)) {
        return false;
    }
    if (plan->field_count == 0) {
        return refuse_word("", FIELD_LIST, error);
    }
    for (size_t i = 0; i < plan->field_count; i++) {
        add_to_order(plan, i);
    }
    plan->level_count = max_u64(plan->level_count, 1);
    return add_program_columns(&planner) && rename_clashing_keys(plan, error);
}

void report_plan_release(struct report_plan *plan)
{
    arena_release(&plan->text);
}
