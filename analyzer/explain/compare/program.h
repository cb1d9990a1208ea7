/* A side's `program` account by package, line and function, and the gap between two sides'. */
#pragma once

#include "analyzer/explain/analysis.h"

/* Times are per step. Whatever is not known is NULL or 0. */
struct kp_portion {
    const char *name;            /* for people */
    struct kp_position position; /* a function's has no line */
    const char *package;
    enum kp_state state; /* of a part or a function */
    uint32_t line;       /* a function's, among the side's lines */
    const char *text;    /* a line's */
    const char *entry;   /* the function that a line spends most in, of those that it calls */
    double ns;
    uint64_t key; /* equal for the same part, or for the same function under any line */
};

typedef KP_ARRAY(struct kp_portion) kp_portions;

/* Each list adds up to the account. Zeroed, it is empty. */
struct kp_side_program {
    kp_portions parts, lines, functions;
    size_t samples;
    bool rough;            /* each run had too few */
    struct kp_map numbers; /* within each list */
};

/* Each of the run's nanoseconds counts for `weight`. */
void kp_add_program(struct kp_side_program *program, const struct kp_analysis *analysis,
                    double weight, struct kp_pool *pool);
void kp_scale_program(struct kp_side_program *program, double factor);

typedef KP_ARRAY(struct kp_portion_gap) kp_portion_gaps;

struct kp_portion_gap {
    const struct kp_portion *portion; /* the subject's, if it has one */
    /* The reference's and the subject's. NaN where time that was not sampled might be its. */
    double ns[2];
    kp_portion_gaps functions; /* of a line */
};

/* Each list has the largest gap first. */
struct kp_program_gap {
    kp_portion_gaps parts, lines;
};

struct kp_program_gap kp_subtract_programs(const struct kp_side_program *reference,
                                           const struct kp_side_program *subject,
                                           struct kp_pool *pool);

static inline double kp_gap_of(const struct kp_portion_gap *gap)
{
    return gap->ns[1] - gap->ns[0];
}
