/* The steps of each operation. operations.c says who may call which, and where it runs. */
#ifndef AGGREGATOR_SERVER_OPERATIONS_H
#define AGGREGATOR_SERVER_OPERATIONS_H

#include "aggregator/server/job.h"

/* writes.c */
job_step prepare_upload, run_upload, run_adopt;
void report_upload(struct worker *worker, const struct job *job);
job_step prepare_witness, run_witness;
job_step run_supersede;

/* reads.c */
job_step run_ping, run_list, run_merge, run_roster, run_status;

/* admin.c */
job_step run_forget, run_drain, run_fetch;

/* As wire_to_selection, but a bad selection refuses the call. */
MUST_CHECK bool read_selection(const Wire__Selection *message, struct selection *selection,
                               struct error *error);

#endif
