#include "collector/types/traces.h"

const struct trace_entry *traces_of(struct dwarf_index *info, enum trace_source source,
                                    Dwarf_Die *die, const struct function *function)
{
    struct trace_entry key = {.function = function, .source = source};
    size_t traced_before = info->traces.count;
    struct trace_entry *entry = dwarf_index_need(info, row_set_upsert(&info->traces, &key));

    if (entry && info->traces.count > traced_before) {
        entry->trace = tracer_run(info, source, die, function);
    }
    return entry && entry->trace.places ? entry : NULL;
}

const struct traced_value *traces_handed(const struct trace_entry *entry, uint64_t code_address,
                                         uint8_t operand)
{
    if (!entry) {
        return NULL;
    }
    const struct handed_pointer *handed = entry->trace.handed;
    size_t end = ARRAY_COUNT_UP_TO(handed, entry->trace.handed_count, code_address, code_address);
    for (; end > 0 && handed[end - 1].code_address == code_address; end--) {
        if (handed[end - 1].operand == operand) {
            return &handed[end - 1].value;
        }
    }
    return NULL;
}

struct typed_place traces_place_of_instruction(const struct trace_entry *entry,
                                               uint64_t code_address)
{
    const struct instruction *instruction =
        entry ? function_instruction_at(entry->function, code_address) : NULL;

    return instruction ? entry->trace.places[instruction - entry->function->instructions.items]
                       : (struct typed_place){0};
}

struct typed_place traces_place_of_argument(const struct trace_entry *entry, uint64_t call_address,
                                            const struct argument_use *use)
{
    const struct traced_value *passed = traces_handed(entry, call_address, use->argument);

    if (!passed) {
        return (struct typed_place){0};
    }
    struct unknowns unknowns = {passed->unknown};
    struct traced_value added =
        traced_value_scale(traced_value_unknown(&unknowns), use->stride, &unknowns);

    added.offset = use->offset;
    struct traced_value address = traced_value_add(*passed, added, &unknowns);
    return address.base == BASE_OBJECT ? place_in_object(&address) : (struct typed_place){0};
}
