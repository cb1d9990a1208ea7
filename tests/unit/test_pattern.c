#include "preload/core/backend.h"
#include "preload/core/pattern.h"
#include "preload/core/session.h"
#include "tests/unit/unit.h"

enum {
    PERIOD = 3000,
    VISITS = 4
};

uint8_t kp_categories[KP_MOST_FUNCTIONS] = {[1] = KP_LAUNCH};

/* One site is visited at even intervals, while the work between goes through other states. */
static uint32_t period_seen(uint32_t threads)
{
    static struct kp_recurrences sites;
    sites = (struct kp_recurrences){0};
    kp_pattern.longest_period = 0;
    for (uint32_t visit = 0; visit < VISITS; visit++) {
        kp_pattern.operations = (uint64_t)visit * PERIOD;
        struct kp_call_record call = {.function = 1, .thread = 1 + visit % threads};
        kp_pattern_note(&sites, &call, 1);
    }
    return kp_pattern.longest_period;
}

static void only_a_threads_own_visits_show_a_period(void **state)
{
    (void)state;
    assert_int_equal(period_seen(1), PERIOD);
    assert_int_equal(period_seen(VISITS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_threads_own_visits_show_a_period),
    };
    return cmocka_run_group_tests_name("pattern", tests, NULL, NULL);
}
