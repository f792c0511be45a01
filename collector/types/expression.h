/* Private to this folder: reads the DWARF expressions that compute a pointer from an index. */
#ifndef COLLECTOR_TYPES_EXPRESSION_H
#define COLLECTOR_TYPES_EXPRESSION_H

#include "collector/types/dwarf_index.h"

/*
 * If the expression is a register plus a multiple of `element_bytes`, as for p = &array[i], returns
 * that register, which then points to the array. Else NO_REGISTER.
 */
uint8_t expression_array_register(const Dwarf_Op *operations, size_t count, uint64_t element_bytes);

#endif
