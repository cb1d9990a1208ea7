#include "analyzer/util/spread.h"

#include <stdbool.h>

static int compare_samples(const void *left, const void *right)
{
    return KP_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

void kp_sort_samples(kp_samples *samples)
{
    KP_SORT(*samples, compare_samples);
}

/* Quickselect: puts the item of this rank in its place, with none larger before it. */
int64_t kp_sample_of_rank(kp_samples *samples, size_t rank)
{
    int64_t *items = samples->items;
    size_t count = samples->count;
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

static size_t rank_of(size_t count, size_t percent)
{
    return (count * percent + 99) / 100 - 1;
}

static int64_t percentile(kp_samples *samples, size_t percent)
{
    return kp_sample_of_rank(samples, rank_of(samples->count, percent));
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

int64_t kp_median_of(kp_samples *samples)
{
    int64_t median = samples->count ? percentile(samples, 50) : KP_UNKNOWN;
    free(samples->items);
    *samples = (kp_samples){0};
    return median;
}

/* Each doubling of magnitude is an octave of equal buckets. The negative octaves come first. */
enum {
    BUCKET_BITS = 9,
    BUCKETS = 1 << BUCKET_BITS,
    OCTAVES = 64 - BUCKET_BITS,
    WAITING_SAMPLES = 128,
};

/* The counts are narrow, so that all of a trace's histograms stay in the cache. */
struct kp_histogram {
    size_t count;
    uint64_t total;
    uint32_t *octaves[2 * OCTAVES];
};

static inline void count_in(struct kp_histogram *histogram, uint64_t magnitude, bool negative)
{
    int octave = 64 - __builtin_clzll(magnitude | (BUCKETS - 1)) - BUCKET_BITS;
    size_t slot = (octave ? magnitude >> (octave - 1) : magnitude) % BUCKETS;
    uint32_t **buckets = &histogram->octaves[OCTAVES + (negative ? ~octave : octave)];
    if (!*buckets)
        *buckets = kp_checked(calloc(BUCKETS, sizeof **buckets));
    (*buckets)[negative ? BUCKETS - 1 - slot : slot]++;
}

/* The value nearest to zero that falls in a bucket. */
static int64_t value_of(int row, int slot)
{
    bool negative = row < OCTAVES;
    int octave = negative ? ~(row - OCTAVES) : row - OCTAVES;
    int64_t magnitude = negative ? BUCKETS - 1 - slot : slot;
    if (octave)
        magnitude = (BUCKETS + magnitude) << (octave - 1);
    return negative ? ~magnitude : magnitude;
}

static inline void count_sample(struct kp_histogram *histogram, int64_t sample)
{
    if (sample >= 0)
        count_in(histogram, (uint64_t)sample, false);
    else
        count_in(histogram, (uint64_t)~sample, true);
    histogram->total += (uint64_t)sample;
}

static size_t count_of_waiting(const struct kp_distribution *distribution)
{
    return distribution->narrow.count + distribution->wide.count;
}

static void count_waiting(struct kp_distribution *distribution)
{
    if (!distribution->histogram)
        distribution->histogram = kp_checked(calloc(1, sizeof *distribution->histogram));
    struct kp_histogram *histogram = distribution->histogram;
    for (size_t i = 0, count = distribution->narrow.count; i < count; i++)
        count_sample(histogram, distribution->narrow.items[i]);
    KP_EACH (sample, distribution->wide)
        count_sample(histogram, *sample);
    histogram->count += count_of_waiting(distribution);
    distribution->narrow.count = distribution->wide.count = 0;
    if (distribution->narrow.capacity > WAITING_SAMPLES) {
        distribution->narrow.capacity = WAITING_SAMPLES;
        distribution->narrow.items =
            kp_checked(realloc(distribution->narrow.items, WAITING_SAMPLES * sizeof(int32_t)));
    }
}

void kp_observe_slow(struct kp_distribution *distribution, int64_t sample)
{
    if (distribution->histogram || count_of_waiting(distribution) >= KP_EXACT_SAMPLES)
        count_waiting(distribution);
    if (sample == (int32_t)sample)
        KP_PUSH(distribution->narrow, (int32_t)sample);
    else
        KP_PUSH(distribution->wide, sample);
}

static int64_t rough_percentile(const struct kp_histogram *histogram, size_t percent)
{
    size_t rank = rank_of(histogram->count, percent), seen = 0;
    for (int row = 0; row < 2 * OCTAVES; row++)
        for (int slot = 0; histogram->octaves[row] && slot < BUCKETS; slot++)
            if ((seen += histogram->octaves[row][slot]) > rank)
                return value_of(row, slot);
    return KP_UNKNOWN;
}

struct kp_spread kp_sum_up(struct kp_distribution *distribution)
{
    struct kp_spread spread;
    if (!distribution->histogram && count_of_waiting(distribution) <= KP_EXACT_SAMPLES) {
        KP_EACH (sample, distribution->narrow)
            KP_PUSH(distribution->wide, *sample);
        spread = kp_spread_of(&distribution->wide);
    } else {
        count_waiting(distribution);
        struct kp_histogram *histogram = distribution->histogram;
        spread = (struct kp_spread){
            histogram->count, (int64_t)histogram->total, rough_percentile(histogram, 50),
            rough_percentile(histogram, 90), rough_percentile(histogram, 99)};
        for (size_t octave = 0; octave < KP_COUNT(histogram->octaves); octave++)
            free(histogram->octaves[octave]);
        free(histogram);
    }
    free(distribution->narrow.items);
    free(distribution->wide.items);
    *distribution = (struct kp_distribution){0};
    return spread;
}
