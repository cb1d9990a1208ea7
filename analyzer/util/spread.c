#include "analyzer/util/spread.h"

/* Quickselect: puts the item of this rank in its place, with none larger before it. */
static int64_t select_rank(int64_t *items, size_t count, size_t rank)
{
    uint64_t random = count;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        random = random * 6364136223846793005 + 1442695040888963407;
        int64_t pivot = items[low + (ptrdiff_t)((random >> 24) % (uint64_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (items[left] < pivot)
                left++;
            while (items[right] > pivot)
                right--;
            if (left <= right) {
                int64_t item = items[left];
                items[left++] = items[right];
                items[right--] = item;
            }
        }
        if ((ptrdiff_t)rank <= right)
            high = right;
        else if ((ptrdiff_t)rank >= left)
            low = left;
        else
            break;
    }
    return items[rank];
}

static int64_t percentile(kp_samples *samples, size_t percent)
{
    return select_rank(samples->items, samples->count, (samples->count * percent + 99) / 100 - 1);
}

struct kp_spread kp_spread_of(kp_samples *samples)
{
    struct kp_spread spread = {0, KP_UNKNOWN, KP_UNKNOWN, KP_UNKNOWN, KP_UNKNOWN};
    if (samples->count) {
        uint64_t total = 0;
        KP_EACH (sample, *samples)
            total += (uint64_t)*sample;
        spread = (struct kp_spread){samples->count, (int64_t)total, percentile(samples, 50),
                                    percentile(samples, 90), percentile(samples, 99)};
    }
    free(samples->items);
    *samples = (kp_samples){0};
    return spread;
}
