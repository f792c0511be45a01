/* Objects as the files of a folder, which is the store's address. */
#ifndef AGGREGATOR_OBJECTS_FOLDER_STORE_H
#define AGGREGATOR_OBJECTS_FOLDER_STORE_H

#include "aggregator/objects/object_store.h"

/* For object_store_open. */
MUST_CHECK bool folder_store_open(struct object_store **store, struct error *error);

#endif
