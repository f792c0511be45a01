#include "reporter/hunt/listing.h"

/* Contention that is not sharing is still worth a reader's time from this share on. */
#define NOTABLE_SHARE 0.01

enum {
    EXPLAINED_WITHOUT_SHARING = 3,
    ROWS_IN_FULL = 1000,
};

static const struct listing_room room_in[] = {
    [FORMAT_TEXT] = {.listed = 20, .explained = 10, .notable_only = true, .is_brief = true},
    [FORMAT_HTML] = {.listed = 100, .explained = 100, .notable_only = true},
    [FORMAT_TUI] = {.listed = SIZE_MAX, .explained = 2000, .details_in_rows = true},
    [FORMAT_JSON] = {.listed = SIZE_MAX, .row_depth = FINDING_ROW_FULL},
    [FORMAT_CSV] = {.listed = SIZE_MAX, .row_depth = FINDING_ROW_FLAT},
};

const struct listing_room *listing_room_in(enum format format)
{
    return &room_in[format];
}

static bool is_pinned(const struct hunt_options *options, const struct finding *finding)
{
    return options->pinned && row_set_find(options->pinned, &finding->key);
}

bool listing_is_notable(const struct finding *finding)
{
    return finding_is_sharing(finding) || finding->share >= NOTABLE_SHARE;
}

static bool is_wanted(const struct hunt_options *options, const struct finding *finding)
{
    return !finding->suppressed_by && 100 * finding->share >= options->percent_limit &&
           (!options->verdicts || (options->verdicts & 1U << finding->conclusion.verdict));
}

static void choose_explained(const struct hunt_options *options, listing *list)
{
    const struct listing_room *room = &room_in[options->format];
    size_t limit = options->top ? options->top : room->explained;
    bool sharing_only = false;

    if (!options->top && room->is_brief) {
        for (size_t i = 0; i < list->count; i++) {
            sharing_only |= finding_is_sharing(list->items[i].finding);
        }
        limit = sharing_only ? limit : EXPLAINED_WITHOUT_SHARING;
    }
    for (size_t i = 0; i < list->count && limit > 0; i++) {
        list->items[i].explained = !sharing_only || finding_is_sharing(list->items[i].finding);
        limit -= list->items[i].explained;
    }
    for (size_t i = 0; i < list->count; i++) {
        list->items[i].explained |= is_pinned(options, list->items[i].finding);
    }
}

/* Measured and inferred findings are ranked apart, so each kind has the limit to itself. */
bool listing_choose(const struct findings *findings, const struct hunt_options *options,
                    listing *list)
{
    const struct listing_room *room = &room_in[options->format];
    size_t by_default = options->all ? SIZE_MAX : room->listed;
    size_t limit = options->top ? options->top : by_default;
    bool notable_only = room->notable_only && !options->all && !options->verdicts;
    size_t listed[] = {[EVIDENCE_MEASURED] = 0, [EVIDENCE_INFERRED] = 0};

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        bool is_eligible =
            listing_is_notable(finding) || !notable_only || is_pinned(options, finding);

        if (!is_wanted(options, finding) || !is_eligible) {
            continue;
        }
        size_t place = ++listed[finding->evidence];
        size_t before =
            finding->evidence == EVIDENCE_INFERRED ? min_u64(listed[EVIDENCE_MEASURED], limit) : 0;

        if ((place <= limit || is_pinned(options, finding)) &&
            !ARRAY_PUSH(list,
                        (struct listed_finding){.finding = finding, .rank = before + place})) {
            return false;
        }
    }
    if (!options->links.before) {
        choose_explained(options, list);
    }
    return true;
}

static bool list_keys(const struct findings *findings, const struct hunt_options *options,
                      bool explained_only, struct row_set *keys)
{
    AUTO_ARRAY listing list = {0};
    bool listed = listing_choose(findings, options, &list);

    for (size_t i = 0; listed && i < list.count; i++) {
        listed = (explained_only && !list.items[i].explained) ||
                 row_set_upsert(keys, &list.items[i].finding->key);
    }
    return listed;
}

bool hunt_list_listed(const struct findings *findings, const struct hunt_options *options,
                      struct row_set *keys)
{
    return list_keys(findings, options, false, keys);
}

bool hunt_list_explained(const struct findings *findings, const struct hunt_options *options,
                         struct row_set *keys)
{
    return list_keys(findings, options, true, keys);
}

struct finding_row_shape listing_row_shape(const listing *list, size_t index,
                                           const struct hunt_options *options)
{
    enum finding_row_depth depth = room_in[options->format].row_depth;
    bool is_minor = index >= ROWS_IN_FULL && !finding_is_sharing(list->items[index].finding);
    bool is_brief = (is_minor || list->items[index].is_brief) && depth == FINDING_ROW_FULL;

    return (struct finding_row_shape){is_brief ? FINDING_ROW_BRIEF : depth,
                                      .is_bounded = options->limit_bytes > 0};
}

enum row_priority {
    PRIORITY_PINNED,
    PRIORITY_NOTABLE,
    PRIORITY_MINOR,
    PRIORITY_COUNT,
};

static enum row_priority priority_of(const struct hunt_options *options,
                                     const struct finding *finding)
{
    if (is_pinned(options, finding)) {
        return PRIORITY_PINNED;
    }
    return listing_is_notable(finding) ? PRIORITY_NOTABLE : PRIORITY_MINOR;
}

/*
 * Measured and inferred findings take turns, so that neither crowds out the other. The second half
 * of the room goes to brief rows, since a script needs a finding's id more than its lines.
 */
bool listing_choose_rows_that_fit(const struct findings *findings,
                                  const struct hunt_options *options, listing *list)
{
    size_t first_inferred = 0;
    size_t used_bytes = 0;

    while (first_inferred < list->count &&
           list->items[first_inferred].finding->evidence == EVIDENCE_MEASURED) {
        first_inferred++;
    }
    for (enum row_priority priority = 0; priority < PRIORITY_COUNT; priority++) {
        for (size_t turn = 0; turn < 2 * list->count && used_bytes < options->limit_bytes; turn++) {
            size_t i = turn / 2 + (turn % 2 ? first_inferred : 0);
            size_t bytes;

            if (i >= (turn % 2 ? list->count : first_inferred) ||
                priority_of(options, list->items[i].finding) != priority) {
                continue;
            }
            list->items[i].is_brief = used_bytes >= options->limit_bytes / 2 ||
                                      !finding_has_details(findings, list->items[i].finding);
            if (!finding_row_measure(findings, list->items[i].finding,
                                     listing_row_shape(list, i, options), &bytes)) {
                return false;
            }
            list->items[i].fits = true;
            used_bytes += bytes;
        }
    }
    return true;
}
