#include "analyzer/util/names.h"
#include "tests/unit/unit.h"

#include <string.h>

static const char templated[] = "_ZN2at6native4fillILi4ENS0_7FunctorIfEEEEviT0_";

TEST(signatures_are_demangled_in_full)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_demangle(&pool, "_Z4axpyfPKfPf"), "axpy(float, float const*, float*)");
}

TEST(what_is_not_a_cxx_symbol_stays)
{
    KP_SCRATCH(pool);
    static const char *const names[] = {"", "i", "f", "snode_reader_2", "_Z", "_Z99short"};
    for (size_t i = 0; i < KP_COUNT(names); i++) {
        assert_string_equal(kp_demangle(&pool, names[i]), names[i]);
        assert_string_equal(kp_short_name(&pool, names[i]), names[i]);
    }
}

TEST(short_names_keep_what_tells_kernels_apart)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_short_name(&pool, "_Z4axpyfPKfPf"), "axpy");
    assert_string_equal(kp_short_name(&pool, templated), "fill<4, Functor<float>>");
    assert_string_equal(kp_short_name(&pool, kp_demangle(&pool, templated)),
                        "fill<4, Functor<float>>");
    assert_string_equal(kp_short_name(&pool, "_ZN12_GLOBAL__N_14scanEv"), "scan");
    assert_string_equal(kp_short_name(&pool, "_ZN8__main__4stepB2v1Ev"), "step");
    assert_string_equal(kp_short_name(&pool, "_ZN5outer6reduce6kernelEv"), "reduce::kernel");
}

TEST(a_cut_symbol_is_no_longer_when_shortened)
{
    KP_SCRATCH(pool);
    for (int size = 0; templated[size]; size++) {
        const char *symbol = kp_format(&pool, "%.*s", size, templated);
        assert_true(strlen(kp_short_name(&pool, symbol)) <= strlen(kp_demangle(&pool, symbol)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_are_demangled_in_full),
        cmocka_unit_test(what_is_not_a_cxx_symbol_stays),
        cmocka_unit_test(short_names_keep_what_tells_kernels_apart),
        cmocka_unit_test(a_cut_symbol_is_no_longer_when_shortened),
    };
    return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
