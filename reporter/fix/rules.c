#include "reporter/fix/rules.h"

enum {
    /* A pair matters with one part in this many of the worst pair's cost, or of its samples. */
    NOTABLE_PARTS = 32,
    STRAY_PARTS = 512, /* of the type's writes */
    STRAY_SAMPLES = 3,
    /* A load that follows another to its line hits the cache, and so is seldom sampled. */
    HIDDEN_READ_PARTS = 8,
    /* Rules between neighbouring objects are made for this many fields, at most. */
    NEIGHBOUR_FIELD_LIMIT = 64,
};

uint64_t rules_least_samples(const struct shape *shape)
{
    uint64_t writes = 0;

    for (size_t i = 0; i < shape->field_count; i++) {
        writes += shape->fields[i].writes;
    }
    return max_u64(writes / STRAY_PARTS, STRAY_SAMPLES);
}

static bool is_read_beside_writes(const struct shape *shape, const struct shape_pair *pair,
                                  uint64_t least)
{
    if (pair->is_across || pair->apart < max_u64(least / HIDDEN_READ_PARTS, STRAY_SAMPLES)) {
        return false;
    }
    uint64_t first = shape->fields[pair->first].writes;
    uint64_t second = shape->fields[pair->second].writes;

    return min_u64(first, second) < least && max_u64(first, second) >= least * NOTABLE_PARTS;
}

static bool add_seen(const struct layout *now, bool is_across, rule_list *rules)
{
    const struct row_set *pairs = &now->shape->pairs;
    uint64_t least = rules_least_samples(now->shape);
    struct shape_pair worst = {0};

    for (size_t i = 0; i < pairs->count; i++) {
        const struct shape_pair *pair = row_set_at(pairs, i);

        worst.cost = pair->cost > worst.cost ? pair->cost : worst.cost;
        worst.apart = max_u64(worst.apart, pair->apart);
    }
    for (size_t i = 0; i < pairs->count; i++) {
        const struct shape_pair *pair = row_set_at(pairs, i);
        bool is_costly = pair->cost > 0 && pair->cost * NOTABLE_PARTS >= worst.cost;
        bool could_be_costly =
            pair->apart * NOTABLE_PARTS >= worst.apart && pair->apart > pair->together;
        bool stays_apart = !layout_shortfall(now, pair);

        if (pair->is_across == is_across &&
            (is_costly || is_read_beside_writes(now->shape, pair, least) ||
             (pair->apart >= least && (could_be_costly || stays_apart))) &&
            !ARRAY_PUSH(rules, *pair)) {
            return false;
        }
    }
    return true;
}

/* A new size moves every object but the first, so neighbours that were apart may not stay so. */
static bool add_neighbours(const struct shape *shape, rule_list *rules)
{
    uint64_t least = rules_least_samples(shape);
    size_t used[NEIGHBOUR_FIELD_LIMIT];
    size_t count = 0;

    for (size_t i = 0; i < shape->field_count; i++) {
        if (shape->fields[i].reads + shape->fields[i].writes >= least) {
            used[min_u64(count++, NEIGHBOUR_FIELD_LIMIT - 1)] = i;
        }
    }
    count = min_u64(count, NEIGHBOUR_FIELD_LIMIT);
    for (size_t i = 0; i < count * count; i++) {
        struct shape_pair rule = {
            .is_across = true, .first = used[i / count], .second = used[i % count]};

        if (max_u64(shape->fields[rule.first].writes, shape->fields[rule.second].writes) >= least &&
            !ARRAY_PUSH(rules, rule)) {
            return false;
        }
    }
    return true;
}

/* The check of a pointer needs no data, and so is seldom sampled, but it takes the line. */
static bool add_pointer_check(const struct shape *shape, rule_list *rules)
{
    uint64_t least = rules_least_samples(shape);

    for (size_t i = 0; i < shape->field_count; i++) {
        struct shape_pair rule = {.is_across = true, .first = SHAPE_OUTSIDE, .second = i};

        if (shape->fields[i].writes >= least && !ARRAY_PUSH(rules, rule)) {
            return false;
        }
    }
    return true;
}

bool rules_find(const struct layout *now, rule_list *rules)
{
    const struct shape *shape = now->shape;

    if (!add_seen(now, false, rules)) {
        return false;
    }
    bool has_several_users = rules->count > 0;
    return (!has_several_users || !shape->language->reads_first_byte ||
            add_pointer_check(shape, rules)) &&
           add_seen(now, true, rules) && (!shape->side_by_side || add_neighbours(shape, rules));
}
