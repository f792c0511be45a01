/* For the fuzz targets of the perf.data reader. */
#ifndef TESTS_SUPPORT_READ_EVERYTHING_H
#define TESTS_SUPPORT_READ_EVERYTHING_H

#include <stddef.h>

/*
 * Opens the bytes as a recording and, if that works, reads every sample and looks up its thread and
 * its maps. Aborts if a promise of recording.h or machine.h is broken.
 */
void read_everything(const void *bytes, size_t size);

#endif
