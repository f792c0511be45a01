#include "reporter/fix/planner.h"

#include "reporter/fix/regroup.h"

enum {
    SMALL_FIELD_BYTES = 16
};

struct planner {
    struct layout *layout;
    rule_list rules;
    size_t *slot_of; /* by field */
};

static void planner_release(struct planner *planner)
{
    free(planner->rules.items);
    free(planner->slot_of);
}

static bool may_have_gap(const struct layout *layout, size_t slot)
{
    const struct shape *shape = layout->shape;
    size_t field = layout->slots[slot].field;

    if (slot == shape->field_count) {
        return !(shape->flags & TYPE_IS_FLEXIBLE);
    }
    if (slot == 0) {
        return shape->fields[field].name && !shape->language->casts_to_first_member;
    }
    return !layout_is_attached(shape, field) &&
           (shape->fields[field].name || shape->fields[layout->slots[slot - 1].field].name);
}

/* What a gap before the slot would part, less what it should not. */
static double gain_of_gap(const struct planner *planner, size_t slot)
{
    const struct row_set *pairs = &planner->layout->shape->pairs;
    double gain = 0;

    for (size_t i = 0; i < pairs->count; i++) {
        const struct shape_pair *pair = row_set_at(pairs, i);

        if (!pair->is_across &&
            (planner->slot_of[pair->first] < slot) != (planner->slot_of[pair->second] < slot) &&
            layout_shortfall(planner->layout, pair)) {
            gain += (double)pair->apart - (double)pair->together;
        }
    }
    return gain;
}

/*
 * The slot whose gap should grow to keep a rule; SIZE_MAX if none can. Fields with no samples may
 * still be read, so they are left on the side that is written less.
 */
static size_t choose_gap(const struct planner *planner, const struct shape_pair *rule)
{
    const struct layout *layout = planner->layout;
    size_t first = layout->shape->field_count;
    size_t last = first;
    size_t best = SIZE_MAX;
    double best_gain = 0;
    bool prefers_last = true;

    if (!rule->is_across) {
        first = min_u64(planner->slot_of[rule->first], planner->slot_of[rule->second]) + 1;
        last = max_u64(planner->slot_of[rule->first], planner->slot_of[rule->second]);
        prefers_last = layout->shape->fields[layout->slots[last].field].writes * 2 >=
                       layout->shape->fields[layout->slots[first - 1].field].writes;
    } else if (rule->first == SHAPE_OUTSIDE) {
        first = 0;
        last = planner->slot_of[rule->second];
    }
    for (size_t slot = first; slot <= last; slot++) {
        if (!may_have_gap(layout, slot) || layout->slots[slot].starts_line ||
            layout->slots[slot].padding > layout->line_bytes) {
            continue;
        }
        if (layout->slots[slot].padding) {
            return slot;
        }
        double gain = gain_of_gap(planner, slot);
        if (best == SIZE_MAX || gain > best_gain || (gain >= best_gain && prefers_last)) {
            best = slot;
            best_gain = gain;
        }
    }
    return best;
}

/* By the least step, so that no gap gets wider than it must. */
static void widen_gap(struct layout *layout, size_t slot)
{
    const struct shape *shape = layout->shape;
    struct layout_slot *gap = &layout->slots[slot];
    bool has_name = slot < shape->field_count && shape->fields[gap->field].name &&
                    !shape->fields[gap->field].is_bit_field;

    if (shape->language->spacing == LANGUAGE_ALIGNS ||
        (shape->alignment >= layout->line_bytes && shape->language->align_keyword && has_name)) {
        gap->starts_line = true;
    } else {
        gap->padding += shape->language->spacing == LANGUAGE_PADS_WORDS ? LAYOUT_WORD_BYTES
                                                                        : layout->line_bytes;
    }
    layout_place_fields(layout);
}

/* Of two rules, the one whose fields are declared earlier and then closer is kept first. */
static bool goes_before(const struct planner *planner, const struct shape_pair *a,
                        const struct shape_pair *b)
{
    if (a->is_across || b->is_across) {
        return a->is_across != b->is_across
                   ? b->is_across
                   : a->first == SHAPE_OUTSIDE && b->first != SHAPE_OUTSIDE;
    }
    const size_t *slot_of = planner->slot_of;
    size_t a_last = max_u64(slot_of[a->first], slot_of[a->second]);
    size_t b_last = max_u64(slot_of[b->first], slot_of[b->second]);

    return a_last != b_last ? a_last < b_last
                            : min_u64(slot_of[a->first], slot_of[a->second]) >
                                  min_u64(slot_of[b->first], slot_of[b->second]);
}

static struct shape_pair *next_broken_rule(const struct planner *planner)
{
    struct shape_pair *next = NULL;

    for (size_t i = 0; i < planner->rules.count; i++) {
        struct shape_pair *rule = &planner->rules.items[i];

        if (layout_shortfall(planner->layout, rule) &&
            (!next || goes_before(planner, rule, next))) {
            next = rule;
        }
    }
    return next;
}

/* For the same reason, a new gap parts the small fields on either side of it too. */
static bool add_rule_of_gap(struct planner *planner, size_t slot)
{
    const struct layout *layout = planner->layout;

    if (slot == 0 || slot == layout->shape->field_count || layout->slots[slot].padding) {
        return true;
    }
    struct shape_pair rule = {.first = layout->slots[slot - 1].field,
                              .second = layout->slots[slot].field};
    uint64_t bytes =
        max_u64(layout->shape->fields[rule.first].bytes, layout->shape->fields[rule.second].bytes);

    return bytes > SMALL_FIELD_BYTES || ARRAY_PUSH(&planner->rules, rule);
}

/* It ends: each round drops a rule, or widens a gap that is not yet wider than a line. */
static bool open_gaps(struct planner *planner)
{
    struct layout *layout = planner->layout;

    planner->slot_of = array_new(layout->shape->field_count, sizeof(*planner->slot_of));
    if (!planner->slot_of) {
        return false;
    }
    for (size_t i = 0; i < layout->shape->field_count; i++) {
        planner->slot_of[layout->slots[i].field] = i;
    }
    if (layout->shape->language->spacing == LANGUAGE_ALIGNS && planner->rules.count) {
        layout->alignment = max_u64(layout->alignment, layout->line_bytes);
    }
    layout_place_fields(layout);
    for (struct shape_pair *rule; (rule = next_broken_rule(planner));) {
        size_t slot = choose_gap(planner, rule);

        if (slot == SIZE_MAX) {
            *rule = planner->rules.items[--planner->rules.count];
        } else if (add_rule_of_gap(planner, slot)) {
            widen_gap(layout, slot);
        } else {
            return false;
        }
    }
    return true;
}

bool planner_pad(const struct layout *now, struct layout *planned)
{
    CLEANUP(planner_release) struct planner planner = {.layout = planned};

    return rules_find(now, &planner.rules) && open_gaps(&planner);
}

bool planner_reorder(const struct layout *now, struct layout *planned)
{
    CLEANUP(planner_release) struct planner planner = {.layout = planned};

    return rules_find(now, &planner.rules) && regroup_fields(planned, &planner.rules) &&
           open_gaps(&planner);
}

struct planner_replay planner_replay(const struct layout *now, const struct layout *planned)
{
    const struct row_set *pairs = &now->shape->pairs;
    uint64_t least = rules_least_samples(now->shape);
    struct planner_replay replay = {0};
    double cost_now = 0;
    double samples_now = 0;
    double samples_added = 0;

    for (size_t i = 0; i < pairs->count; i++) {
        const struct shape_pair *pair = row_set_at(pairs, i);
        bool meets_now = pair->cost > 0 || layout_shortfall(now, pair);

        cost_now += pair->cost;
        samples_now += meets_now ? (double)pair->apart : 0;
        if (layout_shortfall(planned, pair)) {
            replay.cost += pair->cost;
            samples_added += meets_now ? 0 : (double)pair->apart;
            replay.is_worse |= !meets_now && pair->apart >= least;
        }
    }
    /* Fields that newly meet are charged what those that meet now cost for each sample. */
    replay.cost += samples_added * cost_now / (samples_now + (double)least);
    return replay;
}
