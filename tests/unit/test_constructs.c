/* What the loader makes of construct records, and of what a sample awaits. */
#include "tests/unit/unit.h"

#include "analyzer/load/kpt_records.h"

static void load(struct kp_loader *loader, enum kp_record_kind kind, const void *records,
                 size_t count)
{
    kp_load_batch(loader, &(struct kp_batch){kind, count, {.data = (uint8_t *)records}});
}

TEST(nonsense_and_repeats_are_dropped)
{
    static const struct kp_construct_record records[] = {
        {1, KP_CONSTRUCT_BRANCH, 2, 3, 4, 9},
        {1, KP_CONSTRUCT_LOOP, 2, 3, 4, 0},
        {2, KP_CONSTRUCT_BRANCH, 2, 3, 4, 9},
        {0, KP_CONSTRUCT_LOOP, 2, 3, 4, 5},
        {1, 0, 2, 3, 4, 5},
        {1, KP_CONSTRUCT_KINDS, 2, 3, 4, 5},
        {1, KP_CONSTRUCT_LOOP, 0, 3, 4, 5},
        {1, KP_CONSTRUCT_LOOP, 2, 1, 4, 5},
        {1, KP_CONSTRUCT_LOOP, 2, 5, 4, 5},
        {1, KP_CONSTRUCT_BRANCH, 2, 3, 4, 4},
        {1, KP_CONSTRUCT_LOOP, 2, 3, UINT32_MAX, 0},
    };
    KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
    kp_timeline_init(&timeline, "");
    struct kp_loader loader = {&timeline};
    load(&loader, KP_RECORD_STRING, "a.py\0a.py", sizeof "a.py\0a.py");
    load(&loader, KP_RECORD_CONSTRUCT, records, KP_COUNT(records));
    assert_false(loader.invalid);
    assert_int_equal(timeline.constructs.count, 2);
    const struct kp_construct *branch = timeline.constructs.items, *loop = branch + 1;
    assert_ptr_equal(branch->file, kp_intern(&timeline, "a.py"));
    assert_true(branch->line == 2 && branch->body == 3 && branch->last == 4 && branch->next == 9);
    assert_true(loop->kind == KP_CONSTRUCT_LOOP && loop->next == 5);

    load(&loader, KP_RECORD_CONSTRUCT, &(struct kp_construct_record){.file = 3}, 1);
    assert_true(loader.invalid);
    kp_hand_over_strings(&loader.strings, &timeline.pool);
}

TEST(only_a_blocked_thread_awaits_anything)
{
    static const struct kp_sample_record records[] = {
        {1, 1, .state = KP_THREAD_BLOCKED, .awaited = KP_AWAITS_INPUT},
        {1, 1, .state = KP_THREAD_BLOCKED, .awaited = KP_AWAITED_KINDS},
        {1, 1, .state = KP_THREAD_RUNNING, .awaited = KP_AWAITS_INPUT},
    };
    KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
    kp_timeline_init(&timeline, "");
    load(&(struct kp_loader){&timeline}, KP_RECORD_SAMPLE, records, KP_COUNT(records));
    assert_int_equal(timeline.samples.count, KP_COUNT(records));
    for (size_t i = 0; i < KP_COUNT(records); i++)
        assert_int_equal(timeline.samples.items[i].awaited,
                         i ? KP_AWAITS_UNKNOWN : KP_AWAITS_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonsense_and_repeats_are_dropped),
        cmocka_unit_test(only_a_blocked_thread_awaits_anything),
    };
    return cmocka_run_group_tests_name("constructs", tests, NULL, NULL);
}
