/*
 * Private to this folder: what is known of a register's content, without running the code.
 *
 * A value is its base, plus `offset`, plus `factor` times an unknown number. Values with one
 * `unknown` share that number, which is how x + 2x is seen to be a multiple of 3.
 */
#ifndef COLLECTOR_TYPES_TRACED_VALUE_H
#define COLLECTOR_TYPES_TRACED_VALUE_H

#include "collector/types/layout.h"

enum value_base {
    BASE_NONE,  /* a number */
    BASE_IMAGE, /* where the image is loaded */
    BASE_FRAME, /* the frame address, or where the stack pointer was after it was aligned */
    BASE_OBJECT,
    BASE_ARGUMENT, /* what a register held when the function was entered */
};

struct traced_value {
    const struct data_type *type; /* of BASE_OBJECT */
    uint64_t offset;              /* in a loop, that of the first round */
    uint64_t factor;              /* signed */
    int32_t low;                  /* these two and `unbounded` are as in struct variation */
    int32_t high;
    uint64_t unknown; /* means nothing outside one block */
    uint32_t frame;   /* of BASE_FRAME: 0, or which instruction moved the stack pointer;
                       * of BASE_ARGUMENT: the register */
    uint8_t base;
    bool unbounded;
    bool in_array; /* objects of the type were seen to lie side by side here */
};

/* Numbers the unknowns. */
struct unknowns {
    uint64_t count;
};

struct traced_value traced_value_unknown(struct unknowns *unknowns);

static inline struct traced_value traced_value_constant(uint64_t number)
{
    return (struct traced_value){.offset = number};
}

static inline struct traced_value traced_value_object(const struct data_type *type, uint64_t offset)
{
    return (struct traced_value){.base = BASE_OBJECT, .type = type, .offset = offset};
}

static inline bool traced_value_is_constant(const struct traced_value *value)
{
    return value->base == BASE_NONE && value->factor == 0;
}

static inline bool traced_value_is_unknown(const struct traced_value *value)
{
    return value->base == BASE_NONE && value->unbounded && value->factor == 1;
}

/* Whether it is one certain place in the frame. */
static inline bool traced_value_is_slot(const struct traced_value *value)
{
    return value->base == BASE_FRAME && value->factor == 0;
}

struct variation traced_value_variation(const struct traced_value *value);

struct traced_value traced_value_add(struct traced_value a, struct traced_value b,
                                     struct unknowns *unknowns);
struct traced_value traced_value_scale(struct traced_value value, uint64_t scale,
                                       struct unknowns *unknowns);
struct traced_value traced_value_multiply(struct traced_value a, struct traced_value b,
                                          struct unknowns *unknowns);
struct traced_value traced_value_mask(struct traced_value value, uint64_t mask,
                                      struct unknowns *unknowns);

/* Indexes are taken not to overflow, so a number that varies is left as it is. */
struct traced_value traced_value_extend(struct traced_value value, enum extension extension,
                                        struct unknowns *unknowns);

/* What holds whichever of the two it is. The offset of `first` is kept. */
struct traced_value traced_value_join(struct traced_value first, struct traced_value second,
                                      struct unknowns *unknowns);

/* Whether they say the same, whatever their unknowns. */
bool traced_value_equals(const struct traced_value *a, const struct traced_value *b);

#endif
