#include "reporter/model/value.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"

bool value_as_number(struct value value, double *number)
{
    value = value_underlying(value);
    switch (value.kind) {
    case VALUE_COUNT:
    case VALUE_ADDRESS:
        *number = (double)value.count;
        return true;
    case VALUE_INTEGER:
        *number = (double)value.integer;
        return true;
    case VALUE_REAL:
    case VALUE_PERCENT:
        *number = value.real;
        return true;
    default:
        return false;
    }
}

/* Most cells of a large table are counts, and printf is several times slower. */
static void append_count(struct buffer *out, uint64_t count)
{
    char digits[20];
    size_t start = sizeof(digits);

    do {
        digits[--start] = (char)('0' + count % 10);
        count /= 10;
    } while (count > 0);
    buffer_append(out, digits + start, sizeof(digits) - start);
}

static void append_items(struct buffer *out, struct value value)
{
    for (uint32_t i = 0; i < value.length; i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        if (value.kind == VALUE_LIST) {
            value_append_display(out, value.items[i]);
        } else {
            text_append_printable(out, value.members[i].key);
            buffer_append_text(out, ": ");
            value_append_display(out, value.members[i].value);
        }
    }
}

void value_append_display(struct buffer *out, struct value value)
{
    switch ((enum value_kind)value.kind) {
    case VALUE_ABSENT:
        break;
    case VALUE_UNKNOWN:
        buffer_append_text(out, "-");
        break;
    case VALUE_TEXT:
        text_append_printable(out, value.text);
        break;
    case VALUE_BOOL:
        buffer_append_text(out, value.truth ? "yes" : "no");
        break;
    case VALUE_COUNT:
        append_count(out, value.count);
        break;
    case VALUE_INTEGER:
        buffer_printf(out, "%" PRId64, value.integer);
        break;
    case VALUE_ADDRESS:
        buffer_printf(out, "0x%" PRIx64, value.count);
        break;
    case VALUE_REAL:
        buffer_printf(out, "%.*f", value.decimals, value.real);
        break;
    case VALUE_PERCENT:
        buffer_printf(out, "%.*f%%", value.decimals, value.real);
        break;
    case VALUE_LIST:
    case VALUE_OBJECT:
        append_items(out, value);
        break;
    case VALUE_SHOWN:
        text_append_printable(out, value.shown->text);
        break;
    }
}

void value_append_real(struct buffer *out, double real)
{
    size_t start = out->size;

    if (real == 0) {
        buffer_append_text(out, "0.0");
        return;
    }
    buffer_printf(out, "%.15g", real);
    /* A reader that types its columns should not see an integer now and a real later. */
    if (!out->failed && !strpbrk(buffer_text(out) + start, ".e")) {
        buffer_append_text(out, ".0");
    }
}
