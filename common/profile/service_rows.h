/*
 * The rows that say whose samples a recording holds. rows.h has the conventions, and services.h
 * what is done with them.
 */
#ifndef COMMON_PROFILE_SERVICE_ROWS_H
#define COMMON_PROFILE_SERVICE_ROWS_H

#include "common/profile/rows.h"

#define SERVICE_LABEL "service"
#define SERVICE_UNKNOWN "[unknown]"

/* Joins the names of the services that share a block, in a joint key. No name has one. */
#define SERVICE_SEPARATOR "\n"

/* There is one for every service key that the recording's rows have, the joint ones too. */
struct service_row {
    row_id recording;
    string_id name;
    /* Values */
    uint64_t samples; /* without those of the idle task */
    uint64_t serial_samples;
    uint64_t missed_samples;
    uint64_t cpu_time_ns;
};

struct service_event_row {
    string_id service;
    row_id event;
    /* Values */
    uint64_t recordings;
    uint64_t samples;
    uint64_t period;
    uint64_t position;    /* least */
    uint64_t sample_type; /* union */
};

/* With no recordings or samples yet. */
static inline struct service_event_row service_event_row_of(string_id service, row_id id,
                                                            const struct event_row *event)
{
    return (struct service_event_row){service, id, .position = event->position,
                                      .sample_type = event->sample_type};
}

/* These three give a service's part of a recording's totals, where the recording has several. */

struct service_count_row {
    row_id recording;
    string_id service;
    /* Values */
    uint64_t samples;
    uint64_t usable_samples;
    struct c2c_counts counts;
};

/* Of TALLY_UNUSABLE. */
struct service_tally_row {
    row_id recording;
    string_id service;
    string_id reason;
    /* Values */
    uint64_t count;
};

struct service_binary_row {
    row_id binary;
    string_id service;
    /* Values */
    uint64_t samples;
    uint64_t unsymbolized;
};

#endif
