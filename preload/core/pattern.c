#include "preload/core/pattern.h"

#include "preload/base/hot.h"
#include "preload/base/id_cache.h"
#include "preload/core/backend.h"
#include "preload/core/session.h"

enum {
    SHORTEST_ABSENCE = 128,
    LONGEST_PERIOD = 1 << 17,
    SHORTEST_WAIT_NS = 20000,
    LONGEST_GAP_NS = 1000 * 1000,
    GRAPH_WEIGHT = 32, /* its nodes are not known, but each is timed */
    LEARNED_WORDS = 1 << 12,
};

struct kp_pattern kp_pattern;

/* A bit for each hash. Where two sites share one, the others of a new phase still stand out. */
static _Atomic uint64_t learned[LEARNED_WORDS];

/* The period with which the site has now come back twice running, or 0. */
static uint32_t note_visit(struct kp_recurrences *sites, uint64_t key, uint32_t position)
{
    struct kp_recurrence *site = &sites->slots[key % KP_SITE_SLOTS];
    if (site->key != key >> 32)
        *site = (struct kp_recurrence){(uint32_t)(key >> 32), position, position};
    uint32_t absence = position - site->seen, before = site->period;
    site->seen = position;
    if (absence < SHORTEST_ABSENCE)
        return 0;
    uint32_t period = site->period = position - site->returned;
    site->returned = position;
    bool repeats = period - period / 8 <= before && before <= period + period / 8;
    return repeats && period <= LONGEST_PERIOD ? period : 0;
}

/* Returns whether there are now too many strangers. One that recurs is enough. */
static bool note_if_new(uint64_t key, uint64_t position, bool submitted, bool recurs)
{
    enum kp_new_sites treatment = KP_PEEK(kp_pattern.new_sites);
    _Atomic uint64_t *word = &learned[key / 64 % LEARNED_WORDS];
    uint64_t bit = 1ULL << key % 64;
    if (treatment == KP_IGNORE_SITES || KP_PEEK(*word) & bit)
        return false;
    if (treatment == KP_COUNT_STRANGERS) {
        kp_pattern.strangers += recurs ? KP_MOST_STRANGERS : submitted;
        return kp_pattern.strangers >= KP_MOST_STRANGERS;
    }
    *word |= bit;
    kp_pattern.last_learned = position;
    return false;
}

static bool submits(const struct kp_call_record *call)
{
    return kp_is_submission(kp_categories[call->function]) && !call->result &&
           !(call->flags & KP_CAPTURED);
}

static bool note_call(struct kp_recurrences *sites, const struct kp_call_record *call,
                      bool submitted, uint64_t position)
{
    if (call->duration >= SHORTEST_WAIT_NS)
        kp_pattern.waiting_ns += call->duration;

    /* Other calls' objects are handles, which may be new in every step. */
    uint64_t key = kp_hash((submitted ? call->object << 16 : 0) | call->function,
                           (uint64_t)call->python_stack << 32 | call->native_stack);
    /* Threads share a state by chance, so one's visit after another's shows no period. */
    uint32_t period = note_visit(sites, key ^ (uint64_t)call->thread << 32, (uint32_t)position);
    bool longer = period > KP_PEEK(kp_pattern.longest_period);
    if (longer)
        kp_pattern.longest_period = period;
    return note_if_new(key, position, submitted, period) || longer;
}

KP_HOT bool kp_pattern_note(struct kp_recurrences *sites, const struct kp_call_record *calls,
                            size_t count)
{
    uint64_t first = KP_PEEK(kp_pattern.operations), operations = 0, busy = 0;
    bool due = false;
    for (const struct kp_call_record *call = calls; call < calls + count; call++) {
        bool submitted = submits(call);
        if (submitted)
            operations += kp_categories[call->function] == KP_GRAPH_LAUNCH ? GRAPH_WEIGHT : 1;
        uint64_t gap = call->start > sites->last_end ? call->start - sites->last_end : 0;
        busy += (gap < LONGEST_GAP_NS ? gap : LONGEST_GAP_NS) + call->duration;
        sites->last_end = call->start + call->duration;
        due |= note_call(sites, call, submitted, first + operations);
    }
    busy += atomic_fetch_add(&kp_pattern.busy_ns, busy);
    /* A program that only tidies up needs no window. */
    if (!operations)
        return due;
    uint64_t position = atomic_fetch_add(&kp_pattern.operations, operations) + operations;
    return due || position >= KP_PEEK(kp_pattern.alarm) || busy >= KP_PEEK(kp_pattern.busy_alarm);
}
