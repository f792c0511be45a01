#include "aggregator/objects/object_store.h"

#include <string.h>

#include "aggregator/objects/folder_store.h"
#include "aggregator/objects/s3_store.h"
#include "common/util/basics.h"
#include "common/util/parallel.h"
#include "common/util/text.h"

bool object_store_open(const char *location, const char *subfolder,
                       const atomic_uint_fast64_t *give_up_ns, struct object_store **store,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer address = {0};
    size_t length = strlen(location);
    bool is_bucket = text_starts_with(location, S3_SCHEME);

    /* A mistyped address must not become a folder on the shard's own disk. */
    if (!is_bucket && (length == 0 || location[strcspn(location, ":/")] == ':')) {
        return failure_usage(error, "it takes a folder or " S3_SCHEME "BUCKET/PREFIX; a server's "
                                    "address goes in AWS_ENDPOINT_URL");
    }
    bool ends_in_slash = location[length - 1] == '/' && strcmp(location, S3_SCHEME) != 0;
    buffer_append(&address, location, ends_in_slash ? length - 1 : length);
    buffer_printf(&address, "/%s", subfolder);
    if (!buffer_check(&address, error) ||
        !(is_bucket ? s3_store_open(buffer_text(&address), give_up_ns, store, error)
                    : folder_store_open(store, error))) {
        return false;
    }
    (*store)->address = address;
    address = (struct buffer){0};
    return true;
}

void object_store_close(struct object_store *store)
{
    if (store) {
        buffer_release(&store->address);
        store->destroy(store);
    }
}

struct transfer_run {
    struct object_store *store;
    struct object_transfer *transfers;
};

static bool run_transfer(void *context, size_t worker, size_t job, struct error *error)
{
    struct transfer_run *run = context;
    struct object_transfer *transfer = &run->transfers[job];

    return buffer_check(&transfer->bytes, error) &&
           run->store->transfer(run->store, worker, transfer, error);
}

bool object_store_run(struct object_store *store, struct object_transfer *transfers, size_t count,
                      struct error *error)
{
    struct transfer_run run = {store, transfers};

    return parallel_run(OBJECT_TRANSFERS_AT_ONCE, count, run_transfer, &run, error);
}

void object_transfer_release(struct object_transfer *transfer)
{
    buffer_release(&transfer->bytes);
}

void object_batch_release(struct object_batch *batch)
{
    for (size_t i = 0; i < LENGTH_OF(batch->transfers); i++) {
        object_transfer_release(&batch->transfers[i]);
    }
}
