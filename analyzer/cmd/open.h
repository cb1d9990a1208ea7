/* From the paths on a command line to explained traces. The functions say what went wrong, and
 * return an exit status. */
#pragma once

#include "analyzer/explain/analysis.h"
#include "analyzer/load/input/inputs.h"
#include "analyzer/util/files.h"

// clang-format off
#define KP_LOOP_OPTIONS \
    {"loop", 'K', "FILE:LINE", "take the innermost loop that holds this line"}, \
    {"own", 'Y', "PATH", "count only source files whose paths hold this as your code; may be repeated"}
#define KP_WINDOW_OPTIONS(whole_help) \
    KP_LOOP_OPTIONS, \
    {"whole", 'H', NULL, whole_help}, \
    {"range", 'R', "NAME", "take the ranges of this name as the steps; if there is just one, look inside it"}
// clang-format on

/* Whether the key is one of those options; if so, takes it, or exits if it cannot be meant. */
bool kp_take_window_option(struct kp_window_choice *window, int key, const char *value);

/* Adds the traces that a command's operands, which end with NULL, stand for. It refuses one that
 * does not exist, or is also `output`, the value of -o or NULL. Damage is told on opening. */
int kp_collect_operands(struct kp_trace_inputs *inputs, char **operands, const char *output);

struct kp_open_options {
    struct kp_window_choice window;
    bool abridge;       /* keep only excerpts of a long recording, unless all of it is the window */
    bool may_lack_loop; /* say nothing if the chosen loop is not there */
    bool store_symbols; /* in the traces of processes that have ended */
};

/* It points into itself, so it must not be moved. */
struct kp_trace {
    struct kp_timeline timeline;
    struct kp_analysis analysis;
    bool lacks_loop; /* the chosen one */
    bool is_unreadable;
};

/* The trace must be closed whatever the outcome. A `path` is that of a plain .kpt file. */
int kp_open_input(struct kp_trace *trace, const struct kp_trace_input *input,
                  const struct kp_open_options *options);
int kp_open_trace(struct kp_trace *trace, const char *path, const struct kp_open_options *options);
void kp_close_trace(struct kp_trace *trace);
