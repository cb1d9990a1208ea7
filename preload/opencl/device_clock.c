#include "preload/opencl/device_clock.h"

enum {
    USUAL_DRIFT_DIVISOR = 10000, /* 100 parts per million, by which an old bound loosens */
};

/* The kernel slews its clock by up to 500 parts per million. */
static const double largest_drift = 1e-3;

struct kp_cl_times kp_cl_to_host(struct kp_cl_device_clock *clock, struct kp_cl_times device,
                                 uint64_t call_start, uint64_t call_end)
{
    int64_t lowest = (int64_t)(call_start - device.queued);
    int64_t highest = (int64_t)(call_end - device.queued);
    uint64_t age =
        call_start > clock->set_at ? call_start - clock->set_at : clock->set_at - call_start;
    int64_t offset = clock->offset - (int64_t)(age / USUAL_DRIFT_DIVISOR);
    /* An offset that this call rules out comes from before a jump of either clock. */
    if (!clock->set_at || offset <= lowest || offset > highest)
        *clock = (struct kp_cl_device_clock){offset = lowest, call_start};
    return (struct kp_cl_times){device.queued + (uint64_t)offset, device.start + (uint64_t)offset,
                                device.end + (uint64_t)offset};
}

double kp_cl_drift(struct kp_cl_times times, uint64_t known_done)
{
    if (times.end <= known_done || times.end <= times.queued)
        return 0;
    double drift = (double)(times.end - known_done) / (double)(times.end - times.queued);
    return drift <= largest_drift ? drift : 0;
}

struct kp_cl_times kp_cl_settle(struct kp_cl_times times, double drift, uint64_t known_done)
{
    uint64_t end = times.end;
    if (end > times.queued)
        end -= (uint64_t)(drift * (double)(end - times.queued));
    end = end < known_done ? end : known_done;
    uint64_t start = times.start - (times.end - end);
    if (start < times.queued && times.queued <= times.start && times.queued <= end)
        start = times.queued;
    return (struct kp_cl_times){times.queued, start, end};
}
