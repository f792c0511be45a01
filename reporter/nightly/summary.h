/* A night in a few lines of plain text for mail or chat. The index is made from them. */
#ifndef REPORTER_NIGHTLY_SUMMARY_H
#define REPORTER_NIGHTLY_SUMMARY_H

#include "reporter/nightly/night.h"

/* Appends what comes before the headline, as in "hitmap DAY for SERVICE: ". `service` may be NULL.
 */
void nightly_write_summary_prefix(const char *day, const char *service, struct buffer *out);

/* Appends text that is safe on a terminal. Its first line can serve as a subject. */
void nightly_write_summary(const struct night *night, struct buffer *out);

#endif
