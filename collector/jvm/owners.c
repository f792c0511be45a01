#include "collector/jvm/owners.h"

#include "collector/jvm/image.h"
#include "collector/stalls/trace.h"
#include "common/util/text.h"

/* Too large for a thread's stack. */
struct owner_search {
    struct trace trace;
    struct expression_builder expressions;
};

/* A lambda's captured variables are fields or arguments, as the compiler chooses. */
static bool is_own_class(const struct jvm_layout *layout)
{
    return layout->kind != JVM_ARRAY && !jvm_image_is_library_name(layout->name) &&
           !strstr(layout->name, "$$Lambda");
}

/* Not an index, for one: the object itself, an array of them, or a container of the JDK's. */
static bool may_lead_to(const struct jvm_field *field, const struct jvm_layout *target)
{
    return text_starts_with(field->type, target->name) || jvm_image_is_library_name(field->type);
}

static register_set registers_of(const struct register_sum *sum)
{
    return register_bit(sum->base) | register_bit(sum->index);
}

/* What the result of an instruction that is no load comes from, as far as that is known. */
static register_set inputs_of(const struct instruction *instruction)
{
    bool is_known = instruction->operation == OPERATION_SUM ||
                    instruction->operation == OPERATION_MASK || instruction->field_bits;

    return is_known ? registers_of(&instruction->value) : 0;
}

void jvm_owners_append_field(const struct jvm_snapshot *snapshot, const struct function *function,
                             const struct jvm_access *access, struct buffer *name)
{
    const struct instruction *accessing = function_instruction_at(function, access->code_address);
    AUTO_FREE struct owner_search *search = array_new(1, sizeof(*search));

    name->failed |= !search;
    if (!search || !accessing) {
        return;
    }
    search->expressions.count = EXPRESSION_FIRST_NODE;
    trace_around(&search->trace, function, accessing, &search->expressions);

    register_set wanted = registers_of(&accessing->memory.address);
    for (size_t i = TRACE_REACH; i-- > search->trace.first;) {
        const struct trace_step *step = &search->trace.steps[i];
        bool gives_wanted =
            step->instruction && (step->changed & wanted) && step->instruction->flow == FLOW_NEXT;

        wanted &= ~step->changed;
        if (!gives_wanted) {
            continue;
        }
        if (!step->instruction->memory.reads) {
            wanted |= inputs_of(step->instruction);
            continue;
        }
        const struct jvm_access *load =
            jvm_snapshot_access_at(snapshot, step->instruction->address);
        const struct jvm_layout *owner = load ? jvm_snapshot_layout(snapshot, load->layout) : NULL;
        const struct jvm_field *field = load ? jvm_snapshot_field_of(snapshot, load) : NULL;

        if (!field || !is_own_class(owner)) {
            wanted |= registers_of(&step->instruction->memory.address);
        } else if (may_lead_to(field, jvm_snapshot_layout(snapshot, access->layout))) {
            buffer_printf(name, "%s.%s", owner->name, field->name);
            return;
        }
    }
}
