/* A result as blocks, tables and charts. Each result is described once, in results/, and each of
 * the media in media/ shows the parts that it can. All text is passed unescaped.
 */
#pragma once

#include "analyzer/explain/compare/sweep.h"
#include "analyzer/explain/tree/tree.h"
#include "analyzer/render/sheet.h"

/* What `lead` and `text` are. */
enum kp_block {
    KP_BLOCK_NONE,    /* as `previous`: the document's start */
    KP_BLOCK_SHEET,   /* as `previous`: a table */
    KP_BLOCK_TITLE,   /* the subject, and a line under it */
    KP_BLOCK_VERDICT, /* its name or none, and a sentence */
    KP_BLOCK_FINDING, /* the gain and what to do; or none, and that there is nothing to do */
    KP_BLOCK_QUOTE,   /* for that finding: the number of its line, and the text */
    KP_BLOCK_VIA,     /* likewise: a label, and the functions beneath that line */
    KP_BLOCK_WARNING, /* none, and the message */
    KP_BLOCK_ASIDE,   /* a label or none, and a remark on what precedes it */
    KP_BLOCK_REMARK,  /* the same, but it stands alone */
    KP_BLOCK_SECTION, /* a heading, and a caption or none */
    KP_BLOCK_FACT,    /* a label, and its value */
    KP_BLOCK_FOLD,    /* a label and a summary for what follows, which starts hidden */
    KP_BLOCK_UNFOLD,  /* none: the end of that */
};

static inline bool kp_is_of_finding(enum kp_block kind)
{
    return kind == KP_BLOCK_FINDING || kind == KP_BLOCK_QUOTE || kind == KP_BLOCK_VIA;
}

/* Part of a bar, in nanoseconds from the chart's left edge. */
struct kp_segment {
    const char *account; /* gives the colour; NULL for a total */
    int64_t start, length;
    bool saves; /* the time is taken off, not added */
};

struct kp_bar {
    const char *label, *value; /* on its left and right; NULL in a chart of one bar */
    size_t count;
    struct kp_segment segments[KP_ACCOUNT_COUNT + 1];
};

struct kp_document {
    const struct kp_medium *medium;
    struct kp_page page;
    const char *table; /* the one that CSV shows */
    const char *trace; /* a first column for CSV, or NULL */
    bool has_header, has_sections;
    enum kp_block previous;
    size_t findings;  /* in the list being shown, up to this one */
    int widest_label; /* of the facts being shown */
};

/* Besides `block` and `sheet`, a function is NULL if the medium has no such thing. */
struct kp_medium {
    bool for_programs; /* it shows the columns that have keys, not those that have headings */
    bool brief;        /* it is read a screen at a time, so details are left out */
    size_t most_rows, most_findings, most_warnings, most_processes; /* that are shown in full */
    size_t most_bytes; /* for those processes together */
    void (*begin)(struct kp_document *document, const char *title);
    void (*end)(struct kp_document *document);
    void (*block)(struct kp_document *document, enum kp_block kind, const char *lead,
                  const char *text);
    /* Returns how many rows it showed. */
    size_t (*sheet)(struct kp_document *document, const struct kp_sheet *sheet);
    void (*bars)(struct kp_document *document, const struct kp_bar *bars, size_t count);
    /* From the finding just shown to its line in the source and in the flame graph. */
    void (*links)(struct kp_document *document, uint64_t place);
    void (*flame)(struct kp_document *document, const struct kp_tree *tree);
    void (*charts)(struct kp_document *document, const struct kp_analysis *analysis);
    void (*plot)(struct kp_document *document, const struct kp_sweep *sweep);
};

struct kp_fact {
    const char *label, *value; /* the latter is NULL if unknown */
};

void kp_begin_document(struct kp_document *document, const char *title);
void kp_end_document(struct kp_document *document);
void kp_put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                  const char *text);

/* A block that a brief medium leaves out. */
void kp_put_detail(struct kp_document *document, enum kp_block kind, const char *lead,
                   const char *text);

/* Those that are known, after a heading if there is one and they are any. */
void kp_put_facts(struct kp_document *document, const char *heading, const struct kp_fact *facts,
                  size_t count);

void kp_put_bars(struct kp_document *document, const struct kp_bar *bars, size_t count);

/* `speedup` is NaN if none is predicted. */
void kp_put_finding(struct kp_document *document, double speedup, const char *text);

/* Says how many were left out, if any. */
void kp_put_remainder(struct kp_document *document, size_t count, size_t shown);

/* Says how many rows were left out, and empties the sheet. */
void kp_put_sheet(struct kp_document *document, struct kp_sheet *sheet);

/* The same under a heading, if it has rows. */
void kp_put_section(struct kp_document *document, const char *heading, const char *caption,
                    struct kp_sheet sheet);

/* Printable, and cut to suit a title. */
const char *kp_short_command(struct kp_pool *pool, const char *command);

/* At the bar's end, if it has any length. */
void kp_add_segment(struct kp_bar *bar, const char *account, int64_t length);

/* A bar of the accounts that hold any time, in the ledger's order and without `probe`. */
struct kp_bar kp_stack_accounts(const int64_t ns[KP_ACCOUNT_COUNT]);

/* Printable, and cut short if it is longer than any text that was meant to be read. */
const char *kp_presentable(struct kp_pool *pool, const char *text, size_t most_bytes);
