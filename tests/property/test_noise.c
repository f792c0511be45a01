/* The test behind a diff, on simulated sampling: it must rarely cry wolf, and must see real change.
 */
#include <math.h>

#include "reporter/diff/noise.h"
#include "support/random.h"
#include "support/testing.h"

enum {
    TRIALS = 2000
};

/* Exponential latencies have a mean square of twice their squared mean. */
#define DISPERSION 2.0
#define MARGIN 1.25

static double random_exponential(uint64_t *state)
{
    return -log(((double)(random_next(state) >> 11) + 1) / 0x1p53);
}

/* Events happen `rate` times a second, and one in `period` of them is sampled. */
static struct sampler_reading record(uint64_t *state, double rate, double seconds, double period)
{
    struct sampler_reading reading = {.seconds = seconds, .mean_period = period};
    double now = random_exponential(state) * period / rate;

    while (now < seconds) {
        reading.samples++;
        reading.cost += period * random_exponential(state);
        now += random_exponential(state) * period / rate;
    }
    return reading;
}

/* The sides differ in length and period, and two samplers differ in unit and in weight. */
static size_t count_alarms(double old_rate, double new_rate, double margin)
{
    uint64_t state = 7;
    size_t alarms = 0;

    for (size_t trial = 0; trial < TRIALS; trial++) {
        struct readings readings = {.dispersion = DISPERSION};

        readings.of[SIDE_OLD][SAMPLER_PEBS] = record(&state, old_rate, 1, 1);
        readings.of[SIDE_NEW][SAMPLER_PEBS] = record(&state, new_rate, 6, 3);
        readings.of[SIDE_OLD][SAMPLER_IBS] = record(&state, 1000 * old_rate, 3, 3000);
        readings.of[SIDE_NEW][SAMPLER_IBS] = record(&state, 1000 * new_rate, 1, 3000);
        alarms += noise_compare(&readings, margin).surprise >= noise_threshold(1);
    }
    return alarms;
}

static void equal_rates_rarely_differ(void **unused)
{
    static const double rates[] = {1, 5, 20, 100};

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(rates); i++) {
        assert_in_range(count_alarms(rates[i], rates[i], 1), 0, TRIALS / 500);
    }
}

static void a_change_within_the_margin_is_none(void **unused)
{
    (void)unused;
    assert_in_range(count_alarms(100, 100 * MARGIN, MARGIN), 0, TRIALS / 500);
    assert_in_range(count_alarms(100 * MARGIN, 100, MARGIN), 0, TRIALS / 500);
}

static void real_changes_are_seen(void **unused)
{
    (void)unused;
    assert_in_range(count_alarms(100, 300, MARGIN), TRIALS * 98 / 100, TRIALS);
    assert_in_range(count_alarms(300, 100, MARGIN), TRIALS * 98 / 100, TRIALS);
    assert_in_range(count_alarms(30, 1e-9, 1), TRIALS * 98 / 100, TRIALS);
}

static void samplers_that_one_side_lacks_do_not_compare(void **unused)
{
    struct readings readings = {.dispersion = 1};

    (void)unused;
    readings.of[SIDE_OLD][SAMPLER_PEBS] =
        (struct sampler_reading){.samples = 900, .cost = 900, .seconds = 1};
    readings.of[SIDE_NEW][SAMPLER_SPE] = (struct sampler_reading){.seconds = 1};
    assert_true(isnan(noise_compare(&readings, 1).ratio));
    assert_true(noise_compare(&readings, 1).surprise == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_rates_rarely_differ),
        cmocka_unit_test(a_change_within_the_margin_is_none),
        cmocka_unit_test(real_changes_are_seen),
        cmocka_unit_test(samplers_that_one_side_lacks_do_not_compare),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
