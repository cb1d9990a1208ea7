#include "analyzer/util/spread.h"
#include "tests/unit/unit.h"

TEST(no_samples_give_unknown_times)
{
    struct kp_spread spread = kp_spread_of(&(kp_samples){0});
    assert_int_equal(spread.count, 0);
    assert_true(spread.total == KP_UNKNOWN && spread.median == KP_UNKNOWN &&
                spread.p90 == KP_UNKNOWN && spread.p99 == KP_UNKNOWN);
}

/* By nearest rank: the least sample that has this share of the samples at or below it. */
static void check_percentile(const int64_t *values, size_t count, size_t percent, int64_t found)
{
    size_t below = 0, at_most = 0;
    for (size_t i = 0; i < count; i++) {
        below += values[i] < found;
        at_most += values[i] <= found;
    }
    assert_true(100 * below < percent * count && percent * count <= 100 * at_most);
}

TEST(percentiles_meet_their_definition)
{
    uint64_t seed = 2;
    int64_t values[400];
    for (size_t count = 1; count <= KP_COUNT(values); count++) {
        kp_samples samples = {0};
        int64_t total = 0;
        uint64_t range = count % 2 ? 4 : 1000000; /* many ties, or few */
        for (size_t i = 0; i < count; i++)
            total += values[i] = *KP_PUSH(samples, (int64_t)(next_random(&seed) % range) - 2);
        struct kp_spread spread = kp_spread_of(&samples);
        assert_int_equal(spread.count, count);
        assert_int_equal(spread.total, total);
        check_percentile(values, count, 50, spread.median);
        check_percentile(values, count, 90, spread.p90);
        check_percentile(values, count, 99, spread.p99);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_samples_give_unknown_times),
        cmocka_unit_test(percentiles_meet_their_definition),
    };
    return cmocka_run_group_tests_name("spread", tests, NULL, NULL);
}
