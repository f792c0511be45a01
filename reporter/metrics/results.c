/* Sorts recordings by model and host, and chooses the metrics; pooling.c evaluates them. */
#include "reporter/metrics/results.h"

#include <math.h>
#include <string.h>

#include "common/metrics/constants.h"
#include "common/metrics/cpu_id.h"
#include "common/metrics/event_dir.h"
#include "reporter/metrics/host_constants.h"
#include "reporter/metrics/pooling.h"

struct fleet {
    const struct profile *profile;
    const struct metrics_options *options;
    struct metrics_results *results;
    struct event_dir *dir;
    const char *given_model;   /* by --cpu-model */
    const char *assumed_model; /* the only one there is, or this machine's */
    ARRAY_OF(struct counted_recording) recordings;
    string_list names;
};

static bool check_constants(const string_list *constants, struct error *error)
{
    for (size_t i = 0; i < constants->count; i++) {
        const char *setting = constants->items[i];
        const char *equals = strchr(setting, '=');
        bool is_text = strncasecmp(setting, FACT_CPU_ID "=", strlen(FACT_CPU_ID "=")) == 0;

        if (!equals || equals == setting || (!is_text && isnan(host_constants_parse(equals + 1)))) {
            return failure_usage(error, "--constant takes NAME=NUMBER, not '%s'", setting);
        }
    }
    return true;
}

static bool find_fallback_models(struct fleet *fleet, struct error *error)
{
    const char *given = fleet->options->cpu_model;

    if (given) {
        fleet->given_model = event_dir_find_model(fleet->dir, given);
        return fleet->given_model || event_dir_refuse_model(fleet->dir, given, error);
    }
    fleet->assumed_model = event_dir_only_model(fleet->dir);
    if (!fleet->assumed_model) {
        fleet->assumed_model = event_dir_find_model(fleet->dir, cpu_id_of_this_machine().text);
    }
    return true;
}

/* Sets `stated` to what the recording says of its model, if anything. */
static const char *find_model(const struct fleet *fleet, row_id recording, const char **stated)
{
    static const char *const keys[] = {FACT_MODEL, FACT_CPU_ID};

    *stated = NULL;
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        const char *text = host_constants_text(fleet->profile, recording, NULL, keys[i]);
        const char *model = text ? event_dir_find_model(fleet->dir, text) : NULL;

        *stated = text ? text : *stated;
        if (model) {
            return model;
        }
    }
    return fleet->given_model || *stated ? fleet->given_model : fleet->assumed_model;
}

static int compare_recordings(const void *left, const void *right)
{
    const struct counted_recording *a = left;
    const struct counted_recording *b = right;
    int order = strcmp(a->model, b->model);

    order = order ? order : strcmp(a->host, b->host);
    return order ? order : compare_u64(a->id, b->id);
}

static bool gather_recordings(struct fleet *fleet, struct gaps *gaps, struct error *error)
{
    const struct recording_row *rows = profile_rows(fleet->profile, TABLE_RECORDINGS);
    const char *unknown = NULL;

    for (row_id id = 1; id <= profile_count(fleet->profile, TABLE_RECORDINGS); id++) {
        struct counted_recording recording = {.id = id};
        const char *stated;
        size_t count;

        (void)profile_rows_of(fleet->profile, TABLE_COUNTS, id, &count);
        if (count == 0) {
            continue;
        }
        recording.host = profile_text(fleet->profile, rows[id - 1].host);
        recording.model = find_model(fleet, id, &stated);
        recording.is_model_assumed = !stated && !fleet->given_model;
        if (recording.model && !ARRAY_PUSH(&fleet->recordings, recording)) {
            return failure_memory(error);
        }
        if (!recording.model) {
            unknown = stated ? stated : "unknown";
            if (!gaps_add(gaps, error, "%s: no metrics, as there is no event data for its CPU (%s)",
                          recording.host, unknown)) {
                return false;
            }
        }
    }
    gaps_sort(gaps);
    ARRAY_SORT(&fleet->recordings, compare_recordings);
    return fleet->recordings.count > 0 || !unknown ||
           event_dir_refuse_model(fleet->dir, unknown, error);
}

static bool add_model(struct fleet *fleet, const char *name, struct error *error)
{
    struct metrics_results *results = fleet->results;

    if (!ARRAY_PUSH(&results->models, (struct model_results){0})) {
        return failure_memory(error);
    }
    struct model_results *model = &results->models.items[results->models.count - 1];
    if (!event_dir_load(fleet->dir, name, false, &model->catalog, error)) {
        return false;
    }
    model->metrics =
        arena_alloc(&results->memory, model->catalog->metrics.count, sizeof(*model->metrics));
    return model->metrics || failure_memory(error);
}

static bool load_models(struct fleet *fleet, struct error *error)
{
    const struct counted_recording *recordings = fleet->recordings.items;

    for (size_t i = 0; i < fleet->recordings.count; i++) {
        if ((i == 0 || recordings[i].model != recordings[i - 1].model) &&
            !add_model(fleet, recordings[i].model, error)) {
            return false;
        }
        fleet->results->models.items[fleet->results->models.count - 1].recording_count++;
    }
    return true;
}

static bool choose_in_model(struct model_results *model, const char *name, bool *found,
                            struct error *error)
{
    size_t count = model->catalog->metrics.count;
    AUTO_FREE enum metric_choice *choices = array_new(count, sizeof(*choices));

    if (!choices) {
        return failure_memory(error);
    }
    *found |= metric_list_choose(model->catalog, name, choices);
    for (size_t i = 0; i < count; i++) {
        if (choices[i] > model->metrics[i].choice) {
            model->metrics[i].choice = choices[i];
        }
    }
    return true;
}

/* A name is wrong only if none of the fleet's models knows it. */
static bool choose_metrics(const struct fleet *fleet, struct error *error)
{
    struct model_results *models = fleet->results->models.items;
    size_t count = fleet->results->models.count;

    for (size_t i = 0; i < fleet->names.count && count > 0; i++) {
        bool found = false;

        for (size_t j = 0; j < count; j++) {
            if (!choose_in_model(&models[j], fleet->names.items[i], &found, error)) {
                return false;
            }
        }
        if (!found) {
            return metric_list_refuse(models[0].catalog, fleet->names.items[i], error);
        }
    }
    return true;
}

static void drop_empty_metrics(struct model_results *model)
{
    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        struct metric_result *result = &model->metrics[i];
        const struct metric *metric = &model->catalog->metrics.items[i];
        bool has_count = false;
        bool has_value = false;

        for (size_t j = 0; j < metric->operands.count; j++) {
            has_count |= operand_is_count(&metric->operands.items[j]);
        }
        for (size_t host = 0; host < model->hosts.count && result->by_host; host++) {
            has_value |= !isnan(result->by_host[host]);
        }
        result->choice = has_count && has_value ? result->choice : METRIC_NOT_CHOSEN;
    }
}

static bool evaluate(struct fleet *fleet, struct gaps *gaps, struct error *error)
{
    const struct metrics_options *options = fleet->options;
    struct metrics_results *results = fleet->results;
    size_t first = 0;

    if (options->lists.count == 0 && !ARRAY_PUSH(&fleet->names, "all")) {
        return failure_memory(error);
    }
    if (!metric_list_split(&options->lists, &results->memory, &fleet->names, error) ||
        !check_constants(&options->constants, error) ||
        !event_dir_open(options->event_dir, &fleet->dir, error) ||
        !find_fallback_models(fleet, error) || !gather_recordings(fleet, gaps, error) ||
        !load_models(fleet, error) || !choose_metrics(fleet, error)) {
        return false;
    }
    for (size_t i = 0; i < results->models.count; i++) {
        struct model_results *model = &results->models.items[i];

        if (!pooling_evaluate_model(fleet->profile, &options->constants,
                                    fleet->recordings.items + first, model, &results->memory,
                                    error)) {
            return false;
        }
        first += model->recording_count;
        if (options->lists.count == 0) {
            drop_empty_metrics(model);
        }
    }
    return true;
}

bool metrics_evaluate(const struct profile *profile, const struct metrics_options *options,
                      struct gaps *gaps, struct metrics_results *results, struct error *error)
{
    struct fleet fleet = {.profile = profile, .options = options, .results = results};
    bool evaluated = evaluate(&fleet, gaps, error);

    event_dir_free(fleet.dir);
    free(fleet.recordings.items);
    free(fleet.names.items);
    if (!evaluated) {
        metrics_results_release(results);
    }
    return evaluated;
}

void metrics_results_release(struct metrics_results *results)
{
    for (size_t i = 0; i < results->models.count; i++) {
        catalog_free(results->models.items[i].catalog);
        free(results->models.items[i].hosts.items);
    }
    free(results->models.items);
    arena_release(&results->memory);
    *results = (struct metrics_results){0};
}
