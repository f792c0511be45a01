/* What /proc says about processes. One that has ended, or is hidden from us, has nothing to say. */
#ifndef COLLECTOR_JVM_PROCESSES_H
#define COLLECTOR_JVM_PROCESSES_H

#include "common/util/array.h"

typedef ARRAY_OF(int32_t) jvm_id_list;

/* Appends. False when memory runs out. */
MUST_CHECK bool jvm_processes_list_threads(int32_t pid, jvm_id_list *tids);

/* 0 if unknown. */
int32_t jvm_processes_parent(int32_t pid);

/* Whether a mapped file's path is that of a libjvm.so. */
bool jvm_processes_is_library(const char *path);

/* Where its libjvm.so starts, or 0. */
uint64_t jvm_processes_find_library(int32_t pid);

/*
 * A read-only descriptor of its memory, which no later process of that pid shares; or -1 and errno.
 */
int jvm_processes_open_memory(int32_t pid);

#endif
