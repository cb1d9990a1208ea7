/* The host's edges: each thread's order, runs of polls, and hand-overs between threads. */
#include "analyzer/explain/graph/graph.h"

enum {
    SPINNING_POLLS = 2, /* in a row; a single one that fails is a check, after which work goes on */
    OVERLAPS_DIVISOR =
        5, /* a thread that takes turns overlaps another in this share of them at most */
    CALLS_PER_TURN = 3, /* and makes so many calls in each, where a helper makes one or two */
};

struct thread {
    uint32_t last;
    uint32_t failed_polls; /* in a row, ending at `last` */
    uint64_t calls, resumptions, overlaps;
    bool submits;
};

/* Failed polls in a row are a thread spinning on the device: one wait, from the first poll to
 * the poll or synchronise that ends it. */
static void merge_polls(struct kp_graph *graph, uint32_t index, uint32_t failed_polls)
{
    struct kp_call_node *node = &graph->calls[index];
    node->blocking = true;
    for (; failed_polls; failed_polls--) {
        struct kp_call_node *poll = &graph->calls[node->previous];
        poll->merged = true;
        node->entry = poll->entry;
        node->previous = poll->previous;
    }
}

static void link_own_threads(struct kp_graph *graph, struct thread *threads)
{
    const struct kp_timeline *timeline = graph->timeline;
    for (uint32_t i = 0, resumed = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct thread *thread = &threads[call->thread];
        resumed = call->resumes ? i : resumed;
        bool continues = thread->calls++ && thread->last >= resumed;
        thread->failed_polls = continues ? thread->failed_polls : 0;
        graph->calls[i] = (struct kp_call_node){
            .entry = call->start,
            .previous = continues ? thread->last : KP_NONE,
            .slept_on = KP_NONE,
            .held_by = KP_NONE,
        };
        bool failed_poll = kp_is_poll(call) && call->failed;
        if (thread->failed_polls >= SPINNING_POLLS && !call->failed &&
            (kp_is_poll(call) || kp_is_sync(call)))
            merge_polls(graph, i, thread->failed_polls);
        graph->calls[i].after = graph->calls[i].previous;
        thread->failed_polls = failed_poll ? thread->failed_polls + 1 : 0;
        thread->submits |= kp_submits(call);
        thread->last = i;
    }
}

/* Threads that hand work to each other, as PyTorch's does to autograd's, make their calls in runs
 * and rarely at once. Threads that work side by side interleave and overlap. */
static bool takes_turns(const struct thread *thread)
{
    return thread->overlaps * OVERLAPS_DIVISOR <= thread->resumptions &&
           thread->calls >= CALLS_PER_TURN * thread->resumptions;
}

void kp_link_threads(struct kp_graph *graph)
{
    KP_SCRATCH(scratch);
    const struct kp_call *calls = graph->timeline->calls.items;
    struct thread *threads = KP_NEW(&scratch, struct thread, graph->timeline->threads.count);
    link_own_threads(graph, threads);

    for (int pass = 0; pass < 2; pass++) {
        uint32_t latest = KP_NONE;
        for (uint32_t i = 0; i < graph->timeline->calls.count; i++) {
            struct thread *thread = &threads[calls[i].thread];
            latest = calls[i].resumes ? KP_NONE : latest;
            if (!thread->submits || graph->calls[i].merged)
                continue;
            if (latest != KP_NONE && calls[latest].thread != calls[i].thread) {
                struct kp_call_node *node = &graph->calls[i];
                bool overlaps = calls[latest].end > node->entry;
                bool is_first = node->previous == KP_NONE;
                if (pass == 0) {
                    thread->resumptions++;
                    thread->overlaps += overlaps;
                } else if (!overlaps &&
                           (is_first ||
                            (calls[latest].end > calls[node->previous].end && takes_turns(thread) &&
                             takes_turns(&threads[calls[latest].thread])))) {
                    node->after = latest;
                }
            }
            latest = i;
        }
    }
}
