/* The two ways in which perf.data holds text. The result is borrowed from the cursor's bytes. */
#ifndef COLLECTOR_PERFDATA_TEXT_FIELD_H
#define COLLECTOR_PERFDATA_TEXT_FIELD_H

#include "collector/machine/builder.h"
#include "common/util/cursor.h"

/* Up to a NUL, or to the end of the cursor. */
static inline struct recorded_text text_field_terminated(struct cursor *cursor)
{
    struct recorded_text field;

    field.text = cursor_until(cursor, '\0', &field.length);
    return field;
}

/* A 32-bit size, then that many bytes of text and padding. */
static inline struct recorded_text text_field_counted(struct cursor *cursor)
{
    struct cursor padded = cursor_slice(cursor, cursor_u32(cursor));

    return text_field_terminated(&padded);
}

#endif
