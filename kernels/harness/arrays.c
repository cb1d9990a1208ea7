#include "kernels/harness/arrays.h"

#include "kernels/harness/hash.h"
#include "kernels/harness/team.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

void *kp_allocate(size_t bytes)
{
    /* Linux would grant more than it has, and then kill some process for it. */
    static size_t total;
    total += bytes;
    bool fits = total / (size_t)getpagesize() <= (size_t)sysconf(_SC_PHYS_PAGES) / 4 * 3;
    void *memory =
        fits ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : MAP_FAILED;
    if (memory == MAP_FAILED)
        kp_give_up("the host cannot spare %.1f GB", (double)total / 1e9);
    madvise(memory, bytes, MADV_HUGEPAGE); /* as NumPy does for its arrays */
    return memory;
}

struct filling {
    struct kp_array array;
    uint32_t seed; /* 0 for zeros */
};

static void fill(size_t first, size_t end, const void *context)
{
    const struct filling *filling = context;
    for (size_t i = first; i < end; i++)
        kp_set(&filling->array, i,
               filling->seed ? ((int)(kp_hash((uint32_t)i, filling->seed) % 17) - 8) / 8.0 : 0);
}

/* Every page is touched here, so that no step pays for it. */
struct kp_array kp_new_input(size_t count, uint32_t seed)
{
    size_t bytes = count * kp_real_size();
    struct filling filling = {{kp_allocate(bytes), bytes}, seed};
    kp_share_out(count, fill, &filling);
    return filling.array;
}

struct kp_array kp_new_array(size_t count)
{
    return kp_new_input(count, 0);
}

struct trial {
    bool (*test)(size_t index);
    atomic_bool *failed;
};

static void try_each(size_t first, size_t end, const void *context)
{
    const struct trial *trial = context;
    for (size_t i = first; i < end; i++)
        if (!trial->test(i)) {
            *trial->failed = true;
            return;
        }
}

bool kp_holds_for_all(size_t count, bool (*test)(size_t index))
{
    atomic_bool failed = false;
    kp_share_out(count, try_each, &(struct trial){test, &failed});
    return !failed;
}

double kp_row_times(const struct kp_array *matrix, size_t row, const struct kp_array *vector)
{
    size_t columns = vector->bytes / kp_real_size();
    double sum = 0;
    for (size_t column = 0; column < columns; column++)
        sum += kp_get(matrix, row * columns + column) * kp_get(vector, column);
    return sum;
}
