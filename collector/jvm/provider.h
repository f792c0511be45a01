/* The types of an image that was captured from a JVM. */
#ifndef COLLECTOR_JVM_PROVIDER_H
#define COLLECTOR_JVM_PROVIDER_H

#include "collector/types/provider.h"

extern const struct type_provider jvm_type_provider;

#endif
