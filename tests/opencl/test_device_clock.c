#include "preload/opencl/device_clock.h"
#include "tests/unit/unit.h"

enum {
    CALL_NS = 5000,
    QUICKEST_STAMP_NS = 300
};

/* A device that counts from another origin, and gains so many parts per million. */
struct machine {
    struct kp_cl_device_clock clock;
    uint64_t seed, now, origin;
    int64_t gain;
};

static uint64_t on_device(const struct machine *machine, uint64_t time)
{
    return machine->origin + time + (uint64_t)((int64_t)time * machine->gain / 1000000);
}

/* Enqueues a command now that runs from `delay` to `delay + duration` later. */
static struct kp_cl_times enqueue(struct machine *machine, uint64_t delay, uint64_t duration)
{
    uint64_t now = machine->now, stamp = QUICKEST_STAMP_NS + next_random(&machine->seed) % 4000;
    struct kp_cl_times device = {on_device(machine, now + stamp), on_device(machine, now + delay),
                                 on_device(machine, now + delay + duration)};
    return kp_cl_to_host(&machine->clock, device, now, now + CALL_NS);
}

static void run_steps(struct machine *machine)
{
    for (int step = 0; step < 100000; step++) {
        struct kp_cl_times times = enqueue(machine, 8000, 2000);
        assert_in_range(times.start, machine->now + 8000 - (step < 100 ? CALL_NS : 1000),
                        machine->now + 8000);
        machine->now += 20000;
    }
}

TEST(follows_a_drifting_clock)
{
    for (int64_t gain = -80; gain <= 80; gain += 40)
        run_steps(&(struct machine){.now = 1000000, .origin = 1700000000000000000, .gain = gain});
}

TEST(recovers_from_a_jump_either_way)
{
    struct machine machine = {.now = 1000000, .origin = 5000000000};
    run_steps(&machine);
    machine.origin += 1000000000;
    run_steps(&machine);
    machine.origin -= 3000000000;
    run_steps(&machine);
}

TEST(a_long_wait_ends_after_its_work)
{
    const uint64_t second = 1000000000;
    struct machine machine = {.now = second, .gain = 50};
    struct kp_cl_times first = enqueue(&machine, 8000, 60 * second);
    struct kp_cl_times last = enqueue(&machine, 60 * second + 9000, 2000);
    uint64_t returned = 61 * second + 20000;
    assert_true(first.end > returned);

    double drift = kp_cl_drift(last, returned);
    first = kp_cl_settle(first, drift, returned);
    last = kp_cl_settle(last, drift, returned);
    assert_in_range(first.start, second, second + 8000);
    assert_in_range(last.start, first.end, first.end + 2000);
    assert_in_range(last.end, returned - 10, returned);
    assert_in_range(last.end - last.start, 2000, 2001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_drifting_clock),
        cmocka_unit_test(recovers_from_a_jump_either_way),
        cmocka_unit_test(a_long_wait_ends_after_its_work),
    };
    return cmocka_run_group_tests_name("device_clock", tests, NULL, NULL);
}
