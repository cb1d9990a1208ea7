#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"
#include "tests/unit/unit.h"

#include <locale.h>
#include <string.h>

TEST(durations_have_three_digits_and_a_fitting_unit)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_duration(&pool, KP_UNKNOWN), "-");
    assert_string_equal(kp_duration(&pool, 600), "0.60 µs");
    assert_string_equal(kp_duration(&pool, 9996), "10.0 µs");
    assert_string_equal(kp_duration(&pool, -12340), "-12.3 µs");
    assert_string_equal(kp_duration(&pool, 999600), "1.00 ms");
    assert_string_equal(kp_duration(&pool, 3600000000000), "3600 s");
}

TEST(quantities_are_grouped_and_agree_in_number)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_number(&pool, UINT64_MAX), "18,446,744,073,709,551,615");
    assert_string_equal(kp_quantity(&pool, 0, "read"), "0 reads");
    assert_string_equal(kp_quantity(&pool, 1, "copy"), "1 copy");
    assert_string_equal(kp_quantity(&pool, 2, "copy"), "2 copies");
    assert_string_equal(kp_quantity(&pool, 1005, "launch"), "1,005 launches");
}

TEST(controls_and_broken_bytes_are_escaped)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_printable(&pool, "é\x1b[2J\n\xff"), "é\\x1b[2J\\x0a\\xff");
    assert_string_equal(kp_valid_utf8(&pool, "é\n\xc3"), "é\n\\xc3");
}

TEST(any_bytes_become_printable_and_can_be_clipped)
{
    KP_SCRATCH(pool);
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        char bytes[17] = "";
        for (int i = 0; i < 16; i++)
            bytes[i] = (char)(next_random(&seed) % 255 + 1);
        const char *text = kp_printable(&pool, bytes);
        for (const char *at = text; *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
        assert_string_equal(kp_printable(&pool, text), text);
        assert_true(kp_columns(kp_clip(&pool, text, 10)) <= 10);
    }
}

TEST(clipping_counts_columns)
{
    KP_SCRATCH(pool);
    assert_int_equal(kp_columns("µ核"), 3);
    assert_string_equal(kp_clip(&pool, "kernel", 6), "kernel");
    assert_string_equal(kp_clip(&pool, "核函数核", 6), "核函…");
}

TEST(only_the_shortest_form_of_a_character_is_valid)
{
    KP_SCRATCH(pool);
    const char *edges = "\xc2\x80\xe0\xa0\x80\xed\x9f\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf";
    assert_string_equal(kp_valid_utf8(&pool, edges), edges);
    const char *const invalid[] = {"\xc1\xbf",        "\xe0\x9f\xbf",     "\xed\xa0\x80",
                                   "\xe2\x96",        "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
                                   "\xf8\x90\x80\x80"};
    for (size_t i = 0; i < KP_COUNT(invalid); i++)
        assert_int_equal(strlen(kp_valid_utf8(&pool, invalid[i])), 4 * strlen(invalid[i]));
}

TEST(text_needs_no_locale)
{
    KP_SCRATCH(pool);
    setlocale(LC_CTYPE, "C");
    const char *printed = kp_printable(&pool, "µs █\xc2\x9b");
    int columns = kp_columns("µs █");
    setlocale(LC_CTYPE, "C.UTF-8");
    assert_string_equal(printed, "µs █\\xc2\\x9b");
    assert_int_equal(columns, 4);
}

TEST(shell_words_are_quoted_only_when_needed)
{
    KP_SCRATCH(pool);
    assert_string_equal(kp_shell_word(&pool, "a/b.py"), "a/b.py");
    assert_string_equal(kp_shell_word(&pool, ""), "''");
    assert_string_equal(kp_shell_word(&pool, "it's $x"), "'it'\\''s $x'");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_have_three_digits_and_a_fitting_unit),
        cmocka_unit_test(quantities_are_grouped_and_agree_in_number),
        cmocka_unit_test(controls_and_broken_bytes_are_escaped),
        cmocka_unit_test(any_bytes_become_printable_and_can_be_clipped),
        cmocka_unit_test(clipping_counts_columns),
        cmocka_unit_test(only_the_shortest_form_of_a_character_is_valid),
        cmocka_unit_test(text_needs_no_locale),
        cmocka_unit_test(shell_words_are_quoted_only_when_needed),
    };
    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
