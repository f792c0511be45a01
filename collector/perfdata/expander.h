/* Streaming decompression of gzip and zstd behind one interface. Frames may follow each other. */
#ifndef COLLECTOR_PERFDATA_EXPANDER_H
#define COLLECTOR_PERFDATA_EXPANDER_H

#include "common/util/basics.h"
#include "common/util/cursor.h"
#include "common/util/error.h"

enum packing {
    PACKING_NONE,
    PACKING_GZIP,
    PACKING_ZSTD
};

/* Starts zeroed. */
struct expander {
    enum packing packing;
    void *decoder;      /* owned */
    bool within_frame;  /* more input is needed to end the frame */
    bool holds_output;  /* the room ran out, so the decoder may have more */
    const char *damage; /* static text, once the input has proved corrupt */
};

/* Tells from a file's first bytes. */
enum packing packing_of(const void *bytes, size_t size);

/* False when memory runs out. */
MUST_CHECK bool expander_start(struct expander *expander, enum packing packing);

/*
 * Consumes input until the room is full, the input is used up or it proves corrupt, and returns how
 * many bytes it made. Call it until that is 0, as the decoder may be holding some back.
 */
size_t expander_run(struct expander *expander, struct cursor *packed, void *room, size_t room_size);

void expander_release(struct expander *expander);

#endif
