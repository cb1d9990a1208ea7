/* A loop's steps among the calls that the timeline holds. */
#include "analyzer/explain/loops/window.h"

struct collector {
    kp_steps *steps;
    bool keeps_first;
    uint32_t mark, first;
    bool is_first, follows; /* of the open step; and whether the one before it was kept */
};

static void take_cut(struct collector *collector, unsigned cut, uint32_t index, uint32_t began)
{
    if (cut & KP_CUT_MARK)
        collector->mark = index;
    if (cut & (KP_CUT_END | KP_CUT_DROP)) {
        bool kept = (cut & KP_CUT_END) && collector->first < collector->mark &&
                    (!collector->is_first || collector->keeps_first);
        if (kept)
            KP_PUSH(*collector->steps, (struct kp_step){collector->first, collector->mark,
                                                        .opens_run = !collector->follows});
        collector->follows = kept && !(cut & KP_CUT_OPEN);
    }
    if (cut & (KP_CUT_NEXT | KP_CUT_TAKEN | KP_CUT_OPEN)) {
        collector->is_first = cut & KP_CUT_OPEN;
        collector->follows &= !collector->is_first;
        collector->first = collector->is_first  ? index
                           : cut & KP_CUT_TAKEN ? KP_MAX(began, collector->mark)
                                                : collector->mark;
    }
}

uint64_t kp_cut_steps(kp_steps *steps, const struct kp_timeline *timeline,
                      const struct kp_step_source *source, uint32_t first, uint32_t end)
{
    KP_SCRATCH(scratch);
    const struct kp_call *calls = timeline->calls.items;
    struct kp_stretch within = {calls[first].start,
                                end < timeline->calls.count ? calls[end].start : INT64_MAX};
    struct kp_cutter cutter =
        kp_new_cutter(source->loops, source->loop, within, source->inputs->serving, &scratch);
    struct collector collector = {steps, kp_keeps_first_steps(cutter.loop)};
    for (uint32_t i = first; i < end; i++) {
        unsigned cut = kp_cut(&cutter, timeline, i);
        if (cut)
            take_cut(&collector, cut, i, cutter.began);
    }
    cutter.finished |= end < timeline->calls.count && !calls[end].resumes;
    take_cut(&collector, kp_finish_cutting(&cutter), end, 0);
    return cutter.steps;
}
