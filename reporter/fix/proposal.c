#include "reporter/fix/proposal.h"

#include "reporter/fix/planner.h"
#include "reporter/hunt/byte_map.h"

/* Less of a finding than this is not worth an edit. */
#define LEAST_SHARE 0.05

enum {
    /* A variable is aligned if it has one part in this many of its line's cost. */
    VARIABLE_PARTS = 32,
    /* Lines are taken costliest first, so the types past this many are of no account. */
    SHAPE_LIMIT = 256,
};

struct proposer {
    const struct profile *profile;
    struct proposals *proposals;
    uint64_t line_bytes;
    bool failed;
};

/* NULL for no type. */
static struct shape *shape_of(struct proposer *proposer, row_id type)
{
    struct proposals *proposals = proposer->proposals;
    const struct type_row *row = profile_row(proposer->profile, TABLE_TYPES, type);

    for (size_t i = 0; type && i < proposals->shapes.count; i++) {
        if (proposals->shapes.items[i]->hash == row->hash) {
            return proposals->shapes.items[i];
        }
    }
    if (!type || proposals->shapes.count == SHAPE_LIMIT) {
        return NULL;
    }
    struct shape *shape = arena_alloc(&proposals->arena, 1, sizeof(*shape));
    if (!shape || !ARRAY_PUSH(&proposals->shapes, shape) ||
        !shape_read(proposer->profile, type, &proposals->arena, shape)) {
        proposer->failed = true;
        return NULL;
    }
    return shape;
}

/* Adds to the one of that kind and place. NULL when memory runs out. */
static struct proposal *charge(struct proposer *proposer, struct proposal wanted)
{
    struct proposals *proposals = proposer->proposals;

    for (size_t i = 0; i < proposals->list.count; i++) {
        struct proposal *proposal = &proposals->list.items[i];

        if (proposal->kind == wanted.kind && proposal->shape == wanted.shape &&
            proposal->field == wanted.field) {
            proposal->share += wanted.share;
            return proposal;
        }
    }
    wanted.line_bytes = proposer->line_bytes;
    if (!ARRAY_PUSH(&proposals->list, wanted)) {
        proposer->failed = true;
        return NULL;
    }
    return &proposals->list.items[proposals->list.count - 1];
}

/* Between two types, the earlier one gets the padding, at its end. */
static void add_to_layout(struct proposer *proposer, const struct conflict_row *row, double share)
{
    struct shape *first = shape_of(proposer, row->first_type);
    struct shape *second = shape_of(proposer, row->second_type);
    struct shape *shape = first && !(second && first->flags & TYPE_IS_FLEXIBLE) ? first : second;

    if (!shape || shape->flags & (TYPE_IS_VARIABLE | TYPE_IS_MADE_UP)) {
        return;
    }
    size_t a = shape == first ? shape_field_at(shape, row->first_field) : SHAPE_OUTSIDE;
    size_t b = shape == second ? shape_field_at(shape, row->second_field) : SHAPE_OUTSIDE;
    bool is_across = row->kind == CONFLICT_OBJECTS;
    if (is_across ? a == SHAPE_OUTSIDE && b == SHAPE_OUTSIDE
                  : a == SHAPE_OUTSIDE || b == SHAPE_OUTSIDE || a == b) {
        return;
    }
    struct shape_pair *pair = shape_pair_of(shape, is_across, a, b);
    if (pair && charge(proposer, (struct proposal){
                                     .kind = PROPOSAL_LAYOUT, .share = share, .shape = shape})) {
        pair->cost += share;
    }
    proposer->failed |= !pair;
}

static void add_variables(struct proposer *proposer, const struct conflict_row *row, double share)
{
    struct shape *both[] = {shape_of(proposer, row->first_type),
                            shape_of(proposer, row->second_type)};
    struct proposal *proposal =
        both[0] && both[0]->field_count && both[1] && both[1]->field_count
            ? charge(proposer, (struct proposal){.kind = PROPOSAL_VARIABLES, .share = share})
            : NULL;

    for (size_t side = 0; proposal && side < LENGTH_OF(both); side++) {
        bool is_listed = false;

        for (size_t i = 0; i < proposal->variables.count; i++) {
            is_listed |= proposal->variables.items[i] == both[side];
        }
        proposer->failed |= !is_listed && !ARRAY_PUSH(&proposal->variables, both[side]);
    }
}

static void add_field(struct proposer *proposer, const struct conflict_row *row, double share)
{
    struct shape *shape = shape_of(proposer, row->first_type);

    (void)charge(
        proposer,
        (struct proposal){
            .kind = row->kind == CONFLICT_ELEMENTS ? PROPOSAL_ELEMENTS : PROPOSAL_IN_LIBRARY,
            .share = share,
            .shape = shape,
            .field = shape ? shape_field_at(shape, row->first_field) : SHAPE_OUTSIDE,
        });
}

static void add_line(struct proposer *proposer, const struct conflict_row *rows, size_t count,
                     double line_share)
{
    double total = 0;

    for (size_t i = 0; i < count; i++) {
        total += (double)rows[i].cost;
    }
    for (size_t i = 0; i < count && total > 0 && !proposer->failed; i++) {
        const struct conflict_row *row = &rows[i];
        double share = line_share * (double)row->cost / total;

        if (row->kind == CONFLICT_TRUE) {
            proposer->proposals->true_share += share;
        } else if (row->kind == CONFLICT_PAIRED_LINE) {
            proposer->proposals->paired_line_share += share;
        } else if (row->kind == CONFLICT_FIELDS || row->kind == CONFLICT_OBJECTS) {
            add_to_layout(proposer, row, share);
        } else if (row->kind == CONFLICT_ELEMENTS || row->kind == CONFLICT_IN_LIBRARY) {
            add_field(proposer, row, share);
        } else if (row->kind == CONFLICT_VARIABLES && (double)row->cost * VARIABLE_PARTS >= total) {
            add_variables(proposer, row, share);
        }
    }
}

static bool plan(const struct proposal *proposal, bool reorders, struct arena *arena,
                 struct proposal_layout *planned)
{
    if (!layout_of_shape(proposal->shape, proposal->line_bytes, arena, &planned->layout)) {
        return false;
    }
    if (proposal->shape->flags & TYPE_IS_PACKED) {
        return true;
    }
    if (!(reorders ? planner_reorder : planner_pad)(&proposal->now, &planned->layout)) {
        return false;
    }
    struct planner_replay replay = planner_replay(&proposal->now, &planned->layout);
    double removed = proposal->share - replay.cost;
    bool changes = layout_has_gaps(&planned->layout) || planned->layout.is_reordered ||
                   planned->layout.alignment != proposal->now.alignment;

    planned->removed_share = changes && !replay.is_worse && removed >= LEAST_SHARE ? removed : 0;
    return true;
}

static bool plan_layout(struct proposal *proposal, bool may_reorder, struct arena *arena)
{
    struct proposal_layout moved = {0};

    if (!layout_of_shape(proposal->shape, proposal->line_bytes, arena, &proposal->now) ||
        !plan(proposal, false, arena, &proposal->padded) ||
        (may_reorder && !plan(proposal, true, arena, &moved))) {
        return false;
    }
    double gain = moved.removed_share - proposal->padded.removed_share;
    bool is_better = gain >= LEAST_SHARE ||
                     (gain > -LEAST_SHARE && moved.layout.bytes < proposal->padded.layout.bytes);

    proposal->chosen = moved.removed_share > 0 && is_better ? moved : proposal->padded;
    return true;
}

static int compare_proposals(const void *left, const void *right)
{
    const struct proposal *a = left;
    const struct proposal *b = right;
    int order = (a->share < b->share) - (a->share > b->share);

    order = order ? order : compare_u64(a->kind, b->kind);
    order =
        order ? order : compare_u64(a->shape ? a->shape->hash : 0, b->shape ? b->shape->hash : 0);
    return order ? order : compare_u64(a->field, b->field);
}

bool proposals_make(const struct findings *findings, const struct finding *finding,
                    bool may_reorder, struct proposals *proposals)
{
    enum verdict verdict = finding->conclusion.verdict;
    bool is_false = verdict == VERDICT_FALSE_SHARING || verdict == VERDICT_MIXED;
    struct proposer proposer = {
        .profile = findings->profile,
        .proposals = proposals,
        .line_bytes = max_u64(byte_map_block_bytes(findings, finding), LAYOUT_WORD_BYTES),
    };

    for (size_t i = 0; i < finding->line_count && finding->share > 0; i++) {
        size_t count;
        const struct conflict_row *rows =
            findings_rows_of(findings, TABLE_CONFLICTS, finding->lines[i].line, &count);

        add_line(&proposer, rows, count, finding->lines[i].share / finding->share);
    }
    ARRAY_SORT(&proposals->list, compare_proposals);
    while (proposals->list.count > 0 &&
           (!is_false || proposals->list.items[proposals->list.count - 1].share < LEAST_SHARE)) {
        free(proposals->list.items[--proposals->list.count].variables.items);
    }
    for (size_t i = 0; i < proposals->list.count && !proposer.failed; i++) {
        struct proposal *proposal = &proposals->list.items[i];

        proposer.failed = proposal->kind == PROPOSAL_LAYOUT &&
                          !plan_layout(proposal, may_reorder, &proposals->arena);
    }
    return !proposer.failed;
}

void proposals_release(struct proposals *proposals)
{
    for (size_t i = 0; i < proposals->list.count; i++) {
        free(proposals->list.items[i].variables.items);
    }
    for (size_t i = 0; i < proposals->shapes.count; i++) {
        shape_release(proposals->shapes.items[i]);
    }
    free(proposals->list.items);
    free(proposals->shapes.items);
    arena_release(&proposals->arena);
    *proposals = (struct proposals){0};
}

const struct language *proposal_language(const struct proposal *proposal)
{
    const struct shape *shape =
        proposal->variables.count ? proposal->variables.items[0] : proposal->shape;

    return shape ? shape->language : NULL;
}

double proposal_removed_share(const struct proposal *proposal)
{
    if (proposal->kind == PROPOSAL_LAYOUT) {
        return proposal->chosen.removed_share;
    }
    return proposal->kind == PROPOSAL_IN_LIBRARY ? 0 : proposal->share;
}
