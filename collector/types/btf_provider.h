/*
 * Private to this folder: the types of a kernel or a module that has BTF and no DWARF.
 *
 * BTF has no addresses and no local variables. It gives each function's prototype by name, so
 * tracing starts from the arguments, the results of calls and the per-CPU variables.
 */
#ifndef COLLECTOR_TYPES_BTF_PROVIDER_H
#define COLLECTOR_TYPES_BTF_PROVIDER_H

#include "collector/types/provider.h"

extern const struct type_provider btf_provider;

#endif
