/* One worker's part of the scan: what it finds out about each batch of samples, and its sums. */
#ifndef COLLECTOR_COLLECT_SCANNER_H
#define COLLECTOR_COLLECT_SCANNER_H

#include "collector/collect/activity.h"
#include "collector/collect/hists.h"
#include "collector/collect/source_classes.h"
#include "collector/sharing/blocks.h"
#include "collector/sharing/inferred.h"

struct event_totals {
    struct outliers periods; /* one for each sample */
    uint64_t usable;
};

struct scanner {
    struct worker *worker;
    struct sample_reader *reader;
    bool wants_hists;
    bool wants_lines;
    bool infers;
    bool wants_services;
    bool wants_data_maps;
    struct outliers times;
    uint64_t filtered;
    uint64_t no_map;
    struct event_totals *events;
    struct source_classes classes;
    struct block_finder blocks;
    struct inferrer inferrer;
    struct hist_builder hists;
    struct activity activity;
    struct row_set missed_code;
    struct row_set by_service;
};

/* The scanner starts zeroed. Release it even if this fails. */
MUST_CHECK bool scanner_init(struct scanner *scanner, struct worker *worker, struct error *error);
void scanner_release(struct scanner *scanner);

MUST_CHECK bool scanner_add_chunk(struct scanner *scanner, size_t chunk, struct error *error);

#endif
