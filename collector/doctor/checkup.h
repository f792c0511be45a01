/*
 * Whether this host is fit to record and to send, as a list of checks. Each says what was found
 * and, where something is wrong, the command that mends it. Nothing is changed or sent.
 */
#ifndef COLLECTOR_DOCTOR_CHECKUP_H
#define COLLECTOR_DOCTOR_CHECKUP_H

#include "collector/symbols/image.h"
#include "common/cluster/survey.h"
#include "common/util/arena.h"

/* From best to worst. */
enum check_state {
    CHECK_OK,
    CHECK_NOTE,    /* it works, and could show more */
    CHECK_PARTIAL, /* some of it does not work */
    CHECK_FAILED,
};

struct check {
    const char *name;
    enum check_state state;
    const char *finding;
    const char *remedy; /* NULL: none is needed, or the finding has it */
};

/* Starts zeroed, and owns its text. Running out of memory is sticky. */
struct checkup {
    ARRAY_OF(struct check) checks;
    struct arena text;
    bool failed;
};

/* `perf` may be NULL, as in a request to record. Runs perf briefly. */
void checkup_recording(struct checkup *checkup, const char *perf);

/* For checkup_recording: whether pods, containers and units would get their names. */
void checkup_services(struct checkup *checkup, bool samples_have_cgroups);

/* The permissions that names need, and the symbols of the busiest programs that run now. */
void checkup_symbols(struct checkup *checkup, struct symbol_cache *cache);

void checkup_spool(struct checkup *checkup, const char *folder);

/* The key, and whether each shard answers and agrees on the time. */
void checkup_cluster(struct checkup *checkup, struct survey *survey);

/* For the functions above. Both copy their text; a remedy is for the latest check. */
void checkup_add(struct checkup *checkup, const char *name, enum check_state state,
                 const char *format, ...) PRINTF_LIKE(4);
void checkup_add_remedy(struct checkup *checkup, const char *format, ...) PRINTF_LIKE(2);

enum check_state checkup_worst(const struct checkup *checkup);
void checkup_release(struct checkup *checkup);

#endif
