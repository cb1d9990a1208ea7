/* The comparison's interval, on runs drawn from known distributions. */
#include "analyzer/explain/compare/comparison.h"
#include "tests/unit/unit.h"

#include <math.h>

enum {
    TRIALS = 2000
};

static const double host_ns = 1e5, kernel_ns = 1e5;

struct experiment {
    int runs;
    bool interleaved;
    double noise, drift;               /* of the host: from run to run, and as a random walk */
    double slower_host, slower_kernel; /* the subject, as shares of the whole step */
};

struct results {
    int standings[KP_STANDINGS], causes[KP_CAUSES], covered;
};

static double normal(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)(next_random(seed) >> 11) / 0x1p53;
    return sum;
}

static void add_run(struct kp_side *side, double host, double kernel, int64_t began, int runs)
{
    KP_PUSH_IN(&side->pool, side->runs, (struct kp_run){host + kernel, 0, host, began});
    side->step_ns += (host + kernel) / runs;
    side->accounts[KP_ACCOUNT_PROGRAM] += host / runs;
    side->accounts[KP_ACCOUNT_KERNEL] += kernel / runs;
}

static struct results repeat(struct experiment experiment)
{
    struct results results = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        KP_SCRATCH(scratch);
        struct kp_side sides[2] = {0};
        double mood = 0, step = host_ns + kernel_ns;
        for (int run = 0; run < 2 * experiment.runs; run++) {
            int side = experiment.interleaved ? run % 2 : run / experiment.runs;
            mood += experiment.drift * normal(&seed);
            double speed = exp(mood + experiment.noise * normal(&seed));
            add_run(&sides[side], (host_ns + side * experiment.slower_host * step) * speed,
                    (kernel_ns + side * experiment.slower_kernel * step) *
                        exp(0.005 * normal(&seed)),
                    run, experiment.runs);
        }
        struct kp_comparison comparison;
        kp_compare(&comparison, &sides[0], &sides[1], &scratch);
        double truth = 1 + experiment.slower_host + experiment.slower_kernel;
        results.covered += comparison.interval.low <= truth && truth <= comparison.interval.high;
        results.standings[comparison.standing]++;
        results.causes[comparison.difference.cause]++;

        int64_t sum = 0;
        for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
            sum += comparison.difference.gap.ns[account];
        assert_int_equal(sum, llround(sides[1].step_ns) - llround(sides[0].step_ns));
        kp_side_deinit(&sides[0]);
        kp_side_deinit(&sides[1]);
    }
    return results;
}

static void assert_share(int count, double low, double high)
{
    assert_in_range(count, (int)(low * TRIALS), (int)(high * TRIALS));
}

TEST(the_interval_covers_the_truth_19_times_in_20)
{
    const int runs[] = {1, 2, 5, 10, 30};
    for (size_t i = 0; i < KP_COUNT(runs); i++) {
        struct results results = repeat((struct experiment){runs[i], true, 0.1});
        assert_share(results.covered, 0.93, 0.985);
        assert_share(results.standings[KP_SLOWER] + results.standings[KP_FASTER], 0, 0.05);
    }
}

TEST(drift_drops_out_of_interleaved_runs)
{
    assert_share(repeat((struct experiment){10, true, 0.02, 0.05}).covered, 0.93, 0.98);
    assert_share(repeat((struct experiment){10, true, 0.02, 0.05, 0.1}).causes[KP_CAUSE_HOST], 0.99,
                 1);
}

TEST(drift_widens_the_interval_of_runs_in_blocks)
{
    struct results results = repeat((struct experiment){10, false, 0.03, 0.03});
    assert_share(results.standings[KP_SLOWER] + results.standings[KP_FASTER], 0, 0.1);
}

TEST(a_tenth_is_found_with_its_cause)
{
    assert_share(repeat((struct experiment){10, true, 0.07, 0, 0.1}).causes[KP_CAUSE_HOST], 0.98,
                 1);
    assert_share(repeat((struct experiment){10, true, 0.07, 0, 0, 0.1}).causes[KP_CAUSE_KERNEL],
                 0.98, 1);
}

TEST(quiet_runs_are_the_same_and_one_run_is_unclear)
{
    assert_share(repeat((struct experiment){10, true, 0.02}).standings[KP_SAME], 0.99, 1);
    assert_share(repeat((struct experiment){1, true, 0.02}).standings[KP_UNCLEAR], 1, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_covers_the_truth_19_times_in_20),
        cmocka_unit_test(drift_drops_out_of_interleaved_runs),
        cmocka_unit_test(drift_widens_the_interval_of_runs_in_blocks),
        cmocka_unit_test(a_tenth_is_found_with_its_cause),
        cmocka_unit_test(quiet_runs_are_the_same_and_one_run_is_unclear),
    };
    return cmocka_run_group_tests_name("interval", tests, NULL, NULL);
}
