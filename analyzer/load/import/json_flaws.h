/* Mends what Kineto, the PyTorch profiler's writer, has put in real traces that is not JSON:
 *
 *   - inf, nan and N/A for a number, and nothing at all for a process group's description;
 *   - names, paths and log lines with quotes, backslashes and control characters as they stood.
 *
 * Valid JSON passes unchanged. So does other damage, for the parser to refuse. A flawed string is
 * taken to end at the first quote that is followed by what Kineto writes after one.
 */
#pragma once

#include "analyzer/util/memory.h"

#include <stdbool.h>

enum {
    KP_LONGEST_FLAWED_STRING = 1 << 16
};

/* Zeroed, it is at the start of a file. */
struct kp_mender {
    bool in_string;            /* one too long to mend */
    bool after_colon;          /* a key's value comes next */
    unsigned char key;         /* what kind the latest was */
    bool has_bare_backslashes; /* so "torch\nn" is a path, too */
    size_t flaw_size;          /* of a flaw that is the next piece, else 0 */
    KP_ARRAY(char) mended;     /* its replacement */
};

/* JSON that stands for the next `source_size` bytes of the file. It lasts until the next piece. */
struct kp_json_piece {
    const char *text; /* the source itself, unless it was mended */
    size_t size, source_size;
};

/* Gives the piece that begins at `at`. There must be a NUL at `end`. Returns false at the end of
 * the file, and when what is left, at most KP_LONGEST_FLAWED_STRING bytes, must come again with
 * more behind it. */
bool kp_mend_json(struct kp_mender *mender, const char *at, const char *end, bool is_last,
                  struct kp_json_piece *piece);
void kp_mender_deinit(struct kp_mender *mender);
