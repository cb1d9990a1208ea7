#include "analyzer/load/constructs/c_statements.h"

#include "analyzer/load/constructs/c_tokens.h"

#include <string.h>

enum {
    MOST_NESTED = 256, /* statements and brackets */
    /* Until it is known, a branch's `next` is one of these, which no line is as high as. */
    AFTER_BREAK = 1 << 30,
    AFTER_LOOP,
    AFTER_SCOPE,
    AFTER_CHOICE,
};

struct scan {
    const struct kp_c_token *tokens, *at, *end;
    kp_constructs constructs;
    struct kp_pool *pool;
    uint32_t depth;
    uint32_t taken_line; /* the last of the latest construct that has several */
    bool in_function, failed;
};

/* A construct whose end is yet to be read. */
struct opening {
    uint32_t line;
    bool shares_line; /* with the end of the one before */
    size_t first;     /* of the constructs inside it */
};

/* Each reader moves past what it reads. This one returns where the statement goes on. */
static uint32_t read_statement(struct scan *scan);
static void read_brackets(struct scan *scan);

static bool is_word(const struct kp_c_token *token, const char *word)
{
    return token->kind == KP_C_WORD && token->size == strlen(word) &&
           memcmp(token->text, word, token->size) == 0;
}

static bool is_any(const struct kp_c_token *token, const char *const *words)
{
    while (*words && !is_word(token, *words))
        words++;
    return *words;
}

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

static bool is_ending(const struct kp_c_token *token)
{
    return token->kind == KP_C_END || token->kind == '}' || token->kind == ')' ||
           token->kind == ']';
}

static bool is_label(const struct kp_c_token *token)
{
    return is_word(token, "case") || (is_word(token, "default") && token[1].kind == ':');
}

static const struct kp_c_token *closer_of(const struct scan *scan, const struct kp_c_token *token)
{
    return scan->tokens + token->closer;
}

/* After a failure, every token is the end. */
static bool descend(struct scan *scan)
{
    scan->failed |= ++scan->depth > MOST_NESTED;
    if (scan->failed)
        scan->at = scan->end;
    return !scan->failed;
}

static void pass_closer(struct scan *scan)
{
    scan->at += scan->at != scan->end;
}

static struct opening begin(const struct scan *scan, const struct kp_c_token *first)
{
    return (struct opening){first->line, first->line == scan->taken_line, scan->constructs.count};
}

/* What has just been read is where the branches inside it that awaited it go on. */
static void settle(struct scan *scan, struct opening opening, uint32_t awaited)
{
    for (size_t i = opening.first; i < scan->constructs.count; i++)
        if (scan->constructs.items[i].next == awaited)
            scan->constructs.items[i].next = scan->at[-1].line + 1;
}

/* It ends with what has just been read. Constructs may not overlap, so the line of a `} else {`
 * goes to the later of two, and any other line on which they meet to the earlier. */
static void add(struct scan *scan, enum kp_construct_kind kind, struct opening opening,
                const struct kp_c_token *body, uint32_t next)
{
    if (scan->failed)
        return;
    const struct kp_c_token *end = scan->at - 1;
    uint32_t last = end->line;
    last -= kind == KP_CONSTRUCT_BRANCH && end->kind == '}' && end[-1].line < last &&
            end[1].line == last && IS_ANY(end + 1, "else", "catch", "case", "default");
    uint32_t line = opening.line + (opening.shares_line && last > opening.line);
    if (last > opening.line)
        scan->taken_line = last;
    body += body->kind == '{';
    KP_PUSH_IN(scan->pool, scan->constructs,
               (struct kp_construct){
                   .kind = kind,
                   .line = line,
                   .last = last,
                   .body = KP_MIN(KP_MAX(body->line, line), last),
                   .next = kind == KP_CONSTRUCT_BRANCH && next ? next : last + 1,
               });
}

// NOLINTBEGIN(misc-no-recursion): descend() bounds it
static uint32_t read_block(struct scan *scan)
{
    uint32_t next = AFTER_CHOICE;
    for (scan->at++; !is_ending(scan->at);)
        next = read_statement(scan);
    pass_closer(scan);
    return next;
}

static void skip_attributes(struct scan *scan)
{
    while (scan->at->kind == '[' && scan->at[1].kind == '[')
        scan->at = closer_of(scan, scan->at) + 1;
}

/* Up to the body of the statement whose keyword is next. */
static void read_header(struct scan *scan)
{
    scan->at++;
    while (IS_ANY(scan->at, "constexpr", "consteval", "co_await") || scan->at->kind == '!')
        scan->at++;
    if (scan->at->kind == '(')
        read_brackets(scan);
    skip_attributes(scan);
}

static void end_loop(struct scan *scan, struct opening opening, const struct kp_c_token *body)
{
    settle(scan, opening, AFTER_BREAK);
    settle(scan, opening, AFTER_LOOP);
    if (body)
        add(scan, KP_CONSTRUCT_LOOP, opening, body, 0);
}

static void read_loop(struct scan *scan)
{
    struct opening opening = begin(scan, scan->at);
    bool tests_last = is_word(scan->at, "do");
    if (tests_last)
        scan->at++;
    else
        read_header(scan);
    const struct kp_c_token *body = scan->at;
    read_statement(scan);
    if (tests_last && is_word(scan->at, "while")) {
        read_header(scan);
        scan->at += scan->at->kind == ';';
    }
    end_loop(scan, opening, body);
}

/* An `else if` is one arm. */
static void read_arm(struct scan *scan)
{
    struct opening opening = begin(scan, scan->at);
    scan->at += is_word(scan->at, "else");
    if (IS_ANY(scan->at, "if", "catch"))
        read_header(scan);
    const struct kp_c_token *body = scan->at;
    uint32_t next = read_statement(scan);
    add(scan, KP_CONSTRUCT_BRANCH, opening, body, next);
}

static void read_if(struct scan *scan)
{
    struct opening whole = begin(scan, scan->at);
    read_arm(scan);
    while (is_word(scan->at, "else") && is_word(scan->at + 1, "if"))
        read_arm(scan);
    if (is_word(scan->at, "else"))
        read_arm(scan);
    settle(scan, whole, AFTER_CHOICE);
}

static void read_handlers(struct scan *scan)
{
    struct opening whole = begin(scan, scan->at);
    while (is_word(scan->at, "catch"))
        read_arm(scan);
    settle(scan, whole, AFTER_CHOICE);
}

static void read_labels(struct scan *scan)
{
    while (is_label(scan->at)) {
        while (!is_ending(scan->at) && scan->at->kind != ':')
            scan->at = scan->at->closer ? closer_of(scan, scan->at) + 1 : scan->at + 1;
        scan->at += scan->at->kind == ':';
    }
}

/* A group that does not jump falls through to the next. */
static void read_case_group(struct scan *scan)
{
    struct opening opening = begin(scan, scan->at);
    read_labels(scan);
    const struct kp_c_token *body = scan->at;
    uint32_t next = AFTER_CHOICE;
    while (!is_ending(scan->at) && !is_label(scan->at))
        next = read_statement(scan);
    add(scan, KP_CONSTRUCT_BRANCH, opening, body, next == AFTER_CHOICE ? 0 : next);
}

static void read_switch(struct scan *scan)
{
    struct opening whole = begin(scan, scan->at);
    read_header(scan);
    if (scan->at->kind == '{') {
        for (scan->at++; !is_ending(scan->at);)
            if (is_label(scan->at))
                read_case_group(scan);
            else
                read_statement(scan);
        pass_closer(scan);
    } else {
        read_statement(scan);
    }
    settle(scan, whole, AFTER_BREAK);
}

static void read_function_body(struct scan *scan, struct opening opening)
{
    bool was_in_function = scan->in_function;
    scan->in_function = true;
    read_block(scan);
    scan->in_function = was_in_function;
    for (uint32_t awaited = AFTER_BREAK; awaited <= AFTER_SCOPE; awaited++)
        settle(scan, opening, awaited);
}

/* The brace of the lambda that begins at this token, or NULL if none does. */
static const struct kp_c_token *lambda_body(const struct scan *scan, const struct kp_c_token *at)
{
    if (at->kind != '[' || at[1].kind == '[' || at == scan->tokens || at[-1].kind == ']' ||
        at[-1].kind == ')' || (at[-1].kind == KP_C_WORD && !is_word(at - 1, "return")))
        return NULL;
    at = closer_of(scan, at) + 1;
    while (at->kind == '(' || at->kind >= KP_C_WORD || (at->kind && strchr("<>*&", at->kind)))
        at = at->kind == '(' ? closer_of(scan, at) + 1 : at + 1;
    return at->kind == '{' ? at : NULL;
}

/* The lines of its braces are also those of the call that it is passed to, so they are left out. */
static void read_lambda(struct scan *scan, const struct kp_c_token *brace)
{
    const struct kp_c_token *closer = closer_of(scan, brace);
    scan->at = brace;
    read_function_body(scan, begin(scan, brace));
    uint32_t line = brace[1].line;
    if (brace + 1 < closer && line > brace->line && closer[-1].line < closer->line)
        KP_PUSH_IN(scan->pool, scan->constructs,
                   (struct kp_construct){NULL, KP_CONSTRUCT_SCOPE, line, closer->line - 1, line,
                                         closer->line});
}

/* A token, a lambda or a pair of brackets. */
static void read_part(struct scan *scan)
{
    const struct kp_c_token *brace = lambda_body(scan, scan->at);
    if (brace)
        read_lambda(scan, brace);
    else if (scan->at->kind == '{')
        read_block(scan);
    else if (scan->at->closer)
        read_brackets(scan);
    else
        scan->at++;
}

static void read_brackets(struct scan *scan)
{
    if (descend(scan))
        for (scan->at++; !is_ending(scan->at);)
            read_part(scan);
    pass_closer(scan);
    scan->depth--;
}

static bool begins_compound(const struct kp_c_token *token)
{
    return IS_ANY(token, "if", "for", "while", "do", "switch");
}

/* As FOREACH (item, list) does. Whatever it stands for, a `break` inside may end there. */
static void read_macro_statement(struct scan *scan)
{
    const struct kp_c_token *name = scan->at++;
    struct opening opening = begin(scan, name);
    read_brackets(scan);
    const struct kp_c_token *body = scan->at;
    read_statement(scan);
    KP_SCRATCH(scratch);
    const char *text = kp_format(&scratch, "_%.*s_", (int)name->size, name->text);
    bool loops =
        strcasestr(text, "each_") || strcasestr(text, "_for_") || strcasestr(text, "_loop_");
    end_loop(scan, opening, loops ? body : NULL);
}

static bool is_macro_statement(const struct scan *scan)
{
    const struct kp_c_token *at = scan->at;
    if (!scan->in_function || at->kind != KP_C_WORD || at[1].kind != '(' ||
        IS_ANY(at, "return", "throw", "co_return", "decltype", "typeof", "__typeof__", "alignas",
               "__attribute__"))
        return false;
    const struct kp_c_token *after = closer_of(scan, at + 1) + 1;
    return after->kind == '{' ||
           (after->kind == KP_C_WORD && !IS_ANY(after, "else", "case", "default"));
}

/* An expression, a declaration or a definition, with any labels and attributes before it. */
static uint32_t read_plain_statement(struct scan *scan)
{
    struct opening opening = begin(scan, scan->at);
    uint32_t next = is_word(scan->at, "break")                         ? AFTER_BREAK
                    : is_word(scan->at, "continue")                    ? AFTER_LOOP
                    : IS_ANY(scan->at, "return", "throw", "co_return") ? AFTER_SCOPE
                                                                       : AFTER_CHOICE;
    bool has_parameters = false, has_arrow = false;
    for (const struct kp_c_token *first = scan->at, *at; !is_ending(at = scan->at);) {
        if (at != first && begins_compound(at))
            return read_statement(scan);
        if (at != first && (is_word(at, "else") || is_label(at)))
            break;
        has_parameters |= at->kind == '(';
        has_arrow |= at->kind == KP_C_ARROW;
        if (at->kind == '{' && !scan->in_function && has_parameters &&
            (at[-1].kind != KP_C_WORD
                 ? at[-1].kind != '=' && (at[-1].kind != '>' || has_arrow)
                 : has_arrow || IS_ANY(at - 1, "const", "noexcept", "override", "final", "try"))) {
            read_function_body(scan, opening);
            add(scan, KP_CONSTRUCT_SCOPE, opening, at, 0);
            break;
        }
        read_part(scan);
        if (at->kind == ';' || (at->kind == '{' && scan->at->kind == KP_C_WORD))
            break;
    }
    return next;
}

static uint32_t read_any_statement(struct scan *scan)
{
    read_labels(scan);
    skip_attributes(scan);
    if (scan->at->kind == '{')
        return read_block(scan);
    if (is_word(scan->at, "try")) {
        scan->at++;
        read_statement(scan);
        read_handlers(scan);
    } else if (is_word(scan->at, "catch")) {
        read_handlers(scan);
    } else if (is_word(scan->at, "if")) {
        read_if(scan);
    } else if (is_word(scan->at, "switch")) {
        read_switch(scan);
    } else if (begins_compound(scan->at)) {
        read_loop(scan);
    } else if (is_macro_statement(scan)) {
        read_macro_statement(scan);
    } else {
        return read_plain_statement(scan);
    }
    return AFTER_CHOICE;
}

static uint32_t read_statement(struct scan *scan)
{
    uint32_t next = descend(scan) ? read_any_statement(scan) : AFTER_CHOICE;
    scan->depth--;
    return next;
}
// NOLINTEND(misc-no-recursion)

kp_constructs kp_find_c_constructs(const kp_source_lines *lines, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    kp_c_tokens tokens = kp_split_c(lines, &scratch);
    if (!tokens.count || !lines->count)
        return (kp_constructs){0};
    struct scan scan = {tokens.items, tokens.items, &tokens.items[tokens.count - 1], .pool = pool};
    while (!is_ending(scan.at))
        read_statement(&scan);
    uint32_t last = (uint32_t)lines->count;
    KP_PUSH_IN(pool, scan.constructs,
               (struct kp_construct){NULL, KP_CONSTRUCT_SCOPE, 1, last, 1, last + 1});
    /* In a body that was not known for a function's, it is not known how far a jump goes. */
    KP_EACH (construct, scan.constructs)
        if (construct->next >= AFTER_BREAK)
            construct->next = construct->last + 1;
    return scan.failed || scan.at != scan.end ? (kp_constructs){0} : scan.constructs;
}
