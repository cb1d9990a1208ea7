/* Which side holds the window. */
#pragma once

#include "analyzer/explain/graph/ledger.h"

/* A side that holds this much of a window, or of a gap between two, is named for it. */
#define KP_DECISIVE_SHARE 0.6

enum kp_verdict {
    KP_HOST_BOUND,
    KP_GPU_BOUND,
    KP_COPY_BOUND,
    KP_MIXED,
    KP_STARTUP,
    KP_NO_GPU_WORK,
    KP_VERDICT_UNKNOWN,
    KP_VERDICTS
};

extern const char *const kp_verdict_names[KP_VERDICTS];

/* Its name in a sentence, where a CPU is not called a GPU. */
const char *kp_verdict_word(const struct kp_timeline *timeline, enum kp_verdict verdict);

/* Shares of the window less `probe`. */
struct kp_shares {
    double host, gpu, copy, unattributed, startup;
    double communication; /* a part of `gpu` */
};

struct kp_shares kp_shares_of(const struct kp_ledger *ledger, const struct kp_window *window);
enum kp_verdict kp_judge(const struct kp_ledger *ledger, const struct kp_window *window);
