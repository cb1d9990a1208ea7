#include "preload/core/tick_clock.h"
#include "tests/unit/unit.h"

/* A processor at 2.5 GHz, on which reading the real clock takes 100 ticks. */
struct machine {
    struct kp_tick_clock clock;
    uint64_t seed, ticks, suspended_ticks, real_readings;
    uint64_t slewed_from; /* the tick from which the real clock gains 500 parts in a million */
};

static uint64_t true_time(const struct machine *machine)
{
    uint64_t gain = machine->slewed_from ? (machine->ticks - machine->slewed_from) / 2000 : 0;
    return 1000000000 + (machine->ticks + gain - machine->suspended_ticks) * 2 / 5;
}

static uint64_t read_clock(struct machine *machine, uint64_t interruption)
{
    uint64_t time = kp_tick_extrapolate(&machine->clock, machine->ticks);
    if (time)
        return time;
    uint64_t before = machine->ticks, lead = next_random(&machine->seed) % 100;
    machine->ticks += lead + interruption;
    time = true_time(machine);
    machine->ticks += 100 - lead;
    machine->real_readings++;
    return kp_tick_anchor(&machine->clock, before, time, machine->ticks);
}

/* About a second of readings, each of which must be close to the truth and in order. */
static void run(struct machine *machine, uint64_t interruptions_in_100)
{
    uint64_t previous = 0;
    for (int i = 0; i < 500000; i++) {
        machine->ticks += next_random(&machine->seed) % 10000;
        bool interrupted = next_random(&machine->seed) % 100 < interruptions_in_100;
        uint64_t time = read_clock(machine, interrupted ? 50000 : 0);
        assert_in_range(time, true_time(machine) - 50, true_time(machine) + 50);
        assert_true(time >= previous);
        previous = time;
    }
}

TEST(follows_the_real_clock_and_seldom_reads_it)
{
    struct machine machine = {.seed = 1};
    run(&machine, 0);
    uint64_t while_settling = machine.real_readings;
    run(&machine, 0);
    assert_in_range(while_settling, 9500, 10500);
    assert_in_range(machine.real_readings - while_settling, 120, 130);
}

TEST(interrupted_readings_are_not_built_on)
{
    run(&(struct machine){.seed = 2}, 30);
}

TEST(ticks_that_pass_during_a_suspend_do_not_skew_it)
{
    struct machine machine = {.seed = 3};
    run(&machine, 0);
    machine.ticks += machine.suspended_ticks = 1000000000;
    run(&machine, 0);
}

TEST(a_slew_misleads_it_for_one_reach_at_most)
{
    for (uint64_t seed = 4; seed < 12; seed++) {
        struct machine machine = {.seed = seed};
        run(&machine, 0);
        machine.slewed_from = machine.ticks;
        for (uint64_t start = true_time(&machine), since = 0; since < 40000000;) {
            machine.ticks += 10000;
            uint64_t time = read_clock(&machine, 0), truth = true_time(&machine);
            since = truth - start;
            assert_in_range(time, truth - (since < 8100000 ? 4100 : 300), truth + 50);
        }
        run(&machine, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_real_clock_and_seldom_reads_it),
        cmocka_unit_test(interrupted_readings_are_not_built_on),
        cmocka_unit_test(ticks_that_pass_during_a_suspend_do_not_skew_it),
        cmocka_unit_test(a_slew_misleads_it_for_one_reach_at_most),
    };
    return cmocka_run_group_tests_name("tick_clock", tests, NULL, NULL);
}
