#include "analyzer/cmd/doctor/checkup.h"

#include "trace/perf_events.h"

void kp_check_perf(struct kp_checkup *checkup)
{
    int file = kp_perf_open(0);
    if (file < 0) {
        kp_diagnose(checkup, KP_NOTE, "samples", "perf_event_open " KP_PERF_GAIN ", but %s.",
                    kp_perf_remedy(-file));
        return;
    }
    close(file);
    kp_diagnose(checkup, KP_OK, "samples", "have native stacks, through perf_event_open");
}
