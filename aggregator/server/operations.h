/* The steps of each operation. operations.c says who may call which, and where it runs. */
#ifndef AGGREGATOR_SERVER_OPERATIONS_H
#define AGGREGATOR_SERVER_OPERATIONS_H

#include "aggregator/server/job.h"

/* writes.c */
job_step operation_prepare_upload, operation_upload, operation_adopt;
void operation_report_upload(struct lane_worker *worker, const struct job *job);
job_step operation_prepare_locations, operation_note_locations;
job_step operation_supersede;

/* reads.c */
job_step operation_ping, operation_list, operation_merge, operation_list_locations,
    operation_find_lost, operation_status;

/* admin.c */
job_step operation_forget, operation_drain, operation_fetch, operation_extend_history,
    operation_allow_expiry;

#endif
