/* Between two calls a framework runs enough code to evict ours, so a recorded call costs about as
 * much as the cache lines and pages that it touches. These keep the usual path in one place. */
#pragma once

#define KP_INLINE static inline __attribute__((always_inline))
#define KP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define KP_EXPECT(condition, usually) __builtin_expect(!!(condition), usually)
#define KP_PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define KP_HOT __attribute__((hot))
#define KP_HOT_DATA __attribute__((section(".data.hot"))) /* for what every call reads */
#define KP_SLOW __attribute__((cold, noinline))
