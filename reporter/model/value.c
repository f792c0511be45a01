#include "reporter/model/value.h"

#include <inttypes.h>
#include <math.h>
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

/* As printf's %.*f, which is left only the numbers whose rounding is in any doubt. */
static void append_decimal(struct buffer *out, double real, uint8_t decimals)
{
    static const uint64_t scales[] = {1, 10, 100, 1000};
    double scaled = decimals < LENGTH_OF(scales) ? real * (double)scales[decimals] : NAN;
    bool is_small = !signbit(scaled) && scaled < 1e9;
    uint64_t rounded = is_small ? (uint64_t)(scaled + 0.5) : 0;

    if (!is_small || fabs(scaled - (double)rounded) > 0.4999) {
        buffer_printf(out, "%.*f", decimals, real);
        return;
    }
    char fraction[LENGTH_OF(scales)] = ".";
    for (size_t place = decimals; place > 0; place--, rounded /= 10) {
        fraction[place] = (char)('0' + rounded % 10);
    }
    append_count(out, rounded);
    buffer_append(out, fraction, decimals ? decimals + 1U : 0);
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
        append_decimal(out, value.real, value.decimals);
        break;
    case VALUE_PERCENT:
        append_decimal(out, value.real, value.decimals);
        buffer_append_text(out, "%");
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
