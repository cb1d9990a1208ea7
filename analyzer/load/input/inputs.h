/* From a word on the command line to the traces that it stands for.
 *
 * The word may name a file, packed or not; a folder; an archive, which is taken as a folder; a
 * pipe; or standard input, as "-". "ARCHIVE/MEMBER" names one member, and "EXPORT#PID" one process.
 *
 * Compressed JSON is unpacked while it is parsed. All else that is packed or piped is read more
 * than once, or out of order, and so gets a copy: a temporary file with no name.
 */
#pragma once

#include "analyzer/load/input/kinds.h"
#include "analyzer/load/kpt.h"

struct kp_trace_input {
    const char *name;   /* for the user */
    const char *file;   /* to read; packed only if it is JSON */
    const char *origin; /* the user's own file, which holds it */
    enum kp_file_kind kind;
    uint32_t process;    /* of an export that has several, else KP_NONE */
    const char *problem; /* why it cannot be read, if that is known already */
    bool was_found;      /* in a folder or an archive, and not asked for by name */
};

/* Zeroed, it is empty. */
struct kp_trace_inputs {
    KP_ARRAY(struct kp_trace_input) all;
    KP_ARRAY(struct kp_trace_input) passed_over; /* profiles among them that are not for kprobe */
    KP_ARRAY(int) copies;                        /* descriptors */
    struct kp_pool pool;
};

/* Adds at least one input, if only to hold a problem. */
void kp_add_trace_inputs(struct kp_trace_inputs *inputs, const char *word);
void kp_trace_inputs_deinit(struct kp_trace_inputs *inputs);

/* Fills a timeline that was initialised with the input's name. Returns NULL, or what is wrong.
 * `tail` is set for a recording. */
const char *kp_load_input(struct kp_timeline *timeline, const struct kp_trace_input *input,
                          struct kp_kpt_tail *tail);

/* A plain .kpt file. */
struct kp_trace_input kp_recording_at(const char *path);

/* Whether the word names a trace, or a part of one, going by its name and its first bytes. */
bool kp_looks_like_trace(const char *word);

/* Whether this is a regular file with a .kpt trace in it, compressed or not. */
bool kp_holds_recording(const char *path);
