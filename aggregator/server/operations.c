#include "aggregator/server/operations.h"

enum {
    ADMINS = 1U << ROLE_ADMIN,
    WRITERS = 1U << ROLE_COLLECTOR | ADMINS,
    READERS = 1U << ROLE_REPORTER | ADMINS,
    EVERYONE = WRITERS | READERS | 1U << ROLE_SHARD,
};

#define UPLOAD_BODY_BYTES (UPLOAD_LIMIT_BYTES + 1024)
#define SELECTION_BODY_BYTES (4 * MIB)
#define LOCATIONS_BODY_BYTES (8 * MIB)
#define SERIALS_BODY_BYTES (48 * MIB)

/* clang-format off */
static const struct operation_spec specs[] = {
    [OPERATION_PING] = {"ping", EVERYONE, LANE_LOOKUPS, 0, NULL, NULL, operation_ping, NULL},
    [OPERATION_UPLOAD] = {"upload", WRITERS, LANE_UPLOADS, UPLOAD_BODY_BYTES,
                          &wire__upload__descriptor, operation_prepare_upload, operation_upload, operation_report_upload},
    [OPERATION_NOTE_LOCATIONS] = {"note locations", WRITERS, LANE_UPLOADS, LOCATIONS_BODY_BYTES,
                           &wire__host_locations__descriptor, operation_prepare_locations, operation_note_locations, NULL},
    [OPERATION_SUPERSEDE] = {"supersede", WRITERS, LANE_UPLOADS, INLINE_BODY_BYTES,
                             &wire__supersede__descriptor, NULL, operation_supersede, NULL},
    [OPERATION_LIST] = {"list", READERS, LANE_LOOKUPS, SELECTION_BODY_BYTES,
                        &wire__selection__descriptor, NULL, operation_list, NULL},
    [OPERATION_MERGE] = {"merge", READERS, LANE_MERGES, SERIALS_BODY_BYTES,
                         &wire__merge__descriptor, NULL, operation_merge, NULL},
    [OPERATION_LIST_LOCATIONS] = {"list locations", READERS, LANE_LOOKUPS, SELECTION_BODY_BYTES,
                          &wire__location_query__descriptor, NULL, operation_list_locations, NULL},
    [OPERATION_STATUS] = {"status", READERS, LANE_LOOKUPS, 0, NULL, NULL, operation_status, NULL},
    [OPERATION_FORGET] = {"forget", ADMINS, LANE_ADMIN, SELECTION_BODY_BYTES,
                          &wire__forget__descriptor, NULL, operation_forget, NULL},
    [OPERATION_DRAIN] = {"drain", ADMINS, LANE_ADMIN, INLINE_BODY_BYTES,
                         &wire__drain__descriptor, NULL, operation_drain, NULL},
    [OPERATION_FETCH] = {"fetch", ADMINS, LANE_ADMIN, INLINE_BODY_BYTES,
                         &wire__fetch__descriptor, NULL, operation_fetch, NULL},
    [OPERATION_ADOPT] = {"adopt", ADMINS, LANE_UPLOADS, UPLOAD_BODY_BYTES,
                         &wire__upload__descriptor, operation_prepare_upload, operation_adopt, operation_report_upload},
    [OPERATION_FIND_LOST] = {"find lost", READERS, LANE_LOOKUPS, SERIALS_BODY_BYTES,
                             &wire__loss_query__descriptor, NULL, operation_find_lost, NULL},
    [OPERATION_EXTEND_HISTORY] = {"extend history", ADMINS, LANE_ADMIN, SELECTION_BODY_BYTES,
                                  &wire__history__descriptor, NULL, operation_extend_history, NULL},
    [OPERATION_ALLOW_EXPIRY] = {"allow expiry", ADMINS, LANE_ADMIN, 0, NULL, NULL, operation_allow_expiry, NULL},
};
/* clang-format on */

const struct operation_spec *operation_spec_of(uint32_t operation)
{
    return operation < LENGTH_OF(specs) && specs[operation].name ? &specs[operation] : NULL;
}
