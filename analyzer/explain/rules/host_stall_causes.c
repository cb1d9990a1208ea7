/* The stalls that samples explain: each cause is replayed with its share of every gap gone. */
#include "analyzer/explain/rules/stalls.h"

#include "analyzer/explain/host/lines.h"

enum {
    MOST_CAUSES = 6,        /* each costs a replay */
    SMALLEST_DIVISOR = 100, /* of the window; a smaller cause gains too little to mention */
};

struct cause {
    uint64_t key;
    double ns;      /* over the window, in every thread's gaps, which may overlap */
    double on_path; /* the part of it that is in the ledger */
    size_t samples;
    KP_ARRAY(struct sighting) sightings;
};

struct sighting {
    const struct kp_activity *activity;
    double ns;
};

struct causes {
    KP_ARRAY(struct cause) all;
    struct kp_map numbers;
};

/* Like gaps that are tested alike, taken together. */
struct group {
    const struct kp_mixture *mixture;
    struct kp_stall_test test;
    bool helps;         /* they are a helper thread's */
    double ns, squares; /* the sums of their lengths, and of the squares of those */
    double on_path;
    double share; /* of the cause that is being tried */
};

struct member {
    uint32_t call, group;
};

struct groups {
    KP_ARRAY(struct group) all;
    KP_ARRAY(struct member) members;
};

static void group_gaps(struct groups *groups, const struct kp_inquiry *inquiry)
{
    KP_SCRATCH_MAP(numbers);
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_mixture *mixture = kp_mixture_at(inquiry, index);
        if (!mixture || !kp_may_stall(inquiry, index) || inquiry->plan.calls[index].sleeps)
            continue;
        uint32_t number = kp_map_number(&numbers, (uintptr_t)mixture);
        if (number > groups->all.count)
            KP_PUSH(groups->all,
                    (struct group){mixture,
                                   kp_test_for_stalls(inquiry, index, (int64_t)mixture->length)});
        groups->all.items[number - 1].helps =
            kp_raw_stacks_of(inquiry->timeline, inquiry->sites, index).waiter;
        double gap = (double)kp_gap_inside(inquiry, index);
        groups->all.items[number - 1].ns += gap;
        groups->all.items[number - 1].squares += gap * gap;
        KP_PUSH(groups->members, (struct member){index, number - 1});
    }
    /* What `program` gave up to `probe`, its charges give up in proportion. */
    const struct kp_ledger *ledger = inquiry->ledger;
    int64_t charged = 0;
    KP_EACH (charge, ledger->charges)
        charged += charge->account == KP_ACCOUNT_PROGRAM ? charge->ns : 0;
    double kept = (double)ledger->ns[KP_ACCOUNT_PROGRAM] / (double)KP_MAX(charged, 1);
    KP_EACH (charge, ledger->charges) {
        if (charge->account != KP_ACCOUNT_PROGRAM || charge->slept > 0)
            continue;
        const struct kp_mixture *mixture =
            kp_mixture_of(inquiry->gaps, charge->after, charge->call);
        uint32_t number = kp_map_get(&numbers, (uintptr_t)mixture);
        if (number)
            groups->all.items[number - 1].on_path += kept * (double)charge->ns;
    }
}

static void gather_causes(struct causes *causes, const struct groups *groups,
                          const struct kp_inquiry *inquiry)
{
    KP_EACH (group, groups->all)
        KP_EACH (activity, group->mixture->activities) {
            if (!kp_is_stall(activity, group->test) || activity->compiles ||
                kp_awaits_fetch(inquiry, activity))
                continue;
            uint64_t key = kp_cause_key(activity);
            struct cause *cause = KP_AT(causes->all, kp_map_number(&causes->numbers, key) - 1);
            cause->key = key;
            cause->ns += activity->share * group->ns;
            cause->on_path += activity->share * group->on_path;
            cause->samples += activity->samples;
            KP_PUSH(cause->sightings, (struct sighting){activity, activity->share * group->ns});
        }
}

/* The deepest frame beneath which most of the cause's time lies. */
static uint32_t main_stack(const struct kp_stacks *stacks, const struct cause *cause, uint32_t site)
{
    KP_SCRATCH(scratch);
    double *beneath = KP_NEW(&scratch, double, stacks->frames.count), total = 0;
    KP_EACH (sighting, cause->sightings)
        if (sighting->activity->blame.site == site) {
            beneath[sighting->activity->blame.stack] += sighting->ns;
            total += sighting->ns;
        }
    const struct kp_stack_frame *frames = stacks->frames.items;
    uint32_t at = (uint32_t)stacks->frames.count - 1;
    for (; at && beneath[at] * 2 <= total; at--)
        beneath[frames[at].caller] += beneath[at];

    /* One function beneath that may hold most of it too, though none of its lines does. */
    uint32_t heaviest = 0;
    for (uint32_t i = at + 1; i < stacks->frames.count; i++)
        if (frames[i].caller == at && beneath[i] > (heaviest ? beneath[heaviest] : 0))
            heaviest = i;
    double in_function = 0;
    for (uint32_t i = at + 1; heaviest && i < stacks->frames.count; i++)
        if (frames[i].caller == at &&
            frames[i].position.function == frames[heaviest].position.function)
            in_function += beneath[i];
    return in_function * 2 > total ? heaviest : at;
}

static const struct kp_activity *main_line(const struct kp_inquiry *inquiry,
                                           const struct cause *cause)
{
    KP_SCRATCH(scratch);
    double *by_site = KP_NEW(&scratch, double, inquiry->sites->all.count);
    const struct kp_activity *largest = cause->sightings.items[0].activity;
    KP_EACH (sighting, cause->sightings)
        if ((by_site[sighting->activity->blame.site] += sighting->ns) >
            by_site[largest->blame.site])
            largest = sighting->activity;
    return largest;
}

/* Takes the cause out of the plan. Returns in how many of the critical gaps it is about as long as
 * it usually is. */
static size_t remove_cause(struct kp_inquiry *inquiry, struct groups *groups,
                           const struct cause *cause)
{
    /* A helper that idles through the cause must not hold the replay back in its stead. */
    KP_SCRATCH_MAP(seen);
    KP_EACH (sighting, cause->sightings)
        kp_map_put(&seen, kp_mix(sighting->activity->stack, sighting->activity->state), 1);
    double squares = 0;
    KP_EACH (group, groups->all) {
        group->share = 0;
        KP_EACH (activity, group->mixture->activities)
            if ((kp_is_stall(activity, group->test) && kp_cause_key(activity) == cause->key) ||
                (group->helps && kp_map_get(&seen, kp_mix(activity->stack, activity->state))))
                group->share += activity->share;
        squares += group->share * group->share * group->squares;
    }
    size_t count = 0;
    KP_EACH (member, groups->members) {
        double removed =
            groups->all.items[member->group].share * (double)kp_gap_inside(inquiry, member->call);
        inquiry->plan.calls[member->call].gap -= (int64_t)removed;
        count += removed * 4 >= squares / cause->ns &&
                 inquiry->ledger->critical_calls[member->call].before;
    }
    return KP_MAX(count, 1);
}

static int compare_causes(const void *left, const void *right)
{
    return KP_ORDER(((const struct cause *)right)->ns, ((const struct cause *)left)->ns);
}

void kp_judge_causes(struct kp_inquiry *inquiry, const struct kp_wording *wording)
{
    struct groups groups = {0};
    struct causes causes = {0};
    kp_reset_plan(inquiry);
    group_gaps(&groups, inquiry);
    gather_causes(&causes, &groups, inquiry);
    KP_SORT(causes.all, compare_causes);
    size_t judged = 0;
    KP_EACH (cause, causes.all) {
        if (judged < MOST_CAUSES && cause->samples >= KP_TELLING_SAMPLES &&
            cause->on_path * SMALLEST_DIVISOR > (double)inquiry->window->duration) {
            judged++;
            const struct kp_activity *activity = main_line(inquiry, cause);
            size_t count = remove_cause(inquiry, &groups, cause);
            struct kp_finding *finding = kp_add_finding(inquiry, activity->blame.site, count,
                                                        kp_predict(inquiry, count), wording);
            if (finding)
                kp_name_cause(inquiry, finding, activity,
                              main_stack(inquiry->gaps->stacks, cause, finding->site),
                              (int64_t)(cause->on_path / (double)kp_steps_counted(inquiry->window)),
                              NULL);
            kp_reset_plan(inquiry);
        }
        free(cause->sightings.items);
    }
    free(groups.all.items);
    free(groups.members.items);
    free(causes.all.items);
    kp_map_deinit(&causes.numbers);
}
