/* Turns the Python functions, operators and ranges that were open during a call into its stack,
 * and those that were open between calls into samples.
 *
 * A trace is mostly such scopes, and lists them before the calls. They wait in a temporary file
 * until the calls are known; then only those with a call or a sample inside come back into memory.
 */
#pragma once

#include "analyzer/model/timeline.h"

#include <stdio.h>

enum {
    KP_DEEPEST_STACK = 4096
};

enum kp_scope_kind {
    KP_SCOPE_FUNCTION, /* named "file(line): function" */
    KP_SCOPE_STACK,    /* a whole stack of those, innermost first, joined by ';' */
    KP_SCOPE_OPERATOR,
    KP_SCOPE_RANGE,
};

struct kp_scope {
    int64_t start, end;
    uint32_t thread, label;
};

struct kp_scope_label {
    enum kp_scope_kind kind;
    uint32_t target; /* a stack's frame; otherwise a position */
};

struct kp_scopes {
    KP_ARRAY(struct kp_scope) recent;
    FILE *older;
    KP_ARRAY(struct kp_scope_label) labels;
    struct kp_map label_numbers, position_numbers, frame_numbers;
};

struct kp_builder;
struct kp_occasion;

void kp_scopes_deinit(struct kp_scopes *scopes);

void kp_add_scope(struct kp_builder *builder, enum kp_scope_kind kind, const char *name,
                  const struct kp_occasion *occasion);

/* A frame at this position under `caller`. Only a native one has a module. */
uint32_t kp_import_frame(struct kp_builder *builder, uint32_t caller, enum kp_language language,
                         uint32_t module, struct kp_position position);

void kp_refuse_depth(struct kp_builder *builder);

/* The calls must be in their final order. */
void kp_assign_stacks(struct kp_builder *builder);
