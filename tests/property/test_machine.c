/* Random histories of mmap, fork and exec, added out of order, against a page-by-page model. */
#include "collector/machine/builder.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    ROUNDS = 30,
    STEPS = 200,
    STEPS_PER_TIME = 3, /* so that some changes are simultaneous */
    TIMES = STEPS / STEPS_PER_TIME + 1,
    PIDS = 4,
    PAGES = 40,
    PAGE_BYTES = 4096,
};

struct page {
    uint64_t inode; /* of its own mmap; 0 if unmapped */
    uint64_t file_offset;
    bool executable;
};

struct model {
    struct page pages[PIDS][PAGES];
};

struct step {
    struct moment moment;
    enum {
        STEP_MAP,
        STEP_FORK,
        STEP_EXEC
    } kind;
    struct recorded_map map;
    int32_t parent;
};

static struct step draw_step(uint64_t *random, uint64_t number)
{
    uint64_t first = random_below(random, PAGES);
    uint64_t longest = min_u64(PAGES - first, random_below(random, 8) ? 4 : PAGES);
    uint64_t kind = random_below(random, 30);
    struct step step = {.moment = {number / STEPS_PER_TIME, number}, .kind = STEP_MAP};

    step.map = (struct recorded_map){.start = first * PAGE_BYTES, .inode = number + 1};
    step.map.path = (struct recorded_text){"/file", 5};
    step.map.pid = 1 + (int32_t)random_below(random, PIDS);
    step.map.length = (1 + random_below(random, longest)) * PAGE_BYTES;
    step.map.file_offset = random_below(random, 100) * PAGE_BYTES;
    step.map.executable = random_below(random, 3) == 0;
    step.parent = 1 + step.map.pid % PIDS;
    if (kind < 3) {
        step.kind = kind == 0 ? STEP_EXEC : STEP_FORK;
    }
    return step;
}

static void apply_to_model(struct model *model, const struct step *step)
{
    struct page *pages = model->pages[step->map.pid - 1];

    if (step->kind == STEP_FORK) {
        memcpy(pages, model->pages[step->parent - 1], sizeof(model->pages[0]));
    } else if (step->kind == STEP_EXEC) {
        memset(pages, 0, sizeof(model->pages[0]));
    } else {
        for (uint64_t done = 0; done < step->map.length; done += PAGE_BYTES) {
            pages[(step->map.start + done) / PAGE_BYTES] =
                (struct page){step->map.inode, step->map.file_offset + done, step->map.executable};
        }
    }
}

static void add_to_builder(struct machine_builder *builder, const struct step *step)
{
    int32_t pid = step->map.pid;
    struct recorded_fork fork = {pid, pid, step->parent, step->parent, false};
    struct recorded_comm exec = {pid, pid, {"name", 4}, true};

    require(step->kind == STEP_FORK   ? machine_builder_add_fork(builder, step->moment, &fork)
            : step->kind == STEP_EXEC ? machine_builder_add_comm(builder, step->moment, &exec)
                                      : machine_builder_add_map(builder, step->moment, &step->map));
}

/* A caller may keep an answer for as long as it says that it holds. */
static void check_span(const struct machine *machine, int32_t pid, uint64_t address,
                       uint64_t time_ns)
{
    struct thread_state thread = machine_thread_at(machine, pid, pid, time_ns);
    const struct mapping *mapping = machine_mapping_at(machine, thread.space, address, time_ns);
    uint64_t from_ns = max_u64(thread.from_ns, mapping->from_ns);
    uint64_t until_ns = min_u64(min_u64(thread.until_ns, mapping->until_ns), TIMES);

    for (uint64_t other = from_ns; other < until_ns; other++) {
        assert_int_equal(machine_thread_at(machine, pid, pid, other).space, thread.space);
        assert_ptr_equal(machine_mapping_at(machine, thread.space, mapping->start, other), mapping);
        assert_ptr_equal(machine_mapping_at(machine, thread.space, mapping->end - 1, other),
                         mapping);
    }
}

static void check_space(const struct machine *machine, int32_t pid, uint64_t time_ns,
                        const struct page *pages)
{
    space_id space = machine_thread_at(machine, pid, pid, time_ns).space;
    const struct mapping *text = NULL;

    for (uint64_t i = 0; i < PAGES; i++) {
        uint64_t address = i * PAGE_BYTES;
        const struct mapping *mapping = machine_mapping_at(machine, space, address, time_ns);

        assert_int_equal(mapping ? mapping->object->inode : 0, pages[i].inode);
        if (mapping) {
            assert_int_equal(mapping_relative_address(mapping, address), pages[i].file_offset);
            check_span(machine, pid, address, time_ns);
        }
        text = pages[i].executable ? mapping : text;
        assert_ptr_equal(machine_text_below(machine, space, address, time_ns), text);
    }
}

static void check_history(uint64_t seed)
{
    struct machine_builder *builder = machine_builder_new();
    struct machine *machine;
    struct step steps[STEPS];
    struct model model = {0};

    require(builder);
    for (uint64_t i = 0; i < STEPS; i++) {
        steps[i] = draw_step(&seed, i);
    }
    for (size_t i = 0; i < STEPS; i++) {
        add_to_builder(builder, &steps[i * 77 % STEPS]);
    }
    require(machine_builder_finish(builder, false, &machine));
    machine_builder_free(builder);

    for (size_t i = 0; i < STEPS; i++) {
        uint64_t time_ns = steps[i].moment.time_ns;
        bool time_is_over = i + 1 == STEPS || steps[i + 1].moment.time_ns != time_ns;

        apply_to_model(&model, &steps[i]);
        for (int32_t pid = 1; time_is_over && pid <= PIDS; pid++) {
            check_space(machine, pid, time_ns, model.pages[pid - 1]);
        }
    }
    machine_free(machine);
}

static void every_address_at_every_time_is_as_in_the_model(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        check_history(seed);
    }
}

/* Copying the maps at each fork would take 400 million of them. */
static void forks_share_their_parents_maps(void **state)
{
    const int32_t count = 20000;
    struct machine_builder *builder = machine_builder_new();
    struct machine *machine;

    (void)state;
    require(builder);
    for (int32_t i = 0; i < count; i++) {
        struct recorded_map map = {.pid = 1, .length = PAGE_BYTES, .path = {"/file", 5}};
        struct recorded_fork fork = {2 + i, 2 + i, 1, 1, false};

        map.start = (uint64_t)i * PAGE_BYTES;
        require(machine_builder_add_map(builder, (struct moment){1, (uint64_t)i}, &map));
        require(machine_builder_add_fork(builder, (struct moment){2, (uint64_t)i}, &fork));
    }
    require(machine_builder_finish(builder, false, &machine));
    machine_builder_free(builder);

    space_id parent = machine_thread_at(machine, 1, 1, 3).space;
    space_id child = machine_thread_at(machine, count, count, 3).space;
    assert_int_not_equal(parent, child);
    assert_non_null(machine_mapping_at(machine, child, PAGE_BYTES, 3));
    assert_ptr_equal(machine_mapping_at(machine, child, PAGE_BYTES, 3),
                     machine_mapping_at(machine, parent, PAGE_BYTES, 3));
    machine_free(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_address_at_every_time_is_as_in_the_model),
        cmocka_unit_test(forks_share_their_parents_maps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
