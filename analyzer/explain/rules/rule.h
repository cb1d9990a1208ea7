/* A rule looks for one kind of waste. Most name suspect calls and say how to fix one; they are
 * then judged line by line, each by a replay with that line fixed. To add a rule, define
 * kp_NAME_rule in a file of its own in kinds/, and name it in RULES in findings.c. */
#pragma once

#include "analyzer/explain/graph/replay.h"
#include "analyzer/explain/host/scalars.h"
#include "analyzer/explain/rules/findings.h"

enum kp_rule_trait {
    KP_SPECIFIC = 1 << 0,       /* it points at calls that should not be there */
    KP_BLOCKS_CAPTURE = 1 << 1, /* those calls cannot go in a graph */
    KP_ALWAYS_TOLD = 1 << 2,    /* users suspect it, so it is reported even when it gains nothing */
    KP_ENDS_FETCHES = 1 << 3,   /* its fix also ends a line's waiting for a helper's read */
    KP_OWNS_SETUPS = 1 << 4,    /* the rare events in a library's set-up are its to judge */
    KP_NO_OVERHEAD = 1 << 5,    /* without a gain, it points at the work itself and comes last */
    KP_ENDS_WAITS = 1 << 6,     /* its fix takes a line's blocking calls away */
};

/* What happens in this share of the steps happens in each: the first and last may be cut short. */
#define KP_EACH_STEP 0.9

struct kp_rule {
    const char *name;
    unsigned traits;
    unsigned follows; /* it ranks below the worthwhile findings that have one of these traits */
    void (*find)(struct kp_inquiry *inquiry);
};

/* A finding's words: "LINE verb N nouns per step". A framework may have its own advice on `topic`.
 */
struct kp_wording {
    const char *verb, *noun;
    const char *advice, *topic;
    const struct kp_wording *mixed; /* for a line that also has suspects with another wording */
};

/* Changes the inquiry's plan as the fix would change this call. */
typedef void kp_fix(struct kp_inquiry *inquiry, uint32_t call);

static inline const struct kp_call *kp_call_at(const struct kp_inquiry *inquiry, uint32_t call)
{
    return &inquiry->timeline->calls.items[call];
}

static inline uint32_t kp_site_of(const struct kp_inquiry *inquiry, uint32_t call)
{
    return inquiry->sites->of_call[call];
}

static inline const struct kp_framework *kp_framework_at(const struct kp_inquiry *inquiry,
                                                         uint32_t call)
{
    return kp_framework_of_site(&inquiry->sites->all.items[kp_site_of(inquiry, call)]);
}

void kp_suspect(struct kp_inquiry *inquiry, uint32_t call, uint32_t site,
                const struct kp_wording *wording);

uint32_t kp_stack_of_call(const struct kp_inquiry *inquiry, uint32_t call);

/* Whether a file or function of the stack, not of the user's Python, holds one of these parts; see
 * kp_contains_any. */
bool kp_stack_shows(const struct kp_stacks *stacks, uint32_t stack, const char *const *parts);

/* The first of the framework's tips on the topic that fits the stack, or NULL. */
const struct kp_tip *kp_tip_for(const struct kp_inquiry *inquiry, uint32_t site, uint32_t stack,
                                const char *topic);

/* Adds the calls that go with the advice on the suspects' lines, and blames all that one setting
 * mends on one line; see kp_tip. */
void kp_suspect_helpers(struct kp_inquiry *inquiry);

/* Adds the kernels on single elements among a line's many reads. Returns, by site, whether it has
 * any. */
const bool *kp_suspect_element_work(struct kp_inquiry *inquiry, struct kp_pool *pool);

/* A wait that a library makes in the course of its work is not the user's to rewrite. Returns the
 * library's frame if this is one, and the tip has no way round it; else NULL. */
const struct kp_stack_frame *kp_library_that_waits(const struct kp_inquiry *inquiry, uint32_t site,
                                                   uint32_t stack, const struct kp_tip *tip);

void kp_advise(const struct kp_inquiry *inquiry, struct kp_finding *finding, uint32_t stack,
               const struct kp_wording *wording);

/* Shown calls in order, keeps their allocations in `allocations`. For a free, returns the call that
 * allocated its buffer; otherwise KP_NONE. */
uint32_t kp_pair_allocation(const struct kp_inquiry *inquiry, struct kp_map *allocations,
                            uint32_t index);

/* Makes a finding for each line with suspects that recur, the costliest lines first. */
void kp_judge_lines(struct kp_inquiry *inquiry, kp_fix *fix);

/* For rules that judge by themselves: start a plan, change it, and see what it gains (or NaN)
 * to fix `count` things in the window. */
void kp_reset_plan(struct kp_inquiry *inquiry);
double kp_predict(const struct kp_inquiry *inquiry, size_t count);

/* `count` is over the window. The summary may be replaced. Returns NULL if the gain is too small
 * to mention. */
struct kp_finding *kp_add_finding(struct kp_inquiry *inquiry, uint32_t site, size_t count,
                                  double speedup, const struct kp_wording *wording);

/* "LINE verb N nouns per step.", or "... in N steps." */
const char *kp_summarize(const struct kp_inquiry *inquiry, uint32_t site, size_t count,
                         size_t steps, const struct kp_wording *wording);

/* Whether a rule that has run already made a finding of this line. */
bool kp_is_blamed(const struct kp_inquiry *inquiry, uint32_t site, const char *rule);

/* Adds what a sampled window misses: the loop's loads, or else its stalls. */
void kp_judge_rare_events(struct kp_inquiry *inquiry, bool loads, const struct kp_wording *wording);

/* The usual fix: the call is gone, and so is the framework's work that leads up to it. */
void kp_remove_statement(struct kp_inquiry *inquiry, uint32_t call);
void kp_remove_overhead_before(struct kp_inquiry *inquiry, uint32_t call);

/* For a gap in which the thread sleeps until the device calls back. */
uint32_t kp_line_of_sleep(const struct kp_inquiry *inquiry, uint32_t call);
void kp_remove_sleep(struct kp_inquiry *inquiry, uint32_t call);

/* Fills the inquiry's `fetches`. */
void kp_find_fetches(struct kp_inquiry *inquiry);

/* Takes out of every gap what this line, or any if KP_NONE, spends on a helper's reads. */
void kp_remove_fetching(struct kp_inquiry *inquiry, uint32_t site);

/* How much of the gap before a call is spent in the statement that makes it. */
int64_t kp_own_part_of_gap(const struct kp_inquiry *inquiry, uint32_t call);

/* Host work also slows the framework's code that runs next: it has objects to free, and leaves the
 * caches cold. This takes that off the following gaps, up to half of each, and leaves alone those
 * too long to be the framework's. */
void kp_remove_aftermath(struct kp_inquiry *inquiry, uint32_t call, int64_t removed);

/* An unusual gap up to this long is the machine's noise, and goes with the code it interrupted. */
enum {
    KP_HICCUP_NS = 3000000
};

enum {
    KP_BULK_BYTES = 64 << 10 /* the driver takes a smaller pageable upload without waiting */
};

/* For a copy's bytes alone, to or from pinned memory. */
int64_t kp_pinned_copy_time(const struct kp_inquiry *inquiry, const struct kp_call *call);

bool kp_is_slow_call(const struct kp_inquiry *inquiry, uint32_t index);

void kp_find_overheads(struct kp_inquiry *inquiry);

/* In the window's first step. */
size_t kp_launches_per_step(const struct kp_inquiry *inquiry);

static inline struct kp_overheads kp_overheads_at(const struct kp_inquiry *inquiry, uint32_t call)
{
    if (!kp_framework_at(inquiry, call)->bare)
        return inquiry->any_framework;
    return kp_call_at(inquiry, call)->python_stack ? inquiry->bare_python : inquiry->native;
}

/* The part of the plan's gap before a call that lies inside the window. */
int64_t kp_gap_inside(const struct kp_inquiry *inquiry, uint32_t call);
