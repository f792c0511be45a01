#include "reporter/serve/recent.h"

#include <string.h>

struct host_sighting {
    uint64_t key;
    /* Values */
    uint64_t position; /* in the list, plus one */
};

/* True, with no data, if the selection holds nothing or cannot be made; `obstacle` then says so. */
static bool load_side(struct serve_page *page, struct recent_changes *recent, enum side side,
                      struct error *error)
{
    struct serve_data *data;

    recent->sides[side] = NULL;
    if (!serve_page_has_time(page)) {
        recent->obstacle = "that would take too long; select a shorter time, or one service";
    } else if (!serve_page_load_findings(page, &recent->selections[side], &data, error)) {
        recent->obstacle = document_printf(&page->document, "%s", error->message);
        return error->kind != ERROR_NO_MEMORY;
    } else if (serve_data_is_empty(data)) {
        recent->obstacle = "there are no earlier recordings";
    } else {
        recent->obstacle = NULL;
        recent->sides[side] = data;
    }
    return true;
}

static bool try_time_before(struct serve_page *page, struct serve_data *data,
                            struct recent_changes *recent, struct error *error)
{
    const struct selection *selection = &page->selection;
    uint64_t last_ns =
        serve_data_is_empty(data) ? timestamp_now() : data->findings.coverage.last_ns;
    uint64_t end_ns =
        selection->until_ns ? selection->until_ns : serve_day_of(last_ns) + NS_PER_DAY;
    uint64_t length_ns = end_ns - min_u64(end_ns, selection->since_ns);

    recent->selections[SIDE_OLD].since_ns =
        selection->since_ns - min_u64(selection->since_ns, length_ns);
    recent->selections[SIDE_OLD].until_ns = selection->since_ns;
    recent->sides[SIDE_NEW] = data;
    return !selection->since_ns || load_side(page, recent, SIDE_OLD, error);
}

static bool try_first_day(struct serve_page *page, const struct coverage *coverage,
                          struct recent_changes *recent, struct error *error)
{
    uint64_t second_day_ns = serve_day_of(coverage->first_ns) + NS_PER_DAY;

    if (coverage->last_ns < second_day_ns) {
        return true;
    }
    recent->selections[SIDE_OLD].since_ns =
        max_u64(page->selection.since_ns, serve_day_of(coverage->first_ns));
    recent->selections[SIDE_OLD].until_ns = second_day_ns;
    recent->selections[SIDE_NEW].since_ns = second_day_ns;
    return load_side(page, recent, SIDE_OLD, error) &&
           (recent->obstacle || load_side(page, recent, SIDE_NEW, error));
}

bool recent_changes_find(struct serve_page *page, struct serve_data *data,
                         struct recent_changes *recent, struct error *error)
{
    const struct diff_options options = {.minimum_change_percent = DEFAULT_MINIMUM_CHANGE_PERCENT};

    *recent = (struct recent_changes){
        .obstacle = "there are no recordings of an earlier day",
        .selections = {page->selection, page->selection},
    };
    /* Each further query would wait for the shard again. */
    if (page->site->is_cluster && data->gaps.lines.count > 0) {
        recent->obstacle = "a part of the cluster is missing";
        return true;
    }
    if (!try_time_before(page, data, recent, error) ||
        (recent->obstacle && !try_first_day(page, &data->findings.coverage, recent, error))) {
        return false;
    }
    return recent->obstacle || recent_changes_compare(page, &options, recent, error);
}

bool recent_changes_compare(struct serve_page *page, const struct diff_options *options,
                            struct recent_changes *recent, struct error *error)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!serve_page_catch_up(page, &recent->selections[side], recent->sides[side], error)) {
            return false;
        }
    }
    return changes_build(&recent->sides[SIDE_OLD]->findings, &recent->sides[SIDE_NEW]->findings,
                         options, &recent->changes, error);
}

void recent_changes_release(struct recent_changes *recent)
{
    changes_release(&recent->changes);
}

static bool note_sightings(const struct serve_data *data, struct row_set *seen, quiet_hosts *hosts)
{
    const struct recording_row *recordings = profile_rows(data->profile, TABLE_RECORDINGS);

    for (size_t i = 0; i < profile_count(data->profile, TABLE_RECORDINGS); i++) {
        const struct covered_host *host =
            coverage_host_of(&data->findings.coverage, &recordings[i]);
        struct host_sighting *sighting = row_set_upsert(seen, &host->key);

        if (!sighting ||
            (!sighting->position && !ARRAY_PUSH(hosts, (struct quiet_host){host->name, 0}))) {
            return false;
        }
        sighting->position = sighting->position ? sighting->position : hosts->count;

        uint64_t *last_ns = &hosts->items[sighting->position - 1].last_seen_ns;
        *last_ns = max_u64(*last_ns, recordings[i].start_ns);
    }
    return true;
}

static int compare_quiet_hosts(const void *left, const void *right)
{
    const struct quiet_host *a = left;
    const struct quiet_host *b = right;
    int order = compare_u64(b->last_seen_ns, a->last_seen_ns);

    return order ? order : strcmp(a->name, b->name);
}

bool recent_list_quiet_hosts(const struct serve_data *data, const struct recent_changes *recent,
                             uint64_t now_ns, quiet_hosts *hosts)
{
    CLEANUP(row_set_release) struct row_set seen = ROW_SET_OF(struct host_sighting, position);
    size_t kept = 0;

    if (!note_sightings(data, &seen, hosts) ||
        (recent->sides[SIDE_OLD] && !note_sightings(recent->sides[SIDE_OLD], &seen, hosts))) {
        return false;
    }
    for (size_t i = 0; i < hosts->count; i++) {
        if (hosts->items[i].last_seen_ns &&
            add_saturating(hosts->items[i].last_seen_ns, NS_PER_DAY) <= now_ns) {
            hosts->items[kept++] = hosts->items[i];
        }
    }
    hosts->count = kept;
    ARRAY_SORT(hosts, compare_quiet_hosts);
    return true;
}
