#include "collector/metrics/stat_totals.h"

#include <string.h>

#include "collector/metrics/stat_names.h"

struct counter_sums {
    struct wide_sum millionths;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t counted;
    uint64_t not_counted;
};

/* One copy of an event, on one box. */
struct counter_column {
    string_id event;
    uint64_t group;
    string_id box;
    /* Values */
    string_id unit;
    uint64_t is_tool; /* perf's own clocks, which it repeats for each place */
    uint64_t is_duration;
    uint64_t ever_counted;
    uint64_t interval; /* the last that it was in */
    uint64_t run;      /* likewise */
    uint64_t run_count;
    struct counter_sums pending;  /* in that interval */
    struct counter_sums complete; /* over the intervals that lack nothing */
    struct counter_sums all;
};

/* How often a name has come up at a place in the current interval. */
struct name_occurrences {
    string_id place;
    string_id cgroup;
    string_id name; /* none: any event of the place that had a value */
    /* Values */
    uint64_t interval;
    uint64_t count;
};

/* The group of an event's nth copy, where its name does not say. */
struct copy_group {
    string_id event;
    uint64_t occurrence;
    /* Values */
    uint64_t group;
};

/* A <not counted> that is no loss if its task did not run at all. */
struct possible_loss {
    size_t column;
    string_id place;
    string_id cgroup;
};

struct stat_totals {
    struct string_pool names;
    struct row_set columns;
    struct row_set occurrences;
    struct row_set copies;
    struct row_set
        last_groups; /* struct copy_group: for each event, the group of its latest copy */
    string_list cgroups;
    char model[COUNT_NAME_MODEL_LIMIT];
    bool has_tags;
    uint64_t guessed_group;
    uint64_t guessed_group_running_ns;

    ARRAY_OF(size_t) current_columns; /* the columns of the current interval */
    ARRAY_OF(struct possible_loss) possible_losses;
    uint64_t interval;
    uint64_t run;
    bool run_is_timed;
    uint64_t time_ns;
    uint64_t previous_time_ns;

    bool is_second_pass;
    size_t counting_columns; /* those that ever counted */
    uint64_t run_count;
    uint64_t interval_count;
    uint64_t complete_count;
    uint64_t complete_ns;
    uint64_t all_ns;
    bool lacks_duration;
};

struct stat_totals *stat_totals_new(void)
{
    struct stat_totals *totals = calloc(1, sizeof(*totals));

    if (totals) {
        totals->columns = ROW_SET_OF(struct counter_column, unit);
        totals->occurrences = ROW_SET_OF(struct name_occurrences, interval);
        totals->copies = ROW_SET_OF(struct copy_group, group);
        totals->last_groups = ROW_SET_OF(struct copy_group, group);
        totals->guessed_group = COUNT_NAME_GROUP_LIMIT;
        totals->interval = 1;
        totals->run = 1;
    }
    return totals;
}

void stat_totals_free(struct stat_totals *totals)
{
    if (!totals) {
        return;
    }
    string_pool_release(&totals->names);
    row_set_release(&totals->columns);
    row_set_release(&totals->occurrences);
    row_set_release(&totals->copies);
    row_set_release(&totals->last_groups);
    free(totals->cgroups.items);
    free(totals->current_columns.items);
    free(totals->possible_losses.items);
    free(totals);
}

static void sums_add(struct counter_sums *sums, const struct counter_sums *more)
{
    wide_add(&sums->millionths, wide_value(more->millionths));
    sums->enabled_ns = add_saturating(sums->enabled_ns, more->enabled_ns);
    sums->running_ns = add_saturating(sums->running_ns, more->running_ns);
    sums->counted += more->counted;
    sums->not_counted += more->not_counted;
}

static void count_real_losses(struct stat_totals *totals)
{
    for (size_t i = 0; i < totals->possible_losses.count; i++) {
        const struct possible_loss *loss = &totals->possible_losses.items[i];
        const struct name_occurrences *active =
            row_set_find(&totals->occurrences,
                         &(struct name_occurrences){.place = loss->place, .cgroup = loss->cgroup});
        struct counter_column *column = row_set_at(&totals->columns, loss->column);

        column->pending.not_counted += active && active->interval == totals->interval;
    }
    totals->possible_losses.count = 0;
}

static uint64_t interval_duration_ns(const struct stat_totals *totals)
{
    uint64_t duration_ns = 0;

    for (size_t i = 0; i < totals->current_columns.count; i++) {
        const struct counter_column *column =
            row_set_at(&totals->columns, totals->current_columns.items[i]);
        uint128 ns = wide_value(column->pending.millionths) / STAT_MILLION;

        /* A plan asks for it once, so a repeat is another run's. */
        if (column->is_duration && ns <= UINT64_MAX) {
            duration_ns = totals->has_tags ? add_saturating(duration_ns, (uint64_t)ns)
                                           : max_u64(duration_ns, (uint64_t)ns);
        }
    }
    return duration_ns ? duration_ns : totals->time_ns - totals->previous_time_ns;
}

/* perf leaves out the zeros of threads, so absence means loss only where a file may have been cut.
 */
static bool interval_is_complete(const struct stat_totals *totals, bool may_be_cut)
{
    size_t present = 0;

    for (size_t i = 0; i < totals->current_columns.count; i++) {
        const struct counter_column *column =
            row_set_at(&totals->columns, totals->current_columns.items[i]);

        if (column->ever_counted && column->pending.not_counted) {
            return false;
        }
        present += column->ever_counted;
    }
    return !may_be_cut || present == totals->counting_columns;
}

static void end_interval(struct stat_totals *totals, bool may_be_cut)
{
    count_real_losses(totals);
    if (totals->is_second_pass && totals->current_columns.count > 0) {
        bool is_complete = interval_is_complete(totals, may_be_cut);
        uint64_t duration_ns = interval_duration_ns(totals);

        totals->interval_count++;
        totals->complete_count += is_complete;
        totals->lacks_duration |= duration_ns == 0;
        totals->all_ns = add_saturating(totals->all_ns, duration_ns);
        totals->complete_ns = add_saturating(totals->complete_ns, is_complete ? duration_ns : 0);
        for (size_t i = 0; i < totals->current_columns.count; i++) {
            struct counter_column *column =
                row_set_at(&totals->columns, totals->current_columns.items[i]);

            sums_add(&column->all, &column->pending);
            if (is_complete) {
                sums_add(&column->complete, &column->pending);
            }
        }
    }
    totals->current_columns.count = 0;
    totals->previous_time_ns = totals->time_ns;
    totals->interval++;
}

void stat_totals_set_elapsed(struct stat_totals *totals, uint64_t elapsed_ns)
{
    if (!totals->run_is_timed) {
        totals->time_ns = elapsed_ns;
    }
}

void stat_totals_end_run(struct stat_totals *totals)
{
    totals->run_count += !totals->is_second_pass && totals->current_columns.count > 0;
    end_interval(totals, totals->run_is_timed);
    totals->run++;
    totals->run_is_timed = false;
    totals->time_ns = 0;
    totals->previous_time_ns = 0;
}

/* Notes that the name came up, and gives how often it had before in this interval. */
static bool count_occurrence(struct stat_totals *totals, const struct name_occurrences *key,
                             uint64_t *occurrence)
{
    struct name_occurrences *seen = row_set_upsert(&totals->occurrences, key);

    if (!seen) {
        return false;
    }
    *occurrence = seen->interval == totals->interval ? seen->count : 0;
    seen->interval = totals->interval;
    seen->count = *occurrence + 1;
    return true;
}

/* The members of a group are printed together, run for the same time, and are all different. */
static bool guess_group(struct stat_totals *totals, struct counter_column *key, uint64_t occurrence,
                        uint64_t running_ns)
{
    struct copy_group *copy =
        row_set_upsert(&totals->copies, &(struct copy_group){key->event, occurrence, 0});
    struct copy_group *latest =
        row_set_upsert(&totals->last_groups, &(struct copy_group){.event = key->event});

    if (!copy || !latest) {
        return false;
    }
    if (!copy->group) {
        totals->guessed_group += running_ns != totals->guessed_group_running_ns ||
                                 latest->group == totals->guessed_group;
        totals->guessed_group_running_ns = running_ns;
        copy->group = totals->guessed_group;
        latest->group = totals->guessed_group;
    }
    key->group = copy->group;
    return true;
}

static bool note_tag(struct stat_totals *totals, const struct count_tag *tag, struct error *error)
{
    if (totals->has_tags && strcmp(totals->model, tag->model) != 0) {
        return failure(error,
                       "it was planned for %s, and earlier lines for %s; give each host its "
                       "own file",
                       tag->model, totals->model);
    }
    totals->has_tags = true;
    memcpy(totals->model, tag->model, sizeof(totals->model));
    return true;
}

static bool find_column(struct stat_totals *totals, struct stat_reading *reading,
                        const struct name_occurrences *where, struct counter_column **column,
                        struct error *error)
{
    char box[STAT_NAME_LIMIT];
    struct count_tag tag = {0};
    struct counter_column key = {0};
    uint64_t occurrence;

    stat_name_take_box(reading->event, box);

    bool is_tagged = count_name_take_tag(reading->event, &tag);
    if (is_tagged && !note_tag(totals, &tag, error)) {
        return false;
    }
    key.group = tag.group;
    if (!count_occurrence(totals, where, &occurrence) ||
        !string_pool_add(&totals->names, reading->event, &key.event) ||
        !string_pool_add(&totals->names, box, &key.box)) {
        return failure_memory(error);
    }
    /* A plan's names are unique, so repeats are boxes that perf did not name, and add up. */
    if (totals->has_tags && !stat_name_is_tool(reading->event)) {
        occurrence = 0;
    }
    if (!is_tagged && !guess_group(totals, &key, occurrence, reading->running_ns)) {
        return failure_memory(error);
    }
    *column = row_set_upsert(&totals->columns, &key);
    if (!*column) {
        return failure_memory(error);
    }
    return totals->columns.count <= STAT_COLUMN_LIMIT ||
           failure(error, "there are more than %d events", STAT_COLUMN_LIMIT);
}

static bool enter_interval(struct stat_totals *totals, struct counter_column *column,
                           const char *event)
{
    if (column->interval == totals->interval) {
        return true;
    }
    column->is_tool = stat_name_is_tool(event);
    column->is_duration = strstr(event, "duration_time") != NULL;
    column->interval = totals->interval;
    column->pending = (struct counter_sums){0};
    column->run_count += !totals->is_second_pass && column->run != totals->run;
    column->run = totals->run;
    return ARRAY_PUSH(&totals->current_columns, row_set_index_of(&totals->columns, column));
}

static bool add_value(struct stat_totals *totals, struct counter_column *column,
                      const struct stat_reading *reading, struct error *error)
{
    /* A share that is printed as 0.00 is taken as half of one percent. */
    uint64_t percent = reading->running_percent ? reading->running_percent : STAT_MILLION / 2;
    uint128 enabled_ns = (uint128)reading->running_ns * STAT_ALWAYS_RUNNING / percent;
    struct counter_sums sums = {
        .enabled_ns = enabled_ns > UINT64_MAX ? UINT64_MAX : (uint64_t)enabled_ns,
        .running_ns = reading->running_ns,
        .counted = 1,
    };
    string_id unit;

    if (!string_pool_add(&totals->names, reading->unit, &unit)) {
        return failure_memory(error);
    }
    if (column->ever_counted && unit != column->unit) {
        return failure(error, "%s is in '%s' here, and in '%s' before", reading->event,
                       reading->unit, string_pool_text(&totals->names, column->unit));
    }
    column->unit = unit;
    column->ever_counted = true;
    wide_add(&sums.millionths, reading->millionths);
    if (!column->is_tool) {
        sums_add(&column->pending, &sums);
    } else if (reading->millionths >= wide_value(column->pending.millionths)) {
        column->pending = sums;
    }
    return true;
}

static bool add_absence(struct stat_totals *totals, struct counter_column *column,
                        const struct stat_reading *reading, const struct name_occurrences *where)
{
    bool follows_a_task = reading->is_thread || where->cgroup || !where->place;
    struct possible_loss loss = {row_set_index_of(&totals->columns, column), where->place,
                                 where->cgroup};

    if (column->is_tool || reading->has_no_cpus) {
        return true;
    }
    if (follows_a_task && reading->is_supported &&
        reading->running_percent == STAT_ALWAYS_RUNNING) {
        return ARRAY_PUSH(&totals->possible_losses, loss);
    }
    column->pending.not_counted++;
    return true;
}

static void follow_time(struct stat_totals *totals, const struct stat_reading *reading)
{
    if (reading->time_ns < totals->time_ns ||
        (!totals->run_is_timed && totals->current_columns.count)) {
        stat_totals_end_run(totals);
    } else if (reading->time_ns > totals->time_ns) {
        end_interval(totals, false);
    }
    totals->run_is_timed = true;
    totals->time_ns = reading->time_ns;
}

bool stat_totals_add(struct stat_totals *totals, struct stat_reading *reading, struct error *error)
{
    size_t known_names = string_pool_count(&totals->names);
    struct name_occurrences where = {0};
    struct counter_column *column;
    uint64_t ignored;

    if (reading->is_timed) {
        follow_time(totals, reading);
    } else if (totals->run_is_timed) {
        return true; /* the summary of the intervals */
    }
    if (!string_pool_add(&totals->names, reading->cgroup, &where.cgroup) ||
        (where.cgroup > known_names &&
         !ARRAY_PUSH(&totals->cgroups, string_pool_text(&totals->names, where.cgroup))) ||
        !string_pool_add(&totals->names, reading->place, &where.place) ||
        !string_pool_add(&totals->names, reading->event, &where.name)) {
        return failure_memory(error);
    }
    if (!find_column(totals, reading, &where, &column, error)) {
        return false;
    }
    if (!enter_interval(totals, column, reading->event)) {
        return failure_memory(error);
    }
    if (!reading->is_counted) {
        return add_absence(totals, column, reading, &where) || failure_memory(error);
    }
    where.name = 0;
    return (column->is_tool || count_occurrence(totals, &where, &ignored) ||
            failure_memory(error)) &&
           add_value(totals, column, reading, error);
}

bool stat_totals_end_pass(struct stat_totals *totals, struct error *error)
{
    stat_totals_end_run(totals);
    if (totals->is_second_pass) {
        return true;
    }
    totals->is_second_pass = true;
    totals->has_tags = false; /* so that each line finds the same column again */
    for (size_t i = 0; i < totals->columns.count; i++) {
        const struct counter_column *column = row_set_at(&totals->columns, i);

        totals->counting_columns += column->ever_counted;
        if (column->run_count != totals->run_count) {
            return failure(error,
                           "it holds several runs of perf stat, and only some count %s; give "
                           "each run its own file",
                           string_pool_text(&totals->names, column->event));
        }
    }
    return stat_name_check_cgroups_apart(&totals->cgroups, error);
}

struct stat_summary stat_totals_summary(const struct stat_totals *totals)
{
    uint64_t duration_ns = totals->complete_count ? totals->complete_ns : totals->all_ns;

    return (struct stat_summary){
        .duration_ns = totals->lacks_duration ? 0 : duration_ns,
        .intervals = totals->interval_count,
        .intervals_left_out =
            totals->complete_count ? totals->interval_count - totals->complete_count : 0,
        .model = totals->model,
    };
}

bool stat_totals_add_rows(const struct stat_totals *totals, struct profile *profile,
                          row_id recording, struct error *error)
{
    const struct string_pool *names = &totals->names;

    for (size_t i = 0; i < totals->columns.count; i++) {
        const struct counter_column *column = row_set_at(&totals->columns, i);
        const struct counter_sums *sums = totals->complete_count ? &column->complete : &column->all;
        struct count_row row = {
            .recording = recording,
            .group = column->group,
            .millionths = sums->millionths,
            .enabled_ns = sums->enabled_ns,
            .running_ns = sums->running_ns,
            .counted = sums->counted,
            .not_counted = sums->not_counted,
        };

        if (!profile_add_text(profile, string_pool_text(names, column->event), &row.event, error) ||
            !profile_add_text(profile, string_pool_text(names, column->box), &row.place, error) ||
            !profile_add_text(profile, string_pool_text(names, column->unit), &row.unit, error) ||
            !profile_add_row(profile, TABLE_COUNTS, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}
