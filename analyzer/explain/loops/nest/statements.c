#include "analyzer/explain/loops/nest/statements.h"

enum {
    /* No compiler takes deeper or longer code; they bound the work that a crafted trace causes. */
    DEEPEST = 256,
    MOST_BRANCHES = 4096,
};

static int compare_statements(const void *left, const void *right)
{
    const struct kp_construct *a = left, *b = right;
    if (a->file != b->file)
        return KP_ORDER((uintptr_t)a->file, (uintptr_t)b->file);
    if (a->line != b->line)
        return KP_ORDER(a->line, b->line);
    return a->last != b->last ? KP_ORDER(b->last, a->last) : KP_ORDER(a->kind, b->kind);
}

kp_statements kp_sort_statements(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    kp_statements all = {0};
    KP_EACH (construct, timeline->constructs)
        KP_PUSH_IN(pool, all, (struct kp_statement){*construct});
    KP_SORT(all, compare_statements);
    const struct kp_statement *open = NULL;
    int depth = 0;
    KP_EACH (statement, all) {
        for (; open && (open->construct.file != statement->construct.file ||
                        open->construct.last < statement->construct.last || depth == DEEPEST);
             depth--)
            open = open->outer;
        statement->outer = open;
        open = statement;
        depth++;
    }
    return all;
}

/* How many begin in an earlier file, or on this line or before it. */
static size_t count_up_to(const kp_statements *statements, const char *file, uint32_t line)
{
    size_t low = 0, high = statements->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct kp_construct *at = &statements->items[middle].construct;
        if (at->file == file ? at->line <= line : (uintptr_t)at->file < (uintptr_t)file)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct kp_statement *kp_statement_at(const kp_statements *statements,
                                           const struct kp_position *position)
{
    size_t count = position->file ? count_up_to(statements, position->file, position->line) : 0;
    const struct kp_statement *found = count ? &statements->items[count - 1] : NULL;
    if (found && found->construct.file != position->file)
        return NULL;
    while (found && !kp_holds_line(found, position->line))
        found = found->outer;
    return found;
}

const struct kp_statement *kp_enclosing(const struct kp_statement *statement,
                                        enum kp_construct_kind kind)
{
    for (; statement && statement->construct.kind != kind; statement = statement->outer)
        if (statement->construct.kind == KP_CONSTRUCT_SCOPE)
            return NULL;
    return statement;
}

static bool is_in_arm(const struct kp_construct *branch, uint32_t line)
{
    return branch->body <= line && line <= branch->last;
}

static bool is_passed_over(const struct kp_construct *branch, uint32_t line)
{
    return branch->last < line && line < branch->next;
}

bool kp_may_skip(const kp_statements *statements, const struct kp_statement *statement,
                 uint32_t line, uint32_t other)
{
    const struct kp_statement *scope = kp_enclosing(statement, KP_CONSTRUCT_SCOPE);
    const struct kp_statement *end =
        statements->items + count_up_to(statements, statement->construct.file, line);
    const struct kp_statement *first = scope ? scope : statement;
    for (const struct kp_statement *at = end - KP_MIN(end - first, MOST_BRANCHES); at < end; at++) {
        const struct kp_construct *branch = &at->construct;
        if (branch->kind == KP_CONSTRUCT_BRANCH &&
            ((is_in_arm(branch, line) && !is_in_arm(branch, other)) ||
             (is_passed_over(branch, line) && !is_passed_over(branch, other))) &&
            kp_enclosing(at, KP_CONSTRUCT_SCOPE) == scope)
            return true;
    }
    return false;
}

bool kp_excludes(const struct kp_statement *statement, uint32_t line, uint32_t later)
{
    for (; (statement = kp_enclosing(statement, KP_CONSTRUCT_BRANCH)); statement = statement->outer)
        if (is_in_arm(&statement->construct, line) && is_passed_over(&statement->construct, later))
            return true;
    return false;
}
