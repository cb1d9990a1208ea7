#include "preload/base/clock.h"
#include "preload/shaders/clock.h"
#include "tests/unit/unit.h"

/* A counter of 36 bits that ticks every 52.08 ns by its driver's word, and wraps round soon. */
enum {
    BITS = 36,
    MS = 1000 * 1000
};
static const double period = 52.08;

struct device {
    uint64_t origin;
    double true_period;
};

static uint64_t host_time;

int clock_gettime(clockid_t clock, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    (void)clock;
    *time = (struct timespec){(time_t)(host_time / 1000000000), (long)(host_time % 1000000000)};
    return 0;
}

static uint64_t ticks_at(const struct device *device, uint64_t time)
{
    const uint64_t range = (uint64_t)1 << BITS;
    return (range - 1000 + (uint64_t)((double)(time - device->origin) / device->true_period)) %
           range;
}

static bool read_ticks(void *device, uint64_t *ticks)
{
    *ticks = ticks_at(device, host_time + 500);
    host_time += 1000;
    return true;
}

/* Work from `start` to `end`, both after the submit; the host then looks at `done`. */
static struct kp_operation_record run(double true_period, uint64_t start, uint64_t end,
                                      uint64_t done)
{
    struct device device = {host_time = 7000000000, true_period};
    struct kp_gpu_clock clock = {period};
    kp_refresh_gpu_clock(&clock, BITS, read_ticks, &device);
    uint64_t submitted = host_time;
    const uint64_t ticks[] = {ticks_at(&device, submitted + start),
                              ticks_at(&device, submitted + end)};
    host_time += done;
    struct kp_time_bounds bounds = {submitted, host_time};
    kp_refresh_gpu_clock(&clock, BITS, read_ticks, &device);
    struct kp_operation_record operation = {0};
    if (kp_place_operation(&operation, &clock, BITS, ticks, bounds))
        operation.start -= submitted - 1;
    return operation;
}

static void assert_near(uint64_t value, uint64_t expected)
{
    assert_in_range(value, expected - 110, expected + 110);
}

static void period_offset_and_wrapping_are_taken_out(void **state)
{
    (void)state;
    struct kp_operation_record operation = run(period, 20000, 120000, 130000);
    assert_near(operation.start, 20000);
    assert_near(operation.duration, 100000);
}

static void drift_over_a_long_wait_is_taken_out(void **state)
{
    (void)state;
    struct kp_operation_record operation =
        run(period * 1.0003, MS, (uint64_t)900 * MS, (uint64_t)1000 * MS);
    assert_near(operation.start, MS);
    assert_near(operation.duration, (uint64_t)899 * MS);
}

static void work_ends_by_the_wait_for_it(void **state)
{
    (void)state;
    struct kp_operation_record operation = run(period, 20000, 120000, 115000);
    assert_near(operation.start, 15000);
    assert_near(operation.duration, 100000);
}

static void impossible_times_are_refused(void **state)
{
    (void)state;
    assert_int_equal(run(period, (uint64_t)5 * MS, (uint64_t)6 * MS, MS).start, 0);
    assert_int_equal(run(period, 120000, 20000, MS).start, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(period_offset_and_wrapping_are_taken_out),
        cmocka_unit_test(drift_over_a_long_wait_is_taken_out),
        cmocka_unit_test(work_ends_by_the_wait_for_it),
        cmocka_unit_test(impossible_times_are_refused),
    };
    return cmocka_run_group_tests_name("gpu_clock", tests, NULL, NULL);
}
