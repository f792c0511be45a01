/*
 * Ground truth for naming, from the running program itself.
 *
 * Objects from watched_memory lie in pages that fault on every access, and each fault is printed
 * as "access CODE DATA". LEAF prints which field has which bytes, by the compiler's own layout.
 */
#ifndef WATCH_H
#define WATCH_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void *watched_memory(size_t bytes); /* zeroed */
void watch_begin(void);
void watch_end(void);
void watch_leaf(const volatile void *address, size_t bytes, const char *path);
long unknown_number(long number); /* hides a constant from the optimizer */

#ifdef __cplusplus
}
#endif

#define LEAF(field) watch_leaf(&(field), sizeof(field), #field)

#ifdef __clang__
#define CASE __attribute__((noinline, used))
#else
#define CASE __attribute__((noipa))
#endif

#endif
