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

TEST(a_large_distribution_stays_close)
{
    uint64_t seed = 3;
    for (int bits = 4; bits <= 44; bits += 8) {
        kp_samples samples = {0};
        struct kp_distribution distribution = {0};
        for (int i = 0; i < 3 * KP_EXACT_SAMPLES; i++)
            kp_observe(&distribution,
                       *KP_PUSH(samples, (int64_t)(next_random(&seed) >> (64 - bits)) -
                                             ((int64_t)3 << (bits - 2))));
        struct kp_spread exact = kp_spread_of(&samples), rough = kp_sum_up(&distribution);
        assert_int_equal(rough.count, exact.count);
        assert_int_equal(rough.total, exact.total);
        assert_true(llabs(rough.median - exact.median) * 500 <= llabs(exact.median));
        assert_true(llabs(rough.p90 - exact.p90) * 500 <= llabs(exact.p90));
        assert_true(llabs(rough.p99 - exact.p99) * 500 <= llabs(exact.p99));
    }
}

struct item {
    uint64_t key;
    size_t arrival;
};

static int compare_keys(const void *left, const void *right)
{
    return KP_ORDER(((const struct item *)left)->key, ((const struct item *)right)->key);
}

TEST(sorting_keeps_equal_items_in_order)
{
    uint64_t seed = 4;
    struct item items[300];
    for (size_t count = 0; count <= KP_COUNT(items); count++) {
        size_t arrivals = 0;
        for (size_t i = 0; i < count; i++)
            items[i] = (struct item){(count % 2 ? i / 2 : 0) + next_random(&seed) % 9, i};
        kp_sort(items, count, sizeof *items, compare_keys);
        for (size_t i = 0; i < count; arrivals += items[i++].arrival)
            assert_true(
                !i || items[i - 1].key < items[i].key ||
                (items[i - 1].key == items[i].key && items[i - 1].arrival < items[i].arrival));
        assert_int_equal(2 * arrivals + count, count * count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_samples_give_unknown_times),
        cmocka_unit_test(percentiles_meet_their_definition),
        cmocka_unit_test(a_large_distribution_stays_close),
        cmocka_unit_test(sorting_keeps_equal_items_in_order),
    };
    return cmocka_run_group_tests_name("spread", tests, NULL, NULL);
}
