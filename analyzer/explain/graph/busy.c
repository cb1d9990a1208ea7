#include "analyzer/explain/graph/busy.h"

int64_t kp_busy_time(const struct kp_graph *graph, const struct kp_window *window, uint32_t device)
{
    const struct kp_timeline *timeline = graph->timeline;
    int64_t busy = 0, counted_until = 0;
    size_t next = 0;
    KP_EACH (step, window->steps) {
        counted_until = KP_MAX(counted_until, step->start);
        for (; next < timeline->operations.count; next++) {
            const struct kp_operation *operation = &timeline->operations.items[next];
            if ((device != KP_NONE && operation->device != device) ||
                kp_in_background(window->background.operations, (uint32_t)next))
                continue;
            int64_t end = KP_MIN(operation->end, step->finish);
            int64_t start = operation->end - graph->untraced.operations[next].duration;
            busy += KP_MAX(end - KP_MAX(start, counted_until), 0);
            if (operation->start < step->finish)
                counted_until = KP_MAX(counted_until, end);
            if (operation->end > step->finish)
                break;
        }
    }
    return busy;
}
