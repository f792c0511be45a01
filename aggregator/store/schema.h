/* The tables of a store, and their version. */
#ifndef AGGREGATOR_STORE_SCHEMA_H
#define AGGREGATOR_STORE_SCHEMA_H

#include "aggregator/store/store.h"

/* Creates the tables in an empty database if `may_create`; otherwise only reads. */
MUST_CHECK bool store_ensure_schema(struct store *store, bool may_create, struct error *error);

/* Adds what came after the first version, unless it is there. */
MUST_CHECK bool store_upgrade_schema(struct store *store, struct error *error);

#endif
