/*
 * Names a contended line, its accesses and its members, from plain data. That comes from the
 * samples of one instance (instance_naming.c), or from the rows of a stored profile (late_names).
 */
#ifndef COLLECTOR_SHARING_LINE_NAMING_H
#define COLLECTOR_SHARING_LINE_NAMING_H

#include "collector/sharing/typed_objects.h"
#include "common/util/key_sort.h"

/* An offset, an instruction and its callers. */
struct naming_site {
    uint64_t offset; /* in the line */
    uint64_t samples;
    bool may_give_name;    /* these come first in rank */
    struct call_path path; /* empty for a lesser site, which does not keep its code */
};

/* Borrows everything in it. */
struct line_naming {
    struct profile *profile;
    struct type_cache *types;
    struct resolver *resolver; /* these two are NULL where the objects say it all */
    const struct machine *machine;
    struct arena *arena;

    enum line_span span;
    uint64_t bytes;
    enum judgement judgement;
    bool ip_skids;
    bool in_file_map;
    bool in_copied_text;                 /* the busiest site is */
    struct location data;                /* of the line's start; with no object unless static */
    const char *shared_path;             /* NULL unless it is in a shared file */
    uint64_t shared_offset;              /* of the line in that */
    const struct mapped_object *process; /* the program; needed if no site has code of its own */

    const struct naming_site *sites; /* in order of offset */
    size_t site_count;
    const struct indexed_key *ranked; /* the sites, busiest first */
    size_t named_count;               /* how many of those have a path */

    /* From line_naming_identify */
    struct typed_object *objects; /* scratch, with room for TYPED_OBJECT_LIMIT */
    size_t object_count;
    const struct mapped_object *program; /* whose symbols or type name the line; else NULL */
    bool was_renamed;                    /* it had another key in format 2 */
    struct former_line_row former;

    row_id line; /* for the steps that add rows */
};

/* Sites rank by contended loads, then stores, then samples. */
static inline uint64_t line_naming_busyness(uint64_t contended, uint64_t stores, uint64_t samples)
{
    const uint64_t most = (1 << 20) - 1;

    return min_u64(contended, most << 4) << 40 | min_u64(stores, most) << 20 |
           min_u64(samples, most);
}

static inline const struct naming_site *line_naming_site(const struct line_naming *naming,
                                                         size_t rank)
{
    return &naming->sites[naming->ranked[rank].index];
}

static inline bool line_naming_is_static(const struct line_naming *naming)
{
    return naming->data.object != NULL;
}

static inline bool line_naming_wants(const struct line_naming *naming, enum table_id single)
{
    return profile_has(naming->profile, line_span_table(single, naming->span));
}

MUST_CHECK static inline bool line_naming_add_row(const struct line_naming *naming,
                                                  enum table_id single, const void *row,
                                                  struct error *error)
{
    return profile_add_row(naming->profile, line_span_table(single, naming->span), row, NULL,
                           error);
}

static inline const char *line_naming_binary_name(const struct line_naming *naming,
                                                  const struct mapped_object *object)
{
    return naming->resolver ? resolver_fleet_name(naming->resolver, object) : object->name;
}

static inline struct build_id_text line_naming_build_id(const struct line_naming *naming,
                                                        const struct mapped_object *object)
{
    return build_id_format(naming->resolver ? resolver_build_id(naming->resolver, object)
                                            : &object->build_id);
}

static inline bool line_naming_is_shared(enum judgement judgement)
{
    return judgement == JUDGED_FALSE || judgement == JUDGED_TRUE || judgement == JUDGED_MIXED;
}

/*
 * line_identity.c: fills the kind, object, name and index of the line's row, and makes
 * `crowded_instances` 0 or 1. Static data that is named like the heap is then static no more.
 */
MUST_CHECK bool line_naming_identify(struct line_naming *naming, struct line_row *line,
                                     struct error *error);

/* line_identity.c: all that the name of a line takes from its judgement, as a number. */
uint64_t line_naming_judgement_class(enum judgement judgement);

/* accesses.c: names a row that has its code, width and values, and adds it with its origin. */
MUST_CHECK bool line_naming_add_access(const struct line_naming *naming,
                                       const struct naming_site *site, struct access_row *row,
                                       struct error *error);

/* accesses.c: adds the former key and the builds of the instances that are tallied. */
MUST_CHECK bool line_naming_add_history(const struct line_naming *naming,
                                        const struct judgement_tally *judged, struct error *error);

/* members.c */
MUST_CHECK bool line_naming_add_members(const struct line_naming *naming, struct error *error);

#endif
