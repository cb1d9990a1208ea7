#include "analyzer/explain/graph/tail.h"

#include "analyzer/explain/host/program.h"

enum {
    SLOW_DIVISOR = 20
};

/* Steps whose 95th percentile is under this many times their median differ only by noise. */
static const double uneven = 1.5;

const struct kp_step *kp_keep_books(struct kp_ledger *ledger, const struct kp_books *books,
                                    const struct kp_window *window, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct kp_schedule untraced = kp_schedule_in_place(books->graph, window, &scratch);
    untraced.steps = KP_NEW(pool, struct kp_step, window->steps.count);
    kp_replay(&untraced, &books->graph->untraced);
    kp_write_ledger(ledger, &untraced, window, books->sites, books->roles, books->costs, pool);
    return untraced.steps;
}

struct ranked {
    int64_t length;
    size_t step;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return KP_ORDER(a->length, b->length);
}

struct difference {
    double accounts[KP_ACCOUNT_COUNT];
    KP_ARRAY(double) by_site;
};

/* Adds the mean of these steps, times `sign`, and returns its length. */
static int64_t add_steps(struct difference *difference, const struct kp_books *books,
                         const struct kp_window *all, const struct ranked *ranked, size_t count,
                         double sign)
{
    KP_SCRATCH(scratch);
    bool *chosen = KP_NEW(&scratch, bool, all->steps.count);
    for (size_t i = 0; i < count; i++)
        chosen[ranked[i].step] = true;
    struct kp_window window = *all;
    window.steps = (kp_steps){0};
    window.duration = 0;
    for (size_t i = 0; i < all->steps.count; i++)
        if (chosen[i]) {
            KP_PUSH_IN(&scratch, window.steps, all->steps.items[i])->opens_run |=
                !i || !chosen[i - 1];
            window.duration += kp_step_length(&all->steps.items[i]);
        }
    struct kp_ledger ledger;
    struct kp_program program;
    kp_keep_books(&ledger, books, &window, &scratch);
    kp_split_path(&program, &ledger, books->gaps, &scratch);
    KP_EACH (row, program.rows) {
        difference->accounts[row->account] += sign * (double)row->ns / (double)count;
        *KP_AT(difference->by_site, row->site) += sign * (double)row->ns / (double)count;
    }
    return (window.duration - ledger.ns[KP_ACCOUNT_PROBE]) / (int64_t)KP_MAX(count, 1);
}

static int compare_lines(const void *left, const void *right)
{
    const struct kp_tail_line *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

void kp_explain_tail(struct kp_tail *tail, const struct kp_books *books,
                     const struct kp_window *window, struct kp_pool *pool)
{
    size_t count = window->steps.count, slow = count / SLOW_DIVISOR;
    if (!window->loop_steps || !slow || window->includes_drain || window->unbounded ||
        (!window->idle && (double)window->p95 < uneven * (double)window->median_step))
        return;
    KP_SCRATCH(scratch);
    struct ranked *ranked = KP_NEW(&scratch, struct ranked, count);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (struct ranked){kp_step_length(&window->steps.items[i]), i};
    kp_sort(ranked, count, sizeof *ranked, compare_ranked);
    struct difference difference = {0};
    *tail = (struct kp_tail){slow};
    tail->slow_ns = add_steps(&difference, books, window, ranked + count - slow, slow, 1);
    tail->usual_ns = add_steps(&difference, books, window, ranked + count / 4, count / 2, -1);
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        tail->accounts[account] = (int64_t)difference.accounts[account];
    KP_EACH (ns, difference.by_site)
        if ((int64_t)*ns)
            KP_PUSH_IN(
                pool, tail->lines,
                (struct kp_tail_line){(uint32_t)(ns - difference.by_site.items), (int64_t)*ns});
    KP_SORT(tail->lines, compare_lines);
    free(difference.by_site.items);
}
