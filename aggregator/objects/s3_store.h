/*
 * Objects in an S3 bucket. It needs four calls: ListObjectsV2, GetObject, PutObject, DeleteObject.
 */
#ifndef AGGREGATOR_OBJECTS_S3_STORE_H
#define AGGREGATOR_OBJECTS_S3_STORE_H

#include "aggregator/objects/object_store.h"

#define S3_SCHEME "s3://"

/* For object_store_open. The address is s3://BUCKET/PREFIX, and its prefix is not empty. */
MUST_CHECK bool s3_store_open(const char *address, const atomic_uint_fast64_t *give_up_ns,
                              struct object_store **store, struct error *error);

#endif
