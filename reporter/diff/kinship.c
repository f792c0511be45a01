#include "reporter/diff/kinship.h"

enum {
    FORMAT_WITH_NEW_IDS = 3
};

/* Sets of the findings of both sides, which are numbered from the old side's first. */
struct family_node {
    size_t parent;
    bool is_renamed; /* of a root, like the rest */
    size_t count[SIDE_COUNT];
    struct kin *kin;
    const struct finding **members[SIDE_COUNT];
};

struct families {
    const struct findings *const *sides;
    struct family_node *nodes;
};

static bool has_older_ids(const struct findings *findings)
{
    const struct recording_row *recordings = profile_rows(findings->profile, TABLE_RECORDINGS);

    for (size_t i = 0; i < profile_count(findings->profile, TABLE_RECORDINGS); i++) {
        if (recordings[i].older_format && recordings[i].older_format < FORMAT_WITH_NEW_IDS) {
            return true;
        }
    }
    return false;
}

static struct family_node *root_of(const struct families *families, enum side side,
                                   const struct finding *finding)
{
    struct family_node *nodes = families->nodes;
    size_t node = (size_t)(finding - families->sides[side]->items) +
                  (side == SIDE_NEW ? families->sides[SIDE_OLD]->count : 0);

    while (nodes[node].parent != node) {
        nodes[node].parent = nodes[nodes[node].parent].parent;
        node = nodes[node].parent;
    }
    return &nodes[node];
}

/* Joins a finding with the one that has this key on the other side, if there is one. */
static void join(const struct families *families, enum side side, const struct finding *finding,
                 uint64_t key)
{
    enum side other = side_other(side);
    const struct finding *relative = findings_find(families->sides[other], key);

    if (relative) {
        struct family_node *kept = root_of(families, side, finding);
        struct family_node *joined = root_of(families, other, relative);

        kept->is_renamed |= joined->is_renamed || key != finding->key;
        joined->parent = kept->parent;
    }
}

static void join_side(const struct families *families, enum side side, bool by_former_ids)
{
    for (size_t i = 0; i < families->sides[side]->count; i++) {
        const struct finding *finding = &families->sides[side]->items[i];

        join(families, side, finding, finding->key);
        for (size_t j = 0; j < finding->former_count; j++) {
            if (by_former_ids || finding->formers[j].has_namesakes) {
                join(families, side, finding, finding->formers[j].key);
            }
        }
    }
}

static bool start_kin(struct arena *memory, struct family_node *root)
{
    root->kin = arena_alloc(memory, 1, sizeof(*root->kin));
    for (enum side side = 0; root->kin && side < SIDE_COUNT; side++) {
        root->members[side] = arena_alloc(memory, root->count[side], sizeof(struct finding *));
        root->kin->of[side] = root->members[side];
    }
    return root->kin && root->members[SIDE_OLD] && root->members[SIDE_NEW];
}

static bool list_side(const struct families *families, enum side side, struct kinship *kinship)
{
    const struct findings *findings = families->sides[side];
    const struct kin **kins = arena_alloc(&kinship->memory, findings->count + 1, sizeof(void *));

    for (size_t i = 0; kins && i < findings->count; i++) {
        struct family_node *root = root_of(families, side, &findings->items[i]);

        if (!root->is_renamed) {
            continue;
        }
        if (!root->kin && !start_kin(&kinship->memory, root)) {
            return false;
        }
        root->members[side][root->kin->count[side]++] = &findings->items[i];
        kins[i] = root->kin;
    }
    kinship->by_position[side] = kins;
    return kins != NULL;
}

bool kinship_find(const struct findings *const sides[SIDE_COUNT], struct kinship *kinship,
                  struct error *error)
{
    const bool is_older[SIDE_COUNT] = {has_older_ids(sides[SIDE_OLD]),
                                       has_older_ids(sides[SIDE_NEW])};
    size_t total = sides[SIDE_OLD]->count + sides[SIDE_NEW]->count;

    *kinship = (struct kinship){.sides = {sides[SIDE_OLD], sides[SIDE_NEW]}};
    if (sides[SIDE_OLD] == sides[SIDE_NEW]) {
        return true;
    }
    AUTO_FREE struct family_node *nodes = array_new(total, sizeof(*nodes));
    const struct families families = {sides, nodes};
    if (!nodes) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < total; i++) {
        nodes[i].parent = i;
    }
    join_side(&families, SIDE_OLD, is_older[SIDE_NEW]);
    join_side(&families, SIDE_NEW, is_older[SIDE_OLD]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            root_of(&families, side, &sides[side]->items[i])->count[side]++;
        }
    }
    return (list_side(&families, SIDE_OLD, kinship) && list_side(&families, SIDE_NEW, kinship)) ||
           failure_memory(error);
}

void kinship_release(struct kinship *kinship)
{
    arena_release(&kinship->memory);
}

const struct kin *kinship_of(const struct kinship *kinship, enum side side,
                             const struct finding *finding)
{
    const struct kin **kins = kinship->by_position[side];

    return kins && finding ? kins[finding - kinship->sides[side]->items] : NULL;
}
