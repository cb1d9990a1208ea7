#include "analyzer/explain/explanation.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/loops/choice.h"

#include <math.h>

enum {
    MOST_LOOPS = 32, /* each costs a replay */
    FEWEST_OCCASIONS = 2,
};

static bool is_under(const struct kp_books *books, uint32_t call, const struct kp_site *line)
{
    struct kp_stacks *stacks = books->gaps->stacks;
    struct kp_raw_stacks raw = kp_raw_stacks_of(stacks->timeline, books->sites, call);
    raw.native = 0;
    return kp_frame_at_site(stacks, kp_whole_stack(stacks, raw), line);
}

/* From the first of the calls that the user's line made in a row, up to each run's second step. */
static int64_t find_lead(const struct kp_window *window, const struct kp_books *books,
                         const struct kp_site *line)
{
    const struct kp_call *calls = books->graph->timeline->calls.items;
    kp_samples leads = {0};
    uint32_t floor = 0;
    KP_EACH (step, window->all_steps) {
        uint32_t first = step->first;
        while (step->follows_first && first > floor && !calls[first].resumes &&
               is_under(books, first - 1, line))
            first--;
        if (first < step->first && !calls[first].resumes)
            KP_PUSH(leads, step->start - calls[first].start);
        floor = step->end;
    }
    return kp_median_of(&leads);
}

static void take_window(struct kp_loop_summary *summary, const struct kp_window *window,
                        const struct kp_books *books)
{
    summary->steps = window->loop_steps;
    summary->step_ns = window->median_step;
    summary->p95_ns = window->p95;
    summary->p99_ns = window->p99;
    summary->idle_ns = window->idle;
    if (summary->known && summary->known->lead && summary->loop->under.position.file)
        summary->lead_ns = find_lead(window, books, &summary->loop->under);
}

static void explain_briefly(struct kp_loop_summary *summary, const struct kp_books *books,
                            struct kp_step_source source, double resting_factor)
{
    KP_SCRATCH(scratch);
    struct kp_window window;
    source.loop = (uint32_t)(summary->loop - source.loops->all.items);
    source.course = NULL;
    kp_find_window(&window, books->graph->timeline, &source, &(struct kp_window_choice){0},
                   &scratch);
    if (!window.loop_steps)
        return;
    take_window(summary, &window, books);
    summary->steps = summary->loop->steps;
    struct kp_ledger ledger;
    const struct kp_step *untraced = kp_keep_books(&ledger, books, &window, &scratch);
    summary->verdict = kp_judge(&ledger, &window);
    if (!window.unbounded)
        summary->untraced_step_ns = kp_median_step(&window, untraced, resting_factor);
}

static void find_shares(struct kp_overview *overview, const struct kp_loops *loops)
{
    KP_SCRATCH(scratch);
    int64_t *idle = KP_NEW(&scratch, int64_t, overview->loops.count), all_idle = 0;
    for (size_t i = 0; i < overview->loops.count; i++) {
        const struct kp_loop_summary *summary = &overview->loops.items[i];
        all_idle = KP_MAX(all_idle, summary->idle_ns);
        for (uint32_t at = (uint32_t)i; at != KP_NONE; at = overview->loops.items[at].parent)
            idle[at] = KP_MAX(idle[at], summary->idle_ns);
    }
    double busy = (double)KP_MAX(loops->time.end - loops->time.start - all_idle, 1);
    for (size_t i = 0; i < overview->loops.count; i++) {
        struct kp_loop_summary *summary = &overview->loops.items[i];
        summary->share = fmin((double)KP_MAX(summary->loop->ns - idle[i], 0) / busy, 1);
    }
}

static void list_loops(struct kp_explanation *explanation, const struct kp_books *books,
                       const struct kp_step_source *source, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct kp_overview *overview = &explanation->overview;
    const struct kp_loops *loops = source->loops;
    uint32_t *listed = KP_NEW(&scratch, uint32_t, loops->all.count); /* itself, or one around it */
    uint32_t chosen = explanation->window.loop_end ? source->loop : KP_NONE;
    for (uint32_t i = 0; i < loops->all.count; i++) {
        const struct kp_loop *loop = &loops->all.items[i];
        const struct kp_known_loop *known =
            kp_known_loop_at(&loop->site.position) ?: kp_known_loop_at(&loop->within);
        listed[i] = loop->parent == KP_NONE ? KP_NONE : listed[loop->parent];
        bool matters =
            (kp_matters(loops, loop, explanation->window.idle) || (known && loop->shown)) &&
            (loop->site.position.file || loop->site.module);
        if (i != chosen && (!matters || overview->loops.count >= MOST_LOOPS))
            continue;
        struct kp_loop_summary *summary =
            KP_PUSH_IN(pool, overview->loops,
                       (struct kp_loop_summary){loop, known, listed[i], loop->steps, KP_UNKNOWN,
                                                KP_UNKNOWN, KP_UNKNOWN, KP_UNKNOWN, 0, KP_UNKNOWN,
                                                .verdict = KP_VERDICT_UNKNOWN});
        listed[i] = (uint32_t)overview->loops.count - 1;
        if (i != chosen) {
            explain_briefly(summary, books, *source, explanation->probe.resting_factor);
            continue;
        }
        take_window(summary, &explanation->window, books);
        summary->untraced_step_ns = explanation->untraced_step_ns;
        summary->verdict = explanation->verdict;
    }
    overview->explained = chosen == KP_NONE ? NULL : &overview->loops.items[listed[chosen]];
    find_shares(overview, loops);
}

static int compare_occasions(const void *left, const void *right)
{
    const struct kp_occasional *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

static void find_occasions(struct kp_explanation *explanation, const struct kp_books *books,
                           struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &explanation->window;
    struct line {
        size_t steps, latest; /* the latter from 1 */
        int64_t ns;
    } *lines = KP_NEW(&scratch, struct line, books->sites->all.count);
    size_t number = 0;
    KP_EACH (step, window->all_steps) {
        number++;
        for (uint32_t i = step->first; i < step->end; i++) {
            struct line *line = &lines[books->sites->of_call[i]];
            line->steps += line->latest != number;
            line->latest = number;
        }
    }
    KP_EACH (row, explanation->program.rows)
        lines[row->site].ns += row->ns;
    for (uint32_t site = 1; site < books->sites->all.count; site++)
        if (lines[site].steps >= FEWEST_OCCASIONS && lines[site].steps * 2 <= number + 1 &&
            lines[site].ns)
            KP_PUSH_IN(pool, explanation->overview.occasions,
                       (struct kp_occasional){site, (double)number / (double)lines[site].steps,
                                              lines[site].ns / (int64_t)window->steps.count});
    KP_SORT(explanation->overview.occasions, compare_occasions);
}

void kp_survey_loops(struct kp_explanation *explanation, const struct kp_books *books,
                     const struct kp_step_source *source, struct kp_pool *pool)
{
    if (source->loops)
        list_loops(explanation, books, source, pool);
    find_occasions(explanation, books, pool);
}
