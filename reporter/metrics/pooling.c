#include "reporter/metrics/pooling.h"

#include <math.h>
#include <string.h>

#include "reporter/metrics/host_counts.h"

#define NO_OPERAND SIZE_MAX

/* A measured TSC frequency differs a little from run to run. */
#define CONSTANT_TOLERANCE 1e-3

/* The operands of one metric, combined over some recordings. */
struct pool {
    double *operands;
    size_t recordings;
};

struct evaluator {
    struct model_results *model;
    struct arena *memory;
    struct host_counts counts;
    struct pool *of_host; /* one for each metric, like the next */
    struct pool *of_fleet;
};

struct operand_values {
    const double *operands;
    size_t first_missing;
};

static double read_operand(void *context, size_t operand)
{
    struct operand_values *reading = context;

    if (isnan(reading->operands[operand]) && reading->first_missing == NO_OPERAND) {
        reading->first_missing = operand;
    }
    return reading->operands[operand];
}

static double evaluate(const struct metric *metric, const double *operands, size_t *first_missing)
{
    struct operand_values reading = {operands, NO_OPERAND};
    double value = formula_evaluate(&metric->formula, read_operand, &reading) * metric->scale;

    *first_missing = reading.first_missing;
    return isfinite(value) ? value : NAN;
}

static bool adds_up(const struct operand *operand)
{
    return operand_is_count(operand) || operand->kind == OPERAND_SECONDS ||
           operand->kind == OPERAND_TSC_TICKS;
}

static void pool_add(struct pool *pool, const struct metric *metric, const double *operands)
{
    for (size_t i = 0; i < metric->operands.count; i++) {
        double *pooled = &pool->operands[i];

        if (pool->recordings == 0) {
            *pooled = operands[i];
        } else if (adds_up(&metric->operands.items[i])) {
            *pooled += operands[i];
        } else if (fabs(*pooled - operands[i]) <= fabs(*pooled) * CONSTANT_TOLERANCE) {
            *pooled += (operands[i] - *pooled) / (double)(pool->recordings + 1);
        } else {
            *pooled = NAN;
        }
    }
    pool->recordings++;
}

/* Keeps the first problem of each metric. */
static bool note_problem(struct evaluator *evaluator, size_t metric, const char *first,
                         const char *second)
{
    struct metric_result *result = &evaluator->model->metrics[metric];

    if (!result->problem) {
        result->problem = arena_printf(evaluator->memory, "%s%s", first, second);
    }
    return result->problem != NULL;
}

static bool add_recording_to_metric(struct evaluator *evaluator, size_t index)
{
    const struct metric *metric = &evaluator->model->catalog->metrics.items[index];
    struct metric_result *result = &evaluator->model->metrics[index];
    double operands[METRIC_OPERAND_LIMIT];
    struct count_quality quality = host_counts_operands(&evaluator->counts, metric, operands);
    size_t missing;

    if (!isnan(evaluate(metric, operands, &missing)) || missing == NO_OPERAND) {
        pool_add(&evaluator->of_host[index], metric, operands);
        pool_add(&evaluator->of_fleet[index], metric, operands);
        result->is_split |= quality.is_split;
        result->least_share = fmin(result->least_share, quality.least_share);
        return true;
    }
    if (result->problem) {
        return true;
    }
    CLEANUP(buffer_release) struct buffer why = {0};
    host_counts_explain(&evaluator->counts, &metric->operands.items[missing], &why);
    return !why.failed && note_problem(evaluator, index, buffer_text(&why), "");
}

/* Empties the pool. */
static bool settle(struct evaluator *evaluator, size_t index, struct pool *pool, double *value)
{
    const struct metric *metric = &evaluator->model->catalog->metrics.items[index];
    size_t missing;

    *value = NAN;
    if (pool->recordings == 0) {
        return true;
    }
    pool->recordings = 0;
    *value = evaluate(metric, pool->operands, &missing);
    if (!isnan(*value)) {
        return true;
    }
    if (missing == NO_OPERAND) {
        return note_problem(evaluator, index, "division by zero", "");
    }
    return note_problem(evaluator, index, "not pooled: the recordings differ in ",
                        metric->operands.items[missing].name);
}

static bool is_evaluated(const struct evaluator *evaluator, size_t metric)
{
    return evaluator->model->metrics[metric].by_host != NULL;
}

static bool add_recording(struct evaluator *evaluator, const struct counted_recording *recording,
                          struct error *error)
{
    struct model_results *model = evaluator->model;

    if (!host_counts_load(&evaluator->counts, recording->id, error)) {
        return false;
    }
    model->assumed_count += recording->is_model_assumed;
    model->user_only_count += evaluator->counts.is_user_only;
    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        if (is_evaluated(evaluator, i) && !add_recording_to_metric(evaluator, i)) {
            return failure_memory(error);
        }
    }
    return true;
}

static bool finish_host(struct evaluator *evaluator, const char *host)
{
    struct model_results *model = evaluator->model;

    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        if (is_evaluated(evaluator, i) && !settle(evaluator, i, &evaluator->of_host[i],
                                                  &model->metrics[i].by_host[model->hosts.count])) {
            return false;
        }
    }
    return ARRAY_PUSH(&model->hosts, host);
}

static bool prepare_metric(struct evaluator *evaluator, size_t index, size_t host_count)
{
    const struct metric *metric = &evaluator->model->catalog->metrics.items[index];
    struct metric_result *result = &evaluator->model->metrics[index];
    struct arena *memory = evaluator->memory;

    if (result->by_host || metric->problem) {
        return true;
    }
    result->by_host = arena_alloc(memory, host_count, sizeof(double));
    evaluator->of_host[index].operands =
        arena_alloc(memory, metric->operands.count, sizeof(double));
    evaluator->of_fleet[index].operands =
        arena_alloc(memory, metric->operands.count, sizeof(double));
    return result->by_host && evaluator->of_host[index].operands &&
           evaluator->of_fleet[index].operands;
}

/* The chosen metrics are evaluated, and so are those that their thresholds read. */
static bool prepare(struct evaluator *evaluator, size_t host_count)
{
    const struct catalog *catalog = evaluator->model->catalog;

    evaluator->of_host =
        arena_alloc(evaluator->memory, catalog->metrics.count, sizeof(struct pool));
    evaluator->of_fleet =
        arena_alloc(evaluator->memory, catalog->metrics.count, sizeof(struct pool));
    if (!evaluator->of_host || !evaluator->of_fleet) {
        return false;
    }
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        const struct formula *threshold = &catalog->metrics.items[i].threshold;
        struct metric_result *result = &evaluator->model->metrics[i];

        result->problem = catalog->metrics.items[i].problem;
        result->pooled = NAN;
        result->least_share = NAN;
        result->over_threshold = NAN;
        if (result->choice == METRIC_NOT_CHOSEN) {
            continue;
        }
        if (!prepare_metric(evaluator, i, host_count)) {
            return false;
        }
        for (size_t j = 0; j < threshold->nodes.count; j++) {
            const struct formula_node *node = &threshold->nodes.items[j];

            if (node->operation == FORMULA_OPERAND &&
                !prepare_metric(evaluator, node->operand, host_count)) {
                return false;
            }
        }
    }
    return true;
}

struct threshold_reading {
    const struct model_results *model;
    size_t host; /* the host count stands for the pool */
};

static double read_metric(void *context, size_t metric)
{
    const struct threshold_reading *reading = context;
    const struct model_results *model = reading->model;
    const struct metric_result *result = &model->metrics[metric];

    if (!result->by_host) {
        return NAN;
    }
    return (reading->host < model->hosts.count ? result->by_host[reading->host] : result->pooled) /
           model->catalog->metrics.items[metric].scale;
}

static void apply_threshold(struct model_results *model, size_t index)
{
    const struct formula *threshold = &model->catalog->metrics.items[index].threshold;
    struct metric_result *result = &model->metrics[index];
    struct threshold_reading reading = {.model = model};

    for (; reading.host < model->hosts.count; reading.host++) {
        result->hosts_over_threshold += formula_evaluate(threshold, read_metric, &reading) > 0;
    }
    result->over_threshold =
        isnan(result->pooled) ? NAN : formula_evaluate(threshold, read_metric, &reading);
}

static bool finish_model(struct evaluator *evaluator)
{
    struct model_results *model = evaluator->model;

    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        if (is_evaluated(evaluator, i) &&
            !settle(evaluator, i, &evaluator->of_fleet[i], &model->metrics[i].pooled)) {
            return false;
        }
    }
    for (size_t i = 0; i < model->catalog->metrics.count; i++) {
        if (model->metrics[i].choice != METRIC_NOT_CHOSEN) {
            apply_threshold(model, i);
        }
    }
    return true;
}

static bool ends_a_host(const struct counted_recording *recordings, size_t count, size_t index)
{
    return index + 1 == count || strcmp(recordings[index].host, recordings[index + 1].host) != 0;
}

static void evaluator_release(struct evaluator *evaluator)
{
    host_counts_release(&evaluator->counts);
}

bool pooling_evaluate_model(const struct profile *profile, const string_list *constants,
                            const struct counted_recording *recordings, struct model_results *model,
                            struct arena *memory, struct error *error)
{
    CLEANUP(evaluator_release)
    struct evaluator evaluator = {
        .model = model,
        .memory = memory,
        .counts = {.profile = profile, .catalog = model->catalog, .default_constants = constants},
    };
    size_t host_count = 0;

    for (size_t i = 0; i < model->recording_count; i++) {
        host_count += ends_a_host(recordings, model->recording_count, i);
    }
    if (!prepare(&evaluator, host_count)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < model->recording_count; i++) {
        if (!add_recording(&evaluator, &recordings[i], error)) {
            return false;
        }
        if (ends_a_host(recordings, model->recording_count, i) &&
            !finish_host(&evaluator, recordings[i].host)) {
            return failure_memory(error);
        }
    }
    return finish_model(&evaluator) || failure_memory(error);
}
