/*
 * Unrelated programs with one file name, whose lines have one key in a profile.
 *
 * No one recording can tell another program from another build, so the collector cannot keep them
 * apart. Here they are side by side: builds are one program if they have a path, an accessed field
 * or an accessing function in common.
 */
#ifndef REPORTER_HUNT_NAMESAKES_H
#define REPORTER_HUNT_NAMESAKES_H

#include "reporter/hunt/findings.h"

/*
 * Adds to `findings->parts` for every line of those in `list` that are sharing in several programs.
 */
MUST_CHECK bool namesakes_part_lines(struct findings *findings, const struct finding *list,
                                     size_t count, struct error *error);

#endif
