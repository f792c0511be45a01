/*
 * Adds names to profiles that were collected without debug files: functions, source lines,
 * variables, types and fields. docs/symbols.md says what can be added, and what cannot.
 *
 * A file is used only if it has the stored build-id. Safe from many threads, each with a profile of
 * its own. Debug information is let go between builds, so memory follows the largest of them.
 */
#ifndef COLLECTOR_LATE_NAMES_NAMER_H
#define COLLECTOR_LATE_NAMES_NAMER_H

#include "collector/symbols/image.h"
#include "common/profile/gaps.h"
#include "common/profile/profile.h"

struct namer;

/* Whether the options or the environment say where to look. If not, leave profiles as they are. */
bool namer_is_asked_for(const struct symbol_options *options);

/* That, and whether some binary of the profile has a build-id and lacked DWARF. Opens no file. */
bool namer_could_help(const struct symbol_options *options, const struct profile *binaries);

/* `needs`, and what naming them takes if that is asked for. Only stored profiles need it. */
struct profile_needs namer_needs(const struct symbol_options *options, struct profile_needs needs);

/* Borrows the options, which must outlive it. */
MUST_CHECK bool namer_new(const struct symbol_options *options, struct namer **namer,
                          struct error *error);
void namer_free(struct namer *namer); /* accepts NULL */

static inline void namer_free_at(struct namer **namer)
{
    namer_free(*namer);
}

/*
 * Names the rows of a finished profile that was read with namer_needs, and adds up those that then
 * have one key. It stays finished, but every id changes. `binaries` has the recordings and
 * binaries, and may be `profile` itself. Call it before namer_update_binaries.
 *
 * `wanted_tables` are those that were asked for before namer_needs. Unless they have
 * TABLE_PLACES, what only naming needs is dropped. A NULL `namer` does that and no more.
 */
MUST_CHECK bool namer_name_rows(struct namer *namer, struct profile *profile,
                                const struct profile *binaries, uint64_t wanted_tables,
                                struct error *error);

/*
 * Makes a finished profile's binaries say what is found of them now; every id may change. Adds
 * warnings about what still has no name, among the `wanted_tables`.
 */
MUST_CHECK bool namer_update_binaries(struct namer *namer, struct profile *binaries,
                                      uint64_t wanted_tables, struct gaps *warnings,
                                      struct error *error);

/* All of the above, for a profile that has both. One that no file went into is left alone. */
MUST_CHECK bool namer_name_profile(const struct symbol_options *options, struct profile *profile,
                                   uint64_t wanted_tables, struct gaps *warnings,
                                   struct error *error);

#endif
