#include "preload/stacks/sampler/edges.h"
#include "tests/unit/unit.h"

enum sighting {
    MOVED,
    HELD, /* while the callee ran on */
    STOOD_STILL,
    OFF_CORE,
};

/* Whether the callee is kept. Scores last, so each test has a callee of its own. */
static bool see(uintptr_t callee, enum sighting how)
{
    struct kp_raw_stack stack = {
        .depth = 2,
        .frames = {{.code = callee, .changes = how <= HELD ? KP_POSITION_CHANGED : 0},
                   {.code = 1, .changes = how == MOVED ? KP_POSITION_CHANGED : 0}},
    };
    kp_cut_at_doubt(&stack, how == OFF_CORE);
    assert_int_equal(stack.frames[stack.depth - 1].code, 1);
    return stack.depth == 2;
}

/* How many of `count` sightings are kept, if one in `period` is `how` and the rest moved. */
static int kept_of(uintptr_t callee, int count, int period, enum sighting how)
{
    int kept = 0;
    for (int i = 1; i <= count; i++)
        kept += see(callee, i % period ? MOVED : how);
    return kept;
}

TEST(a_new_edge_is_kept_only_if_it_held)
{
    assert_true(see(10, HELD));
    assert_false(see(11, MOVED));
}

TEST(an_edge_seen_off_core_is_certain)
{
    assert_true(see(20, OFF_CORE));
    assert_int_equal(kept_of(20, 1000, 1, MOVED), 1000);
}

TEST(standing_still_by_chance_proves_nothing)
{
    see(30, STOOD_STILL);
    assert_int_equal(kept_of(30, 1000, 100, STOOD_STILL), 0);
    assert_int_equal(kept_of(31, 1000, 30, HELD), 0);
}

TEST(a_busy_edge_comes_to_be_believed_after_any_bad_start)
{
    kept_of(40, 1000, 1, MOVED);
    kept_of(40, 60, 6, HELD);
    assert_int_equal(kept_of(40, 600, 6, HELD), 600);
}

TEST(belief_fades)
{
    kept_of(50, 1000, 1, STOOD_STILL);
    assert_in_range(kept_of(50, 1000, 1, MOVED), 1, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_edge_is_kept_only_if_it_held),
        cmocka_unit_test(an_edge_seen_off_core_is_certain),
        cmocka_unit_test(standing_still_by_chance_proves_nothing),
        cmocka_unit_test(a_busy_edge_comes_to_be_believed_after_any_bad_start),
        cmocka_unit_test(belief_fades),
    };
    return cmocka_run_group_tests_name("edges", tests, NULL, NULL);
}
