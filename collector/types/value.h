/*
 * Private to this folder: what is known of a register's content, without running the code.
 *
 * A value is its base, plus `offset`, plus `factor` times an unknown number. Values with one
 * `unknown` share that number, which is how x + 2x is seen to be a multiple of 3.
 */
#ifndef COLLECTOR_TYPES_VALUE_H
#define COLLECTOR_TYPES_VALUE_H

#include "collector/types/layout.h"

enum value_base {
    BASE_NONE,  /* a number */
    BASE_IMAGE, /* where the image is loaded */
    BASE_FRAME, /* the frame address, or where the stack pointer was after it was aligned */
    BASE_OBJECT,
};

struct value {
    const struct data_type *type; /* of BASE_OBJECT */
    uint64_t offset;              /* in a loop, that of the first round */
    uint64_t factor;              /* signed */
    int32_t low;                  /* these two and `unbounded` are as in struct variation */
    int32_t high;
    uint64_t unknown; /* means nothing outside one block */
    uint32_t frame;   /* of BASE_FRAME: 0, or which instruction moved the stack pointer */
    uint8_t base;
    bool unbounded;
    bool in_array; /* objects of the type were seen to lie side by side here */
};

/* Numbers the unknowns. */
struct unknowns {
    uint64_t count;
};

struct value value_unknown(struct unknowns *unknowns);

static inline struct value value_constant(uint64_t number)
{
    return (struct value){.offset = number};
}

static inline struct value value_object(const struct data_type *type, uint64_t offset)
{
    return (struct value){.base = BASE_OBJECT, .type = type, .offset = offset};
}

static inline bool value_is_constant(const struct value *value)
{
    return value->base == BASE_NONE && value->factor == 0;
}

static inline bool value_is_unknown(const struct value *value)
{
    return value->base == BASE_NONE && value->unbounded && value->factor == 1;
}

/* Whether it is one certain place in the frame. */
static inline bool value_is_slot(const struct value *value)
{
    return value->base == BASE_FRAME && value->factor == 0;
}

struct variation value_variation(const struct value *value);

struct value value_add(struct value a, struct value b, struct unknowns *unknowns);
struct value value_scale(struct value value, uint64_t scale, struct unknowns *unknowns);
struct value value_multiply(struct value a, struct value b, struct unknowns *unknowns);
struct value value_mask(struct value value, uint64_t mask, struct unknowns *unknowns);

/* Indexes are taken not to overflow, so a number that varies is left as it is. */
struct value value_extend(struct value value, enum extension extension, struct unknowns *unknowns);

/* What holds whichever of the two it is. The offset of `first` is kept. */
struct value value_join(struct value first, struct value second, struct unknowns *unknowns);

/* Whether they say the same, whatever their unknowns. */
bool value_equals(const struct value *a, const struct value *b);

#endif
