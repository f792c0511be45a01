#include "reporter/fix/regroup.h"

#include "common/util/text.h"

#define NO_GROUP SIZE_MAX

struct field_place {
    size_t group; /* goes by its busiest field; NO_GROUP unless it is written */
    bool is_placed;
    /* Of a group, for the field at hand */
    bool is_ruled_out;
    uint64_t together;
};

struct regrouping {
    struct layout *layout;
    const struct shape *shape;
    rule_list *rules;
    struct field_place *places; /* by field */
    size_t first;               /* the fields that can move */
    size_t end;
    size_t slot_count;
};

/* Base classes stay at the start, as does a struct that a pointer may be cast to. */
static bool find_movable(struct regrouping *work)
{
    const struct shape *shape = work->shape;

    work->end = shape->field_count - (shape->flags & TYPE_IS_FLEXIBLE ? 1 : 0);
    work->first = shape->language->casts_to_first_member &&
                  text_starts_with(shape->fields[0].type_name, "struct ");
    while (work->first < work->end && !shape->fields[work->first].name) {
        work->first++;
    }
    for (size_t i = 0; i <= shape->field_count; i++) {
        bool moves = i >= work->first && i < work->end;

        if (layout_hole_before(shape, i) ||
            (moves && (!shape->fields[i].name || shape->fields[i].is_bit_field ||
                       layout_is_attached(shape, i)))) {
            return false;
        }
    }
    return true;
}

/* The group of the pair's other field, if one of them is `field`; else NULL. */
static struct field_place *other_group(const struct regrouping *work, const struct shape_pair *pair,
                                       size_t field)
{
    if (pair->is_across || (pair->first != field && pair->second != field)) {
        return NULL;
    }
    size_t group = work->places[pair->first == field ? pair->second : pair->first].group;
    return group == NO_GROUP ? NULL : &work->places[group];
}

static size_t choose_group(const struct regrouping *work, size_t field)
{
    const struct shape *shape = work->shape;
    size_t best = field;
    uint64_t best_score = 0;

    for (size_t i = 0; i < work->rules->count; i++) {
        struct field_place *group = other_group(work, &work->rules->items[i], field);

        if (group) {
            group->is_ruled_out = true;
        }
    }
    for (size_t i = 0; i < shape->pairs.count; i++) {
        const struct shape_pair *pair = row_set_at(&shape->pairs, i);
        struct field_place *group = other_group(work, pair, field);

        if (group) {
            group->together = add_saturating(group->together, pair->together);
        }
    }
    for (size_t i = 0; i < shape->field_count; i++) {
        struct field_place *group = &work->places[i];

        if (group->group == i && !group->is_ruled_out && group->together > best_score) {
            best = i;
            best_score = group->together;
        }
        group->is_ruled_out = false;
        group->together = 0;
    }
    return best;
}

/* The most written field with no group yet; else NO_GROUP. */
static size_t next_written(const struct regrouping *work)
{
    uint64_t most = rules_least_samples(work->shape) - 1;
    size_t index = NO_GROUP;

    for (size_t i = 0; i < work->shape->field_count; i++) {
        if (work->places[i].group == NO_GROUP && work->shape->fields[i].writes > most) {
            most = work->shape->fields[i].writes;
            index = i;
        }
    }
    return index;
}

/* In the order of declaration. */
static void place_group(struct regrouping *work, size_t group)
{
    for (size_t i = work->first; i < work->end; i++) {
        if (work->places[i].group == group && !work->places[i].is_placed) {
            work->layout->is_reordered |= work->slot_count != i;
            work->layout->slots[work->slot_count++].field = i;
            work->places[i].is_placed = true;
        }
    }
}

static bool place_groups(struct regrouping *work)
{
    const struct layout_slot *slots = work->layout->slots;

    work->slot_count = work->first;
    place_group(work, NO_GROUP);

    size_t written = work->slot_count;
    for (size_t i = work->first; i < work->end; i++) {
        place_group(work, work->places[i].group);
    }
    return written == work->first || written == work->end ||
           ARRAY_PUSH(work->rules, (struct shape_pair){.first = slots[written - 1].field,
                                                       .second = slots[written].field});
}

bool regroup_fields(struct layout *layout, rule_list *rules)
{
    const struct shape *shape = layout->shape;
    AUTO_FREE struct field_place *places = array_new(shape->field_count, sizeof(*places));
    struct regrouping work = {.layout = layout, .shape = shape, .rules = rules, .places = places};

    if (!places) {
        return false;
    }
    if (shape->field_count == 0 || !find_movable(&work)) {
        return true;
    }
    for (size_t i = 0; i < shape->field_count; i++) {
        places[i].group = NO_GROUP;
    }
    for (size_t field; (field = next_written(&work)) != NO_GROUP;) {
        places[field].group = choose_group(&work, field);
    }
    return place_groups(&work);
}
