/* A Python file's scopes, loops and branches, from its text. docs/format.md defines them. */
#include "preload/stacks/python/python.h"
#include "preload/stacks/python/tokens.h"

#define NO_CONSTRUCT ((enum kp_construct_kind)0)

enum {
    MOST_BLOCKS = 100, /* inside each other: the interpreter's own limit */
    /* Until it is known, a branch's `next` is one of these, which no line is as high as. */
    AFTER_LOOP = 1 << 30,
    AFTER_SCOPE,
    AFTER_CHOICE,
};

struct scan {
    struct kp_python_lexer lexer;
    struct kp_python_token token; /* the next to be used */
    struct kp_construct_record *constructs;
    size_t count, most;
    uint32_t last_line; /* of the tokens that have been used */
    uint32_t blocks;
    struct {
        uint32_t line;
        bool loops, shares_line;
    } brackets[KP_PYTHON_MOST_BRACKETS];
};

/* Lines, and where the last statement goes on. */
struct suite {
    uint32_t first, last, next;
};

static void advance(struct scan *scan)
{
    scan->last_line = scan->lexer.last_line;
    scan->token = kp_python_next_token(&scan->lexer);
}

/* From here on every token is the end, so all loops stop. */
static void fail(struct scan *scan)
{
    scan->lexer.failed = true;
    scan->token.kind = KP_TOKEN_END;
}

KP_INLINE bool is_word(const struct scan *scan, const char *word)
{
    return scan->token.kind == KP_TOKEN_NAME && scan->token.size == strlen(word) &&
           memcmp(scan->token.text, word, strlen(word)) == 0;
}

static bool is_line_end(enum kp_python_token_kind kind)
{
    return kind == KP_TOKEN_NEWLINE || kind == KP_TOKEN_END;
}

static bool is_at(const struct scan *scan, uint32_t indent)
{
    return scan->token.kind != KP_TOKEN_END && scan->lexer.indent == indent;
}

static void add(struct scan *scan, enum kp_construct_kind kind, uint32_t line, struct suite suite)
{
    if (scan->count == scan->most)
        fail(scan);
    else
        scan->constructs[scan->count++] = (struct kp_construct_record){
            .kind = kind,
            .line = line,
            .body = suite.first,
            .last = suite.last,
            .next = kind == KP_CONSTRUCT_BRANCH ? suite.next : suite.last + 1,
        };
}

/* What has just ended is where the branches from `first` on that awaited it go on. */
static void settle(struct scan *scan, size_t first, uint32_t awaited)
{
    for (size_t i = first; i < scan->count; i++)
        if (scan->constructs[i].next == awaited)
            scan->constructs[i].next = scan->last_line + 1;
}

/* Constructs may not overlap, so of two comprehensions that meet on a line, the first has it. */
static void note_comprehension(struct scan *scan, uint32_t *taken_line)
{
    const struct kp_python_token *token = &scan->token;
    if (token->kind == KP_TOKEN_OPEN) {
        scan->brackets[token->depth].line = scan->lexer.line;
        scan->brackets[token->depth].loops = false;
        scan->brackets[token->depth].shares_line = scan->lexer.line == *taken_line;
    } else if (token->depth && is_word(scan, "for")) {
        scan->brackets[token->depth - 1].loops = true;
    } else if (token->kind == KP_TOKEN_CLOSE && scan->brackets[token->depth].loops) {
        uint32_t line = scan->brackets[token->depth].line, last = scan->lexer.line;
        if (last > line) {
            line += scan->brackets[token->depth].shares_line;
            *taken_line = last;
        }
        add(scan, KP_CONSTRUCT_LOOP, line, (struct suite){line, last, 0});
    }
}

/* To the end of the logical line. Returns where the last of them goes on. */
static uint32_t read_simple_statements(struct scan *scan)
{
    uint32_t next = AFTER_CHOICE, taken_line = 0;
    bool is_decorator = scan->token.kind == KP_TOKEN_OTHER && *scan->token.text == '@';
    for (bool begins = true; !is_line_end(scan->token.kind); advance(scan)) {
        if (begins)
            next = is_word(scan, "break") || is_word(scan, "continue") ? AFTER_LOOP
                   : is_word(scan, "return") || is_word(scan, "raise") ? AFTER_SCOPE
                                                                       : AFTER_CHOICE;
        begins = scan->token.kind == KP_TOKEN_SEMICOLON;
        if (!is_decorator)
            note_comprehension(scan, &taken_line);
    }
    advance(scan);
    return next;
}

static void skip_header(struct scan *scan)
{
    for (uint32_t lambdas = 0; !is_line_end(scan->token.kind); advance(scan)) {
        if (scan->token.depth)
            continue;
        lambdas += is_word(scan, "lambda");
        if (scan->token.kind == KP_TOKEN_COLON && !lambdas--) {
            advance(scan);
            return;
        }
    }
    fail(scan);
}

/* `match` is also a name, but no simple statement ends in a colon. */
static bool is_match(const struct scan *scan)
{
    if (!is_word(scan, "match"))
        return false;
    struct kp_python_lexer ahead = scan->lexer;
    enum kp_python_token_kind last = KP_TOKEN_NAME;
    for (enum kp_python_token_kind kind; !is_line_end(kind = kp_python_next_token(&ahead).kind);)
        last = kind;
    return last == KP_TOKEN_COLON;
}

/* Each of these reads one statement at that indentation, and returns where it goes on. */
typedef uint32_t statement_reader(struct scan *scan, uint32_t indent);
static statement_reader read_statement;

static struct suite read_suite(struct scan *scan, uint32_t outer, statement_reader *read)
{
    bool is_block = scan->token.kind == KP_TOKEN_NEWLINE;
    if (is_block)
        advance(scan);
    struct suite suite = {.first = scan->token.line};
    uint32_t indent = scan->lexer.indent;
    if (!is_block) {
        suite.next = read_simple_statements(scan);
    } else if (scan->token.kind == KP_TOKEN_END || indent <= outer || scan->blocks == MOST_BLOCKS) {
        fail(scan);
    } else {
        scan->blocks++;
        while (is_at(scan, indent))
            suite.next = read(scan, indent);
        scan->blocks--;
        if (scan->token.kind != KP_TOKEN_END && scan->lexer.indent > outer)
            fail(scan);
    }
    suite.last = scan->last_line;
    return suite;
}

/* A header and its suite. */
static void read_clause(struct scan *scan, uint32_t indent, enum kp_construct_kind kind)
{
    uint32_t line = scan->token.line;
    size_t first = scan->count;
    skip_header(scan);
    struct suite suite = read_suite(scan, indent, read_statement);
    if (kind == KP_CONSTRUCT_LOOP || kind == KP_CONSTRUCT_SCOPE)
        settle(scan, first, kind == KP_CONSTRUCT_LOOP ? AFTER_LOOP : AFTER_SCOPE);
    if (kind != NO_CONSTRUCT)
        add(scan, kind, line, suite);
}

static void read_clauses(struct scan *scan, uint32_t indent, const char *keyword,
                         enum kp_construct_kind kind)
{
    while (is_at(scan, indent) && is_word(scan, keyword))
        read_clause(scan, indent, kind);
}

static uint32_t read_case(struct scan *scan, uint32_t indent)
{
    if (!is_word(scan, "case"))
        fail(scan);
    read_clause(scan, indent, KP_CONSTRUCT_BRANCH);
    return AFTER_CHOICE;
}

static uint32_t read_statement(struct scan *scan, uint32_t indent)
{
    size_t first = scan->count;
    if (is_word(scan, "async"))
        advance(scan);
    if (is_word(scan, "def") || is_word(scan, "class")) {
        read_clause(scan, indent, KP_CONSTRUCT_SCOPE);
    } else if (is_word(scan, "with")) {
        read_clause(scan, indent, NO_CONSTRUCT);
    } else if (is_word(scan, "for") || is_word(scan, "while")) {
        read_clause(scan, indent, KP_CONSTRUCT_LOOP);
        read_clauses(scan, indent, "else", KP_CONSTRUCT_BRANCH);
        settle(scan, first, AFTER_CHOICE);
    } else if (is_word(scan, "if")) {
        read_clause(scan, indent, KP_CONSTRUCT_BRANCH);
        read_clauses(scan, indent, "elif", KP_CONSTRUCT_BRANCH);
        read_clauses(scan, indent, "else", KP_CONSTRUCT_BRANCH);
        settle(scan, first, AFTER_CHOICE);
    } else if (is_word(scan, "try")) {
        read_clause(scan, indent, NO_CONSTRUCT);
        read_clauses(scan, indent, "except", KP_CONSTRUCT_BRANCH);
        read_clauses(scan, indent, "else", NO_CONSTRUCT);
        settle(scan, first, AFTER_CHOICE);
        read_clauses(scan, indent, "finally", NO_CONSTRUCT);
    } else if (is_match(scan)) {
        skip_header(scan);
        read_suite(scan, indent, read_case);
        settle(scan, first, AFTER_CHOICE);
    } else if (is_word(scan, "else") || is_word(scan, "elif") || is_word(scan, "except") ||
               is_word(scan, "finally")) {
        fail(scan);
    } else {
        return read_simple_statements(scan);
    }
    return AFTER_CHOICE;
}

size_t kp_python_find_constructs(const char *text, size_t size,
                                 struct kp_construct_record *constructs, size_t most)
{
    struct scan scan = {.constructs = constructs, .most = most};
    kp_python_lexer_init(&scan.lexer, text, size);
    advance(&scan);
    while (is_at(&scan, 0))
        read_statement(&scan, 0);
    if (!size || scan.token.kind != KP_TOKEN_END)
        return 0;
    scan.last_line = scan.lexer.line - (text[size - 1] == '\n' || text[size - 1] == '\r');
    settle(&scan, 0, AFTER_SCOPE);
    add(&scan, KP_CONSTRUCT_SCOPE, 1, (struct suite){1, scan.last_line, 0});
    for (size_t i = 0; i < scan.count; i++)
        if (constructs[i].next == AFTER_LOOP)
            return 0;
    return scan.lexer.failed ? 0 : scan.count;
}
