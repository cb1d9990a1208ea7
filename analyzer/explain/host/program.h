/* The critical path by stack: which function, in which state, beneath which of the user's lines.
 *
 * Stacks and frames are indices into the analysis's `stacks`, and sites into its `sites`. Times are
 * over the window, without kprobe's own cost.
 */
#pragma once

#include "analyzer/explain/graph/ledger.h"
#include "analyzer/explain/host/gaps.h"

struct kp_path_row {
    uint32_t stack;
    uint32_t line; /* the stack's frame that is the user's line, or 0; those beneath it are `via` */
    uint32_t site;
    enum kp_account account;
    enum kp_state state; /* KP_UNSAMPLED in every account but `program` */
    const char *name;    /* in those: the driver's function, or the kernel's symbol; may be NULL */
    const char *package; /* for KP_RUNNING: see kp_program_part */
    uint32_t holder;     /* for KP_GIL: the site of the thread that held it, or 0 */
    int64_t ns;
};

typedef KP_ARRAY(struct kp_path_row) kp_path_rows;

/* A part of the `program` account. Running time belongs to the innermost frame's package; that in
 * the language's own library goes to whoever called it, and that on a line which calls straight
 * into a framework's native code to the framework. */
struct kp_program_part {
    enum kp_state state;
    const char *package; /* for KP_RUNNING; NULL is the user's own code */
    int64_t ns;
};

/* The `program` time in one function itself, under one line and in one state. */
struct kp_program_function {
    uint32_t frame; /* its costliest; if that is `line`, the time is the line's own */
    uint32_t line, site;
    enum kp_state state;
    uint32_t holder;
    int64_t ns;
    bool has_namesake; /* under this line, in another file */
};

/* Each list has the largest first. */
struct kp_program {
    /* The rows of each account add up to the ledger's figure. `probe` has none. */
    kp_path_rows rows;
    KP_ARRAY(struct kp_program_part) parts;         /* they add up to `program` */
    KP_ARRAY(struct kp_program_function) functions; /* likewise */
    size_t samples;                                 /* on which the split rests */
    bool rough; /* there are some, but too few for a share to be within ten points */
};

void kp_split_path(struct kp_program *program, const struct kp_ledger *ledger, struct kp_gaps *gaps,
                   struct kp_pool *pool);

/* The `program` rows, for a listing that spells out each stack. If they are very many, the stacks
 * of small ones are cut short, and those that then agree are joined. */
kp_path_rows kp_list_program(const struct kp_program *program, const struct kp_stacks *stacks,
                             struct kp_pool *pool);

/* "your code", "torch", "garbage collection", "the GIL", "blocked" or "unsampled". */
const char *kp_part_name(const struct kp_program_part *part);
