/* A rule looks for one kind of waste. Most name suspect calls and say how to fix one; they are
 * then judged line by line, each by a replay with that line fixed. To add a rule, write its file
 * and list it in findings.c. */
#pragma once

#include "analyzer/explain/graph/replay.h"
#include "analyzer/explain/host/scalars.h"
#include "analyzer/explain/rules/findings.h"

struct kp_inquiry;

enum kp_rule_trait {
    KP_SPECIFIC = 1 << 0,       /* it points at calls that should not be there */
    KP_BLOCKS_CAPTURE = 1 << 1, /* those calls cannot go in a graph */
    KP_ALWAYS_TOLD = 1 << 2,    /* users suspect it, so it is reported even when it gains nothing */
};

struct kp_rule {
    const char *name;
    unsigned traits;
    unsigned follows; /* it ranks below the worthwhile findings that have one of these traits */
    void (*find)(struct kp_inquiry *inquiry);
};

extern const struct kp_rule kp_alloc_in_loop_rule, kp_cold_measurement_rule, kp_device_gaps_rule,
    kp_host_stall_rule, kp_launch_bound_rule, kp_pageable_copy_rule, kp_recompile_rule,
    kp_redundant_call_rule, kp_round_trip_copy_rule, kp_scalar_access_rule, kp_small_grid_rule,
    kp_sync_in_loop_rule;

/* Advice that could change a program's results ends with the condition under which it does not. */
#define KP_FREE_CAVEAT \
    " A free also waits for the device: keep a wait where the host relies on that."
#define KP_GRAPH_CAVEAT \
    " A replay repeats the same arguments: keep what changes in device memory, updated in place."
#define KP_JIT_CAVEAT " Python code there runs only once: pass what changes as arguments."
#define KP_LATE_CAVEAT \
    " Fetch less often only if the host can act on the value late, and skip some."
#define KP_MERGE_CAVEAT \
    " Merge only where no thread touches what another writes, in this time step or the next."
#define KP_PARALLEL_CAVEAT " The elements must be independent, and the kernel must check its index."
#define KP_PINNED_CAVEAT \
    " An asynchronous copy then returns early: wait for it before you read or refill the buffer."
#define KP_RERUN_CAVEAT " If it updates data in place, give the extra runs a copy."
#define KP_RESIDENT_CAVEAT " That holds only if the host neither reads nor changes it in between."
#define KP_REUSE_CAVEAT " Clear it if a step needs zeros, and copy out what must outlast the step."
#define KP_WAIT_CAVEAT \
    " Keep a wait wherever the host or another stream uses a buffer that queued work also uses."

/* A finding's words: "LINE verb N nouns per step". A framework with no advice gets `general`. */
struct kp_wording {
    const char *verb, *noun;
    const char *general, *advice[KP_FRAMEWORKS];
    const struct kp_wording *mixed; /* for a line that also has suspects with another wording */
};

struct kp_suspect {
    uint32_t call, site;
    const struct kp_wording *wording; /* NULL if the call is not counted but goes with the fix */
};

/* What a framework spends on the host, between driver calls. */
struct kp_overheads {
    int64_t usual;    /* on one small statement, such as an access or a sync */
    int64_t longest;  /* on that, at most: a longer gap holds other work too */
    int64_t dispatch; /* on one launch, at most */
    int64_t stall;    /* on anything, such as entering a backward pass */
};

struct kp_inquiry {
    struct kp_evidence evidence;
    const struct kp_rule *rule;
    KP_ARRAY(struct kp_suspect) suspects;
    struct kp_plan plan;
    struct kp_schedule *schedule;
    /* For each call, the median gap between its stack and the one before it. It tells what the code
     * there does from a hiccup. */
    const int64_t *usual_gaps;
    struct kp_overheads overheads[KP_FRAMEWORKS];
    bool skips; /* some step starts later than its calls imply */
    kp_findings *findings;
    struct kp_pool *pool;
};

/* Changes the inquiry's plan as the fix would change this call. */
typedef void kp_fix(struct kp_inquiry *inquiry, uint32_t call);

static inline const struct kp_call *kp_call_at(const struct kp_inquiry *inquiry, uint32_t call)
{
    return &inquiry->evidence.timeline->calls.items[call];
}

static inline uint32_t kp_site_of(const struct kp_inquiry *inquiry, uint32_t call)
{
    return inquiry->evidence.sites->of_call[call];
}

static inline enum kp_framework kp_framework_at(const struct kp_inquiry *inquiry, uint32_t call)
{
    return inquiry->evidence.sites->all.items[kp_site_of(inquiry, call)].framework;
}

void kp_suspect(struct kp_inquiry *inquiry, uint32_t call, uint32_t site,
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

/* Adds what a sampled window misses: the loop's loads, or else its stalls. */
void kp_judge_rare_events(struct kp_inquiry *inquiry, bool loads, const struct kp_wording *wording);

/* The usual fix: the call is gone, and so is the framework's work that leads up to it. */
void kp_remove_statement(struct kp_inquiry *inquiry, uint32_t call);
void kp_remove_overhead_before(struct kp_inquiry *inquiry, uint32_t call);

/* Host work also slows the framework's code that runs next: it has objects to free, and leaves the
 * caches cold. This takes that off the following gaps, up to half of each, and leaves alone those
 * too long to be the framework's. */
void kp_remove_aftermath(struct kp_inquiry *inquiry, uint32_t call, int64_t removed);

/* An unusual gap up to this long is the machine's noise, and goes with the code it interrupted. */
enum {
    KP_HICCUP_NS = 3000000
};

struct kp_overheads kp_overheads_of(enum kp_framework framework, int64_t usual_launch,
                                    size_t launches_per_step);

/* In the window's first step. */
size_t kp_launches_per_step(const struct kp_evidence *evidence);

static inline struct kp_overheads kp_overheads_at(const struct kp_inquiry *inquiry, uint32_t call)
{
    enum kp_framework framework = kp_framework_at(inquiry, call);
    /* Python that calls the driver by some other way is much like CuPy. */
    bool other_python = kp_is_bare(framework) && kp_call_at(inquiry, call)->python_stack;
    return inquiry->overheads[other_python ? KP_CUPY : framework];
}

/* Whether the gap before a call regularly holds more than the framework's own work. */
bool kp_stalls_regularly(const struct kp_inquiry *inquiry, uint32_t call);

/* The part of the plan's gap before a call that lies inside the window. */
int64_t kp_gap_inside(const struct kp_inquiry *inquiry, uint32_t call);
