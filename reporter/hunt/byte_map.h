/* A finding's cache line as a picture: the fields that were accessed, and their bystanders. */
#ifndef REPORTER_HUNT_BYTE_MAP_H
#define REPORTER_HUNT_BYTE_MAP_H

#include "reporter/hunt/fields.h"

/* `fields` are those of this line alone. The document owns the result; NULL if it has failed. */
const struct line_picture *byte_map_of(struct document *document, const struct findings *findings,
                                       const struct finding *finding, row_id line,
                                       struct field_uses fields);

/*
 * A copy for people, in which an access of unknown width fills its aligned word, up to the next
 * one, and an unnamed one shows its offset. `presumed` says whether any width was made up.
 */
const struct line_picture *byte_map_for_people(struct document *document,
                                               const struct line_picture *picture, bool *presumed);

/* The size of one of the finding's cache lines, or of a pair of them under --double-cl. */
uint64_t byte_map_block_bytes(const struct findings *findings, const struct finding *finding);

#endif
