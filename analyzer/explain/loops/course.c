#include "analyzer/explain/loops/course.h"

void kp_follow_course(struct kp_course *course, unsigned cut, const struct kp_call *call)
{
    if (cut & KP_CUT_MARK)
        course->marked = course->latest;
    if ((cut & KP_CUT_END) && course->running)
        course->runs.items[course->runs.count - 1].end = course->marked;
    bool goes_on = cut & (KP_CUT_NEXT | KP_CUT_TAKEN);
    if (goes_on && !course->running)
        KP_PUSH(course->runs, (struct kp_stretch){course->marked, course->marked});
    if (cut & (KP_CUT_END | KP_CUT_DROP))
        course->running = goes_on;
    if (call)
        course->latest = call->end;
}
