#include "analyzer/render/results/loops.h"

#include "analyzer/render/document.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    MOST_BRIEF_LOOPS = 4,
    SELDOM_DIVISOR = 10,
    MOST_OCCASIONS = 2,
    MOST_CAUSES = 2,   /* of slow steps: accounts, and lines */
    CAUSE_DIVISOR = 10 /* each holds at least this share of what they take more */
};

const char *kp_loop_label(struct kp_pool *pool, const struct kp_loop *loop)
{
    const char *label = kp_site_label(pool, &loop->site);
    return loop->under.position.file
               ? kp_format(pool, "%s under %s", label, kp_site_label(pool, &loop->under))
               : label;
}

static bool has_site(const struct kp_loop *loop)
{
    return loop->site.position.file || loop->site.module;
}

const char *kp_describe_loop(struct kp_pool *pool, const struct kp_explanation *explanation)
{
    const struct kp_loop_summary *summary = explanation->overview.explained;
    if (!summary || !has_site(summary->loop))
        return "";
    return kp_format(pool, summary->loop->per_thread ? " · threads at %s" : " · loop at %s",
                     kp_loop_label(pool, summary->loop));
}

static const char *add_cause(struct kp_pool *pool, const char *text, const char *name, int64_t ns)
{
    return kp_format(pool, "%s%s%s %s", text, *text ? ", " : "", name,
                     kp_signed_duration(pool, ns));
}

static const char *describe_tail(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_tail *tail = &analysis->explanation.tail;
    int64_t least = (tail->slow_ns - tail->usual_ns) / CAUSE_DIVISOR;
    if (!tail->steps || least * CAUSE_DIVISOR < tail->usual_ns / CAUSE_DIVISOR)
        return "";
    const char *accounts = "", *lines = "";
    bool named[KP_ACCOUNT_COUNT] = {false};
    for (size_t i = 0; i < MOST_CAUSES; i++) {
        int largest = -1;
        for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
            if (!named[account] &&
                tail->accounts[account] > (largest < 0 ? least : tail->accounts[largest]))
                largest = account;
        if (largest >= 0) {
            named[largest] = true;
            accounts = add_cause(pool, accounts, kp_account_descriptions[largest].name,
                                 tail->accounts[largest]);
        }
        if (i < tail->lines.count && tail->lines.items[i].ns > least && tail->lines.items[i].site)
            lines = add_cause(
                pool, lines,
                kp_site_label(pool, &analysis->sites.all.items[tail->lines.items[i].site]),
                tail->lines.items[i].ns);
    }
    return kp_format(pool, " The slowest twentieth take %s more than usual ones%s%s%s%s.",
                     kp_duration(pool, tail->slow_ns - tail->usual_ns), *accounts ? ": " : "",
                     accounts, *lines ? "; by line, " : "", lines);
}

static void put_spread(struct kp_document *document, const struct kp_analysis *analysis,
                       struct kp_pool *pool)
{
    const struct kp_window *window = &analysis->explanation.window;
    const char *tail = describe_tail(pool, analysis);
    if (!window->idle && !*tail)
        return;
    const char *idle =
        window->idle
            ? kp_format(pool, "It is idle for %s%s, waiting for input; that is in no step. ",
                        analysis->timeline->survey ? "about " : "", kp_duration(pool, window->idle))
            : "";
    kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                 kp_format(pool, "%sA %s takes %s at the median, %s at p95 and %s at p99.%s", idle,
                           window->idle ? "request" : "step",
                           kp_duration(pool, window->median_step), kp_duration(pool, window->p95),
                           kp_duration(pool, window->p99), tail));
}

static bool is_inside(const struct kp_overview *overview, const struct kp_loop_summary *inner,
                      const struct kp_loop_summary *outer)
{
    while (inner->parent != KP_NONE)
        if ((inner = &overview->loops.items[inner->parent]) == outer)
            return true;
    return false;
}

/* A library has many loops inside a step, over layers and parameters. One that is seldom
 * entered is a phase of its own. */
static bool is_detail(const struct kp_overview *overview, const struct kp_loop_summary *summary)
{
    bool is_around = overview->explained && is_inside(overview, overview->explained, summary);
    return !summary->known && !is_around && summary->parent != KP_NONE &&
           summary->loop->under.position.file &&
           summary->loop->runs * SELDOM_DIVISOR > overview->loops.items[summary->parent].steps;
}

static const char *describe_other(struct kp_pool *pool, const struct kp_timeline *timeline,
                                  const struct kp_overview *overview,
                                  const struct kp_loop_summary *summary)
{
    const struct kp_known_loop *known = summary->known;
    const char *text = kp_quantity(pool, summary->steps, known ? known->unit : "step");
    if (summary->step_ns != KP_UNKNOWN)
        text = kp_format(pool, "%s of %s", text, kp_duration(pool, summary->step_ns));
    text = kp_format(pool, "%s, %.0f%% of the run", text, 100 * summary->share);
    if (summary->verdict != KP_VERDICT_UNKNOWN)
        text = kp_format(pool, "%s, %s", text, kp_verdict_word(timeline, summary->verdict));
    if (known && known->lead && summary->lead_ns != KP_UNKNOWN)
        text = kp_format(pool, "%s; %s %s", text, known->lead, kp_duration(pool, summary->lead_ns));
    const char *name = known ? kp_format(pool, "%s: ", known->name) : "";
    const char *where = !overview->explained                                ? "loop"
                        : is_inside(overview, summary, overview->explained) ? "inner loop"
                        : is_inside(overview, overview->explained, summary) ? "outer loop"
                                                                            : "other loop";
    return kp_format(pool, "%s at %s · %s%s", where, kp_site_label(pool, &summary->loop->site),
                     name, text);
}

static const char *describe_lead(struct kp_pool *pool, const struct kp_loop_summary *summary)
{
    const struct kp_known_loop *known = summary->known;
    return known && known->lead && summary->lead_ns != KP_UNKNOWN && summary->step_ns != KP_UNKNOWN
               ? kp_format(pool, "%s takes %s up to the first %s; then %s takes %s per %s",
                           known->lead, kp_duration(pool, summary->lead_ns), known->unit,
                           known->name, kp_duration(pool, summary->step_ns), known->unit)
               : NULL;
}

void kp_put_loops(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    const struct kp_overview *overview = &analysis->explanation.overview;
    put_spread(document, analysis, &scratch);
    const char *lead = overview->explained ? describe_lead(&scratch, overview->explained) : NULL;
    if (lead)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL, lead);
    size_t shown = 0, most = document->medium->brief ? MOST_BRIEF_LOOPS : SIZE_MAX;
    KP_EACH (summary, overview->loops)
        if (summary != overview->explained && !is_detail(overview, summary) && shown++ < most)
            kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                         describe_other(&scratch, analysis->timeline, overview, summary));
    if (shown > most)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     kp_format(&scratch, "and %zu more; --format json has them all", shown - most));
}

static const char *describe_fraction(struct kp_pool *pool, double every)
{
    static const char *const names[] = {[2] = "half", "third",  "quarter", "fifth", "sixth",
                                        "seventh",    "eighth", "ninth",   "tenth"};
    size_t whole = (size_t)llround(every);
    return whole < KP_COUNT(names) && names[whole] ? kp_format(pool, "a %s", names[whole])
                                                   : kp_format(pool, "1/%zu", whole);
}

void kp_put_occasions(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    const struct kp_explanation *explanation = &analysis->explanation;
    int64_t mean = explanation->window.duration / (int64_t)kp_steps_counted(&explanation->window);
    for (size_t i = 0; i < KP_MIN(explanation->overview.occasions.count, MOST_OCCASIONS); i++) {
        const struct kp_occasional *occasion = &explanation->overview.occasions.items[i];
        if ((double)occasion->ns >= KP_NOTABLE_SHARE * (double)mean)
            kp_put_block(
                document, KP_BLOCK_ASIDE, NULL,
                kp_format(&scratch,
                          "%s runs once every %.0f steps, so each is charged %s of it: %s.",
                          kp_site_label(&scratch, &analysis->sites.all.items[occasion->site]),
                          round(occasion->every), describe_fraction(&scratch, occasion->every),
                          kp_duration(&scratch, occasion->ns)));
    }
}
