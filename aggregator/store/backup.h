/* Copies of a store. Each appears whole, checked and on disk, or not at all. */
#ifndef AGGREGATOR_STORE_BACKUP_H
#define AGGREGATOR_STORE_BACKUP_H

#include "aggregator/store/check.h"

/* All borrowed. */
struct backup_request {
    const char *folder;  /* the store's */
    const char *path;    /* the backup's */
    int stop_descriptor; /* once it is readable, the work is undone */
    bool force;          /* replace a backup that has history which the store lacks */
};

/* Starts zeroed. */
struct backup_result {
    struct check_result contents;
    struct gaps notes; /* on what else was done */
};

void backup_result_release(struct backup_result *result);

/*
 * Writes one snapshot of the store, while the shard goes on working. A damaged file is repaired
 * first. It replaces nothing but a backup, and keeps that if it may be needed to mend the store.
 */
MUST_CHECK bool store_backup(const struct backup_request *request, struct backup_result *result,
                             struct error *error);

/* Makes a store from a backup. Refuses a folder that has one already. */
MUST_CHECK bool store_restore(const struct backup_request *request, struct backup_result *result,
                              struct error *error);

#endif
