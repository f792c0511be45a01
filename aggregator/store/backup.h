/* Copies of a store. Each appears whole, checked and on disk, or not at all. */
#ifndef AGGREGATOR_STORE_BACKUP_H
#define AGGREGATOR_STORE_BACKUP_H

#include <stdint.h>

#include "common/util/error.h"

/* Writes one snapshot of the store in `folder` to `path`, while the shard goes on working. */
MUST_CHECK bool store_backup(const char *folder, const char *path, uint64_t *recordings,
                             struct error *error);

/* Makes a store from a backup. Refuses a folder that has one already. */
MUST_CHECK bool store_restore(const char *path, const char *folder, uint64_t *recordings,
                              struct error *error);

#endif
