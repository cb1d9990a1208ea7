#include "analyzer/frameworks/ownership.h"
#include "tests/unit/unit.h"

static bool is_frameworks(const char *core, const char *interpreter, const char *file)
{
    KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
    kp_timeline_init(&timeline, "");
    KP_PUSH(timeline.modules, (struct kp_module){core});
    KP_PUSH(timeline.modules, (struct kp_module){interpreter});
    struct kp_ownership ownership;
    kp_ownership_init(&ownership, &timeline);
    return kp_framework_of(&ownership, file);
}

TEST(a_checkout_is_known_by_its_native_code)
{
    assert_true(is_frameworks("/src/fork/lib/libtorch_python.so", "/usr/bin/python3",
                              "/src/fork/nn/module.py"));
}

TEST(an_environment_that_holds_the_native_code_is_no_checkout)
{
    assert_false(is_frameworks("/envs/ml/lib/libtorch_python.so", "/envs/ml/bin/python3.12",
                               "/envs/ml/lib/python3.12/queue.py"));
}

TEST(an_old_glibc_has_its_release_in_its_names)
{
    KP_SCRATCH(pool);
    struct kp_ownership ownership = {0};
    assert_string_equal(kp_package_of(&ownership, "/usr/lib64/libc-2.28.so", true, &pool), "libc");
    assert_string_equal(kp_package_of(&ownership, "/usr/lib64/libglib-2.0.so.0", true, &pool),
                        "libglib-2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkout_is_known_by_its_native_code),
        cmocka_unit_test(an_environment_that_holds_the_native_code_is_no_checkout),
        cmocka_unit_test(an_old_glibc_has_its_release_in_its_names),
    };
    return cmocka_run_group_tests_name("ownership", tests, NULL, NULL);
}
