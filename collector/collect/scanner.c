#include "collector/collect/scanner.h"

#include <string.h>

#include "collector/collect/missed_code.h"
#include "collector/collect/service_totals.h"
#include "collector/collect/stacks.h"

void scanner_release(struct scanner *scanner)
{
    sample_reader_free(scanner->reader);
    free(scanner->events);
    block_finder_release(&scanner->blocks);
    inferrer_release(&scanner->inferrer);
    hist_builder_release(&scanner->hists);
    activity_release(&scanner->activity);
    row_set_release(&scanner->missed_code);
    row_set_release(&scanner->by_service);
}

bool scanner_init(struct scanner *scanner, struct worker *worker, struct error *error)
{
    const struct collection *collection = worker->collection;

    scanner->worker = worker;
    scanner->wants_hists = profile_has(worker->profile, TABLE_HISTS);
    scanner->wants_lines = collection_wants_lines(collection);
    scanner->wants_services = profile_has(worker->profile, TABLE_SERVICES);
    scanner->wants_data_maps = scanner->wants_lines || scanner->wants_services ||
                               !(collection->options->hists.ignored_keys & HIST_KEY_DATA);
    scanner->times = OUTLIERS_NONE;
    scanner->infers = inferred_is_wanted(collection);
    scanner->missed_code = missed_code_tally();
    scanner->by_service = service_totals_empty(worker);
    activity_init(&scanner->activity, scanner->infers);
    block_finder_init(&scanner->blocks, collection->info->line_bytes);
    inferrer_init(&scanner->inferrer, worker);

    /* The spare entries keep two workers' totals off one cache line. */
    scanner->events = array_new(collection->info->event_count + 4, sizeof(*scanner->events));
    if (!scanner->events) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < collection->info->event_count; i++) {
        scanner->events[i].periods = OUTLIERS_NONE;
    }
    bool wants_stacks = scanner->wants_hists && worker->profile->has.dimensions & DIMENSION_STACK;
    unsigned extras = (wants_stacks ? stacks_reader_extras(collection->info) : 0U) |
                      (scanner->infers ? SAMPLE_REGISTERS | SAMPLE_USER_STACKS : 0U);
    return hist_builder_init(&scanner->hists, worker, error) &&
           sample_reader_new(collection->recording, extras, &scanner->reader, error);
}

/* For its no-map counter, perf looks for the code in both places, whatever the mode. */
static bool code_is_mapped_anywhere(struct worker *worker, const struct sample *sample,
                                    space_id space)
{
    return worker_mapping(worker, space, sample->ip, sample->time_ns)->mapping ||
           worker_mapping(worker, KERNEL_SPACE, sample->ip, sample->time_ns)->mapping;
}

static struct contended_load contended_load_of(struct scanner *scanner, const struct sample *sample,
                                               space_id space)
{
    struct worker *worker = scanner->worker;
    const struct c2c_counts *counts =
        &source_class_of(&scanner->classes, sample->data_src, true)->counts;
    const struct mapping *mapping =
        block_data_mapping(worker, space, sample->data_address, sample->time_ns);

    return (struct contended_load){
        .key = block_key_of(worker->collection, sample->mode, space, mapping, sample->data_address),
        .sample = sample,
        .mapping = mapping,
        .local_hitm = (uint8_t)counts->local_hitm,
        .remote_hitm = (uint8_t)counts->remote_hitm,
        .peer = (uint8_t)(counts->local_peer + counts->remote_peer),
    };
}

/* A batch, and what the steps find out about each of its samples. */
struct scanned_batch {
    const struct sample_batch *samples;
    space_id spaces[ROW_SET_BATCH];
    uint32_t codes[ROW_SET_BATCH]; /* indexes in the worker's */
    const struct mapping *data[ROW_SET_BATCH];
    struct sample_outcome outcomes[ROW_SET_BATCH];
};

static void count_samples(struct scanner *scanner, struct scanned_batch *batch)
{
    struct code *codes = (struct code *)scanner->worker->codes.words;
    struct outliers times = scanner->times;

    for (size_t i = 0; i < batch->samples->count; i++) {
        const struct sample *sample = batch->samples->samples[i];
        struct event_totals *totals = &scanner->events[sample->event];
        bool has_address = sample->data_address != 0;
        struct source_class *class =
            source_class_of(&scanner->classes, sample->data_src, has_address);
        bool is_usable = has_address && !class->counts.unparsed;

        codes[batch->codes[i]].samples++;
        class->samples++;
        totals->usable += is_usable;
        outliers_add(&totals->periods, sample->period);
        outliers_add(&times, sample->time_ns);
        batch->outcomes[i].is_usable = is_usable;
        batch->outcomes[i].is_contended = class->counts.contended != 0;
    }
    scanner->times = times;
}

static void find_data_maps(struct scanner *scanner, struct scanned_batch *batch)
{
    struct worker *worker = scanner->worker;
    const struct code *codes = (const struct code *)worker->codes.words;

    for (size_t i = 0; i < batch->samples->count; i++) {
        const struct sample *sample = batch->samples->samples[i];
        const struct mapping *data = NULL;

        if (sample->data_address) {
            data = worker_mapping_in_mode(worker, sample->mode, batch->spaces[i],
                                          sample->data_address, sample->time_ns)
                       ->mapping;
        }
        bool has_no_map = batch->outcomes[i].is_usable &&
                          (!data || (!codes[batch->codes[i]].location.object &&
                                     !code_is_mapped_anywhere(worker, sample, batch->spaces[i])));
        batch->data[i] = data;
        batch->outcomes[i].has_no_map = has_no_map;
        scanner->no_map += has_no_map;
    }
}

static bool note_contended_loads(struct scanner *scanner, const struct scanned_batch *batch,
                                 struct error *error)
{
    struct contended_load loads[ROW_SET_BATCH];
    uint8_t contended[ROW_SET_BATCH];
    size_t count = 0;

    for (size_t i = 0; i < batch->samples->count; i++) {
        contended[count] = (uint8_t)i;
        count += batch->outcomes[i].is_contended;
    }
    for (size_t i = 0; i < count; i++) {
        loads[i] = contended_load_of(scanner, batch->samples->samples[contended[i]],
                                     batch->spaces[contended[i]]);
    }
    return count == 0 || block_finder_add(&scanner->blocks, loads, count, error);
}

static bool note_stall(struct scanner *scanner, const struct sample *sample, space_id space,
                       struct sample_outcome *outcome, struct error *error)
{
    struct inferred_accesses accesses;

    if (!inferrer_find_accesses(&scanner->inferrer, sample, space, &accesses, error)) {
        return false;
    }
    outcome->obstacle = accesses.obstacle;
    outcome->is_usable |= inferred_has_stall(&accesses);
    scanner->events[sample->event].usable += inferred_has_stall(&accesses);
    return inferrer_note(&scanner->inferrer, &accesses, sample->tid, error);
}

static bool note_stalls(struct scanner *scanner, struct scanned_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->samples->count; i++) {
        if (!note_stall(scanner, batch->samples->samples[i], batch->spaces[i], &batch->outcomes[i],
                        error)) {
            return false;
        }
    }
    return true;
}

static bool note_services(struct scanner *scanner, struct scanned_batch *batch, struct error *error)
{
    struct worker *worker = scanner->worker;
    const struct recording_event *events = worker->collection->info->events;
    struct active_sample active[ROW_SET_BATCH];
    size_t active_count = 0;

    for (size_t i = 0; i < batch->samples->count; i++) {
        const struct sample *sample = batch->samples->samples[i];
        const struct code *code = (const struct code *)worker->codes.words + batch->codes[i];
        struct cached_thread *thread = worker_thread(worker, sample);
        struct sample_outcome *outcome = &batch->outcomes[i];
        bool is_idle = sample->pid == 0;

        if (!worker_need_service(worker, thread, sample, error)) {
            return false;
        }
        outcome->object = code->location.object;
        outcome->has_symbol = code->location.symbol != NULL;
        outcome->space = batch->spaces[i];
        outcome->service = (uint32_t)thread->service;
        outcome->obstacle = scanner->infers ? outcome->obstacle : 0;
        active[active_count] = (struct active_sample){
            sample, outcome->space, events[sample->event].sampler == SAMPLER_TIMER,
            outcome->is_contended};
        active_count += !is_idle;
        if (outcome->obstacle && !is_idle && missed_code_counts(outcome->obstacle) &&
            !missed_code_add(&scanner->missed_code, batch->codes[i], outcome->obstacle,
                             thread->service, error)) {
            return false;
        }
    }
    return service_totals_add(&scanner->by_service, batch->samples, batch->outcomes, error) &&
           activity_add(&scanner->activity, active, active_count, error);
}

static bool scan_batch(void *context, const struct sample_batch *samples, struct error *error)
{
    struct scanner *scanner = context;
    struct scanned_batch batch; /* left unset: it is large, and each step fills its part */

    batch.samples = samples;
    if (!code_find_batch(scanner->worker, samples, batch.spaces, batch.codes, error)) {
        return false;
    }
    count_samples(scanner, &batch);
    if (scanner->wants_data_maps) {
        find_data_maps(scanner, &batch);
    } else {
        memset(batch.data, 0, sizeof(batch.data));
    }
    return (!scanner->wants_lines || note_contended_loads(scanner, &batch, error)) &&
           (!scanner->infers || note_stalls(scanner, &batch, error)) &&
           (!scanner->wants_services || note_services(scanner, &batch, error)) &&
           (!scanner->wants_hists ||
            hist_builder_add(&scanner->hists, samples, batch.codes, batch.data, error));
}

bool scanner_add_chunk(struct scanner *scanner, size_t chunk, struct error *error)
{
    return worker_visit_chunk(scanner->worker, scanner->reader, chunk, scan_batch, scanner,
                              &scanner->filtered, error) &&
           (!scanner->infers || inferrer_end_chunk(&scanner->inferrer, error));
}
