/* Over random structs and random actors, a planned layout is a valid one, and is never worse. */
#include "reporter/fix/planner.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    ROUNDS = 3000,
    MOST_FIELDS = 24,
    MOST_ACTORS = 4,
};

struct trial {
    uint64_t state;
    struct arena arena;
    struct shape_field fields[MOST_FIELDS];
    struct shape shape;
    struct layout now;
    uint64_t samples[MOST_ACTORS][MOST_FIELDS];
    uint64_t writes[MOST_ACTORS][MOST_FIELDS];
    uint64_t start; /* where the object lay in its line */
    double cost;
};

static void make_struct(struct trial *trial)
{
    struct shape *shape = &trial->shape;

    *shape = (struct shape){
        .language = language_of(random_below(&trial->state, LANGUAGE_COUNT)),
        .alignment = random_below(&trial->state, 8) ? 1 : 64,
        .fields = trial->fields,
        .field_count = 2 + random_below(&trial->state, MOST_FIELDS - 1),
        .pairs = ROW_SET_OF(struct shape_pair, together),
    };
    for (size_t i = 0; i < shape->field_count; i++) {
        uint64_t alignment = UINT64_C(1) << random_below(&trial->state, 5);
        uint64_t length = random_below(&trial->state, 5) ? 1 : 1 + random_below(&trial->state, 20);

        trial->fields[i] = (struct shape_field){
            .name = "field",
            .type_name = "type",
            .offset = layout_round_up(shape->bytes, alignment),
            .bytes = alignment * length,
            .alignment = alignment,
            .used_end = alignment * length,
        };
        shape->bytes = trial->fields[i].offset + trial->fields[i].bytes;
        shape->alignment = max_u64(shape->alignment, alignment);
    }
    shape->bytes = layout_round_up(shape->bytes, shape->alignment);
    shape->placed_alignment = random_below(&trial->state, 4) ? shape->alignment : 64;
    shape->side_by_side = shape->placed_alignment < 64 && !random_below(&trial->state, 4);
    trial->start = random_below(&trial->state, 128) * shape->placed_alignment;
}

static void make_use(struct trial *trial)
{
    for (size_t i = 0; i < trial->shape.field_count; i++) {
        uint64_t writer = random_below(&trial->state, 2 * (uint64_t)MOST_ACTORS);

        for (size_t actor = 0; actor < MOST_ACTORS; actor++) {
            bool reads = writer >= MOST_ACTORS && !random_below(&trial->state, 3);

            trial->writes[actor][i] = actor == writer ? 400 + random_below(&trial->state, 600) : 0;
            trial->samples[actor][i] = reads ? 400 : trial->writes[actor][i];
            trial->fields[i].writes += trial->writes[actor][i];
            trial->fields[i].reads += trial->samples[actor][i];
        }
    }
}

/* The test's own replay: by the bytes' lines, with the object at one address. */
static bool meet(const struct layout *layout, size_t a, size_t b, uint64_t start)
{
    const struct shape_field *fields = layout->shape->fields;
    uint64_t line = layout->line_bytes;
    uint64_t first_a = start + layout->offsets[a];
    uint64_t first_b = start + layout->offsets[b];

    return first_a / line <= (first_b + fields[b].bytes - 1) / line &&
           first_b / line <= (first_a + fields[a].bytes - 1) / line;
}

static uint64_t collisions(const struct trial *trial, size_t a, size_t b)
{
    uint64_t sum = 0;

    for (size_t actor = 0; actor < MOST_ACTORS; actor++) {
        sum += min_u64(trial->samples[actor][a], trial->fields[b].writes - trial->writes[actor][b]);
        sum += min_u64(trial->samples[actor][b], trial->fields[a].writes - trial->writes[actor][a]);
    }
    return sum;
}

static void make_pairs(struct trial *trial)
{
    for (size_t a = 0; a < trial->shape.field_count; a++) {
        for (size_t b = a + 1; b < trial->shape.field_count; b++) {
            struct shape_pair *pair = shape_pair_of(&trial->shape, false, a, b);

            assert_non_null(pair);
            for (size_t actor = 0; actor < MOST_ACTORS; actor++) {
                pair->together += min_u64(trial->samples[actor][a], trial->samples[actor][b]);
            }
            pair->apart = collisions(trial, a, b);
            pair->cost = meet(&trial->now, a, b, trial->start) ? (double)pair->apart : 0;
            trial->cost += pair->cost;
        }
    }
}

static void check_is_valid(const struct layout *layout)
{
    const struct shape *shape = layout->shape;
    bool is_placed[MOST_FIELDS] = {0};
    uint64_t end = 0;

    for (size_t i = 0; i < shape->field_count; i++) {
        size_t field = layout->slots[i].field;

        assert_true(field < shape->field_count && !is_placed[field]);
        is_placed[field] = true;
        assert_true(layout->offsets[field] >= end);
        assert_int_equal(layout->offsets[field] % shape->fields[field].alignment, 0);
        assert_true(layout->slots[i].padding <= layout->line_bytes + LAYOUT_WORD_BYTES);
        end = layout->offsets[field] + shape->fields[field].bytes;
    }
    assert_true(layout->bytes >= end);
    assert_int_equal(layout->bytes % layout->alignment, 0);
    assert_true(layout->alignment == shape->alignment ||
                shape->language->spacing == LANGUAGE_ALIGNS);
}

/*
 * What was costly is parted, and what was always apart stays so, at every address that it may get.
 */
static void check_is_no_worse(const struct trial *trial, const struct layout *layout)
{
    const struct row_set *pairs = &trial->shape.pairs;
    uint64_t step = max_u64(layout->alignment, trial->shape.placed_alignment);
    struct planner_replay replay = planner_replay(&trial->now, layout);

    assert_true(replay.cost <= 0 && !replay.is_worse);
    for (size_t i = 0; i < pairs->count; i++) {
        const struct shape_pair *pair = row_set_at(pairs, i);
        bool must_part = pair->cost > 0 || (pair->apart && !layout_shortfall(&trial->now, pair));

        for (uint64_t start = 0; must_part && start < layout->line_bytes; start += step) {
            assert_false(meet(layout, pair->first, pair->second, start));
        }
    }
}

static void plans_are_valid_and_no_worse(void **unused)
{
    size_t costly = 0;
    size_t smaller = 0;

    (void)unused;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        struct trial trial = {.state = seed};
        uint64_t line_bytes = seed % 4 ? 64 : 128;
        struct layout padded;
        struct layout moved;

        make_struct(&trial);
        make_use(&trial);
        assert_true(layout_of_shape(&trial.shape, line_bytes, &trial.arena, &trial.now));
        assert_true(layout_of_shape(&trial.shape, line_bytes, &trial.arena, &padded));
        assert_true(layout_of_shape(&trial.shape, line_bytes, &trial.arena, &moved));
        make_pairs(&trial);
        assert_true(planner_pad(&trial.now, &padded) && planner_reorder(&trial.now, &moved));
        assert_false(padded.is_reordered);
        check_is_valid(&padded);
        check_is_valid(&moved);
        check_is_no_worse(&trial, &padded);
        check_is_no_worse(&trial, &moved);
        assert_true(planner_replay(&trial.now, &trial.now).cost >= trial.cost);
        costly += trial.cost > 0;
        smaller += moved.bytes < padded.bytes;
        shape_release(&trial.shape);
        arena_release(&trial.arena);
    }
    assert_true(costly > ROUNDS / 2 && smaller > ROUNDS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_are_valid_and_no_worse)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
