#include "reporter/c2c/range_list.h"

#include <inttypes.h>

static void write_range(const struct range_list *list)
{
    buffer_printf(list->out, "%" PRIu64, list->first);
    if (list->last != list->first) {
        buffer_printf(list->out, "-%" PRIu64, list->last);
    }
}

void range_list_add_bits(struct range_list *list, uint64_t base, uint64_t bits)
{
    for (; bits != 0; bits &= bits - 1) {
        uint64_t number = base + (uint64_t)__builtin_ctzll(bits);

        if (list->count == 0) {
            list->first = number;
        } else if (number != list->last + 1) {
            write_range(list);
            buffer_append_text(list->out, ",");
            list->first = number;
        }
        list->last = number;
        list->count++;
    }
}

void range_list_finish(struct range_list *list)
{
    if (list->count > 0) {
        write_range(list);
    }
}
