/* The reporter knows what each of the collector's reasons for an unusable timer sample means. */
#include "collector/stalls/stall.h"
#include "reporter/coverage/unjudged.h"
#include "support/testing.h"

static void every_obstacle_is_classed(void **unused)
{
    (void)unused;
    for (enum stall_obstacle obstacle = STALL_USABLE + 1; obstacle < STALL_OBSTACLE_COUNT;
         obstacle++) {
        if (!unjudged_find_reason(stall_obstacle_text(obstacle))) {
            stop_test("'%s' is not in the table of reasons", stall_obstacle_text(obstacle));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_obstacle_is_classed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
