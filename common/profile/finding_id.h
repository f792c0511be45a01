/*
 * Which finding a contended line belongs to. The answer depends on names alone wherever there are
 * names, so that it is the same on every host, every night and in every build.
 */
#ifndef COMMON_PROFILE_FINDING_ID_H
#define COMMON_PROFILE_FINDING_ID_H

#include "common/profile/profile.h"
#include "common/util/buffer.h"

enum {
    FINDING_ID_DIGITS = 12
};

struct finding_id_text {
    char text[FINDING_ID_DIGITS + 1];
};

/* How the names of files are taken. */
enum id_rules {
    ID_RULES_NOW,
    ID_RULES_OF_FORMAT_2, /* as they were recorded: deleted, random or not */
};

struct line_accesses {
    const struct access_row *rows;
    size_t count;
};

/*
 * Replaces the contents of `object` with what the line's finding is called, and gives the finding's
 * key: a hash that is the same for all of its lines. Only the key of `line` is read.
 */
MUST_CHECK bool finding_id_of_line(const struct profile *profile, const struct line_row *line,
                                   struct line_accesses accesses, enum id_rules rules,
                                   struct buffer *object, uint64_t *key, struct error *error);

/* The key of one of several unrelated programs whose findings would have this key. */
uint64_t finding_id_with_mark(uint64_t key, const char *mark);

/* The leading digits of a key: what users type. */
struct finding_id_text finding_id_format(uint64_t key);

/* Whether the text has the form of an id, with all its digits. */
bool finding_id_is_whole(const char *text);

/* Hashes a binary's short name without its version or " (deleted)": libx.so.1.2 is libx.so.1.3. */
uint64_t finding_id_program_key(const char *name);

uint64_t finding_id_host_key(const char *name);

/* What an access adds to its line's contention: contended loads if measured, stalls if inferred. */
static inline uint64_t hunt_access_contention(const struct access_row *access)
{
    return add_saturating(access_counts_contended(&access->counts), access->stalls);
}

static inline uint64_t hunt_line_contention(const struct line_row *line)
{
    return line->evidence == EVIDENCE_INFERRED ? line->stalls : line->counts.contended;
}

#endif
