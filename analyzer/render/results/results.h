/* Writes the results of `kprobe compare`, `native`, `ref` and `sweep` in one of KP_FORMAT_NAMES. */
#pragma once

#include "analyzer/explain/compare/comparison.h"
#include "analyzer/explain/compare/sweep.h"
#include "analyzer/explain/native/native.h"
#include "analyzer/render/media/media.h"

void kp_write_comparison(const struct kp_page *page, const char *format,
                         const struct kp_comparison *comparison);
void kp_write_league(const struct kp_page *page, const char *format,
                     const struct kp_league *league);
void kp_write_native(const struct kp_page *page, const char *format,
                     const struct kp_native *native);
void kp_write_sweep(const struct kp_page *page, const char *format, const struct kp_sweep *sweep);
