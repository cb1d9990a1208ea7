/* The slow lane to the trace: everything but calls, under one lock.
 *
 * A definition is queued before its id is returned, so a writer that notes how far the threads
 * have got, and drains the journal before their buffers, never writes an id ahead of its meaning.
 * Functions that return an id return 0 when the record could not be kept.
 */
#pragma once

#include "preload/base/hot.h"
#include "trace/writer.h"

uint32_t kp_journal_string(const char *text);

/* Equal records get the same id. */
uint32_t kp_journal_define(enum kp_record_kind kind, const void *record);

/* Unless NULL, it is shown each frame that gets an id. */
extern void (*kp_journal_frame_watcher)(uint32_t id, const struct kp_frame_record *frame);

/* For records that have no id. Those that do not fit are counted as dropped. */
void kp_journal_add(enum kp_record_kind kind, const void *records, size_t count);
void kp_journal_count_drops(uint64_t count);

void kp_journal_property(const char *key, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says it, and keeps it in the trace as a warning of that kind. */
void kp_warn(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Charges the time since `start` to kprobe, so that it is not taken for the program's. */
KP_SLOW void kp_record_own_time(uint64_t start);

/* A cache that all threads share, for ids that are costly to work out again. */
uint32_t kp_journal_recall(uint64_t key);
void kp_journal_remember(uint64_t key, uint32_t id);

/* For the writing thread alone. It gets every record even if the lock is never released. */
void kp_journal_drain(struct kp_writer *writer);
