#include "preload/stacks/sampler/schedule.h"
#include "tests/unit/unit.h"

static const uint64_t millisecond = 1000000, second = 1000000000;

struct run {
    struct kp_sampling_schedule schedule;
    uint64_t samples, dense; /* the second counts those that came within two milliseconds */
};

static void go_on(struct run *run, uint64_t length, struct kp_round round, bool in_window)
{
    run->samples = run->dense = 0;
    for (uint64_t time = 0; time < length; time += round.elapsed) {
        round.elapsed = kp_schedule_next(&run->schedule, &round, in_window);
        run->samples++;
        run->dense += round.elapsed < 2 * millisecond;
    }
}

TEST(a_second_gets_enough_samples_and_a_day_not_too_many)
{
    struct run run = {0};
    go_on(&run, second, (struct kp_round){0}, false);
    assert_in_range(run.samples, 1500, 2500);
    go_on(&run, 12 * second * 3600, (struct kp_round){0}, false);
    assert_in_range(run.samples, 20000, 120000);
    go_on(&run, 12 * second * 3600, (struct kp_round){0}, false);
    assert_in_range(run.samples, 2000, 15000);
    assert_in_range(run.dense, 2000, 12000); /* in bursts */
}

TEST(a_late_window_is_sampled_densely)
{
    struct run run = {0};
    go_on(&run, 3600 * second, (struct kp_round){0}, false);
    go_on(&run, 100 * millisecond, (struct kp_round){0}, true);
    assert_in_range(run.samples, 150, 250);
}

TEST(a_program_is_still_young_after_an_idle_hour)
{
    struct run run = {0};
    go_on(&run, 3600 * second, (struct kp_round){.idle = true}, false);
    assert_in_range(run.samples, 3600, 5 * 3600);
    go_on(&run, second, (struct kp_round){0}, false);
    assert_in_range(run.samples, 100, 2500);
}

TEST(a_displaced_thread_loses_a_hundredth_of_its_time)
{
    struct run run = {0};
    struct kp_round round = {.cost = millisecond / 10, .displaced = true};
    go_on(&run, second, round, true);
    go_on(&run, 10 * second, round, true);
    assert_in_range(run.samples * round.cost, second / 20, second / 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_gets_enough_samples_and_a_day_not_too_many),
        cmocka_unit_test(a_late_window_is_sampled_densely),
        cmocka_unit_test(a_program_is_still_young_after_an_idle_hour),
        cmocka_unit_test(a_displaced_thread_loses_a_hundredth_of_its_time),
    };
    return cmocka_run_group_tests_name("sampling_schedule", tests, NULL, NULL);
}
