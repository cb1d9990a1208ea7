#include "analyzer/explain/compare/amounts.h"

#include "analyzer/util/text.h"

#include <math.h>

const char *kp_rate(struct kp_pool *pool, double count)
{
    return count >= 99.5 ? kp_number(pool, (uint64_t)round(fmin(count, 1e19)))
                         : kp_format(pool, "%.*g", count < 1 ? 2 : 3, count);
}

const char *kp_bytes(struct kp_pool *pool, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < KP_COUNT(units); unit++)
        bytes /= 1000;
    return kp_format(pool, "%s %s", kp_rate(pool, bytes), units[unit]);
}
