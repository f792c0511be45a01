#include "reporter/hists/event_groups.h"

#include <string.h>

#include "common/profile/narrow_hists.h"

struct chooser {
    const struct profile *profile;
    const struct hists_options *options;
    const struct hist_filter *filter;
    event_list events; /* in order; 0 once it has been placed */
    struct event_groups *chosen;
};

static const struct event_row *event_at(const struct profile *profile, row_id event)
{
    return profile_row(profile, TABLE_EVENTS, event);
}

const char *event_groups_event_name(const struct profile *profile, row_id event)
{
    return profile_text(profile, event_at(profile, event)->name);
}

static int compare_positions(const void *a, const void *b, void *profile)
{
    row_id left = *(const row_id *)a;
    row_id right = *(const row_id *)b;
    int order = compare_u64(event_at(profile, left)->position, event_at(profile, right)->position);

    return order ? order : compare_u64(left, right);
}

bool event_groups_order(const struct profile *profile, event_list *events)
{
    for (row_id event = 1; event <= profile_count(profile, TABLE_EVENTS); event++) {
        if (!ARRAY_PUSH(events, event)) {
            return false;
        }
    }
    if (events->count > 0) {
        qsort_r(events->items, events->count, sizeof(row_id), compare_positions, (void *)profile);
    }
    return true;
}

static bool has_samples(const struct chooser *chooser, row_id event)
{
    size_t count;
    row_id first = profile_first_row_of(chooser->profile, TABLE_HISTS, event, &count);
    struct hist_row room = {0};

    for (row_id id = first; id < first + count; id++) {
        const struct hist_row *hist = narrow_hists_read(chooser->profile, id, &room);

        if (!hist_filter_discards(chooser->filter, chooser->profile, hist)) {
            return true;
        }
    }
    return false;
}

/* Moves the event at this position into the group that is being made, unless it is left out. */
static void place_event(struct chooser *chooser, size_t position, struct event_group *group)
{
    row_id event = chooser->events.items[position];
    bool leads = group->recorded_count++ == chooser->options->group_sort_index;

    /* If it is left out, the next one takes its place. */
    group->leading_member = leads ? group->member_count : group->leading_member;
    chooser->events.items[position] = 0;
    if (hist_filter_takes_event(chooser->filter,
                                event_groups_event_name(chooser->profile, event)) &&
        (chooser->options->keep_empty || has_samples(chooser, event))) {
        chooser->chosen->members.items[chooser->chosen->members.count++] = event;
        group->member_count++;
    }
    if (group->recorded_count == 1) {
        group->first_tie_breaker = group->member_count;
    }
}

/* Intel's mem-loads-aux leads a group only to make its loads work, so perf dissolves that group. */
static bool is_in_real_group(const struct profile *profile, const struct event_row *event)
{
    const char *members = profile_text(profile, event->group);
    const char *aux = strstr(members, "mem-loads-aux");
    const char *leader_end = strstr(members, ", ");

    return event->group && !(aux && (!leader_end || aux < leader_end));
}

/* Two groups may have the same members: each takes the earliest event for each of its places. */
static void place_members(struct chooser *chooser, size_t first, struct event_group *group)
{
    const struct event_row *last = event_at(chooser->profile, chooser->events.items[first]);

    place_event(chooser, first, group);
    for (size_t i = first + 1; i < chooser->events.count; i++) {
        const struct event_row *event = event_at(chooser->profile, chooser->events.items[i]);

        if (event->group == last->group && event->group_name == last->group_name &&
            event->group_position > last->group_position) {
            place_event(chooser, i, group);
            last = event;
        }
    }
}

static struct event_group make_group(struct chooser *chooser, size_t first, bool forced)
{
    const struct profile *profile = chooser->profile;
    const struct event_row *leader = event_at(profile, chooser->events.items[first]);
    bool recorded =
        is_in_real_group(profile, leader) && strstr(profile_text(profile, leader->group), ", ");
    struct event_group group = {
        .members = chooser->chosen->members.items + chooser->chosen->members.count,
    };

    if (forced) {
        for (size_t i = first; i < chooser->events.count; i++) {
            place_event(chooser, i, &group);
        }
    } else if (recorded && !chooser->options->no_group) {
        group.name = leader->group_name ? profile_text(profile, leader->group_name) : "anon group";
        place_members(chooser, first, &group);
    } else {
        place_event(chooser, first, &group);
    }
    if (group.leading_member >= group.member_count) {
        group.leading_member = 0;
    }
    return group;
}

static bool check_event_names(const struct chooser *chooser, struct error *error)
{
    struct buffer names CLEANUP(buffer_release) = {0};

    for (size_t i = 0; i < chooser->events.count; i++) {
        const char *name = event_groups_event_name(chooser->profile, chooser->events.items[i]);

        if (hist_filter_takes_event(chooser->filter, name)) {
            return true;
        }
        buffer_printf(&names, "%s'%s'", i > 0 ? ", " : "", name);
    }
    return !chooser->filter->options->events ||
           failure_usage(error, "no event is named '%s'; choose from %s",
                         chooser->filter->options->events, buffer_text(&names));
}

static bool make_groups(struct chooser *chooser, struct error *error)
{
    bool forced = chooser->options->force_group;

    for (size_t i = 0; i < chooser->events.count; i++) {
        forced &= !event_at(chooser->profile, chooser->events.items[i])->group;
    }
    /* Reserved whole, so that the groups' pointers into it hold. */
    if (!ARRAY_RESERVE(&chooser->chosen->members, chooser->events.count)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < chooser->events.count; i++) {
        if (!chooser->events.items[i]) {
            continue;
        }
        struct event_group group = make_group(chooser, i, forced);
        if (group.member_count > 0 && !ARRAY_PUSH(&chooser->chosen->groups, group)) {
            return failure_memory(error);
        }
    }
    return true;
}

bool event_groups_choose(const struct profile *profile, const struct hists_options *options,
                         const struct hist_filter *filter, struct event_groups *chosen,
                         struct error *error)
{
    struct chooser chooser = {profile, options, filter, .chosen = chosen};
    bool done = (event_groups_order(profile, &chooser.events) || failure_memory(error)) &&
                check_event_names(&chooser, error) && make_groups(&chooser, error);

    free(chooser.events.items);
    return done;
}

void event_groups_release(struct event_groups *groups)
{
    free(groups->groups.items);
    free(groups->members.items);
    *groups = (struct event_groups){0};
}
