/* What the source's own loops and branches say of a line, where the trace has them. */
#pragma once

#include "analyzer/model/timeline.h"

struct kp_statement {
    struct kp_construct construct;
    const struct kp_statement *outer; /* NULL for a whole file */
};

/* By file and then by line, outer ones first. */
typedef KP_ARRAY(struct kp_statement) kp_statements;

kp_statements kp_sort_statements(const struct kp_timeline *timeline, struct kp_pool *pool);

/* The innermost that holds the position; NULL if nothing is known of its file. */
const struct kp_statement *kp_statement_at(const kp_statements *statements,
                                           const struct kp_position *position);

/* From this one outward, but not beyond its function. NULL if there is none. */
const struct kp_statement *kp_enclosing(const struct kp_statement *statement,
                                        enum kp_construct_kind kind);

static inline bool kp_holds_line(const struct kp_statement *statement, uint32_t line)
{
    return statement->construct.line <= line && line <= statement->construct.last;
}

/* Whether a branch can leave out the line, which `statement` holds, and yet run `other`. With
 * `other` 0, whether any can. */
bool kp_may_skip(const kp_statements *statements, const struct kp_statement *statement,
                 uint32_t line, uint32_t other);

/* Whether `later` is in an arm that cannot follow the one of `line` until a loop comes round. */
bool kp_excludes(const struct kp_statement *statement, uint32_t line, uint32_t later);
