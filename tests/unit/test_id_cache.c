#include "preload/base/id_cache.h"
#include "tests/unit/unit.h"

enum {
    SLOTS = 64
};

TEST(keys_that_share_a_slot_stay_apart)
{
    struct kp_id_cache cache = {(struct kp_id_slot[SLOTS]){{0}}, SLOTS, 0};
    for (uint32_t id = 1; id <= 40; id++)
        kp_id_cache_put(&cache, (uint64_t)id * SLOTS - 1, id);
    for (uint32_t id = 1; id <= 40; id++)
        assert_int_equal(kp_id_cache_get(&cache, (uint64_t)id * SLOTS - 1), id);
    assert_int_equal(kp_id_cache_get(&cache, 0), 0);
}

TEST(a_full_cache_forgets_but_never_lies)
{
    struct kp_id_cache cache = {(struct kp_id_slot[SLOTS]){{0}}, SLOTS / 16, 0, SLOTS};
    uint32_t latest[500] = {0};
    uint64_t seed = 1;
    for (uint32_t id = 1; id < 20000; id++) {
        uint64_t key = next_random(&seed) % 500;
        uint32_t found = kp_id_cache_get(&cache, key);
        assert_true(found == 0 || found == latest[key]);
        kp_id_cache_put(&cache, key, latest[key] = id);
        assert_int_equal(kp_id_cache_get(&cache, key), id);
        assert_true(cache.used < cache.capacity);
    }
    assert_int_equal(cache.capacity, SLOTS);
}

TEST(every_byte_and_the_length_reach_the_hash)
{
    char text[40] = {0};
    for (size_t size = 1; size <= sizeof text; size++) {
        uint64_t plain = kp_hash_bytes(0, text, size);
        assert_int_not_equal(plain, kp_hash_bytes(0, text, size - 1));
        assert_int_not_equal(plain, kp_hash_bytes(1, text, size));
        for (size_t i = 0; i < size; i++) {
            text[i] = 1;
            assert_int_not_equal(plain, kp_hash_bytes(0, text, size));
            text[i] = 0;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_that_share_a_slot_stay_apart),
        cmocka_unit_test(a_full_cache_forgets_but_never_lies),
        cmocka_unit_test(every_byte_and_the_length_reach_the_hash),
    };
    return cmocka_run_group_tests_name("id_cache", tests, NULL, NULL);
}
