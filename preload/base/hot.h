/* Between two calls a framework runs enough code to evict ours, so a recorded call costs about as
 * much as the cache lines and pages that it touches. These keep the usual path in one place. */
#pragma once

#define KP_INLINE static inline __attribute__((always_inline))
/* A hint does not reach into a function's own tests. A weaker one fades over a long path. */
#define KP_LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.999)
#define KP_UNLIKELY(condition) __builtin_expect_with_probability(!!(condition), 0, 0.999)
#define KP_PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define KP_HOT __attribute__((hot))
#define KP_HOT_DATA __attribute__((section(".data.hot"))) /* for what every call reads */
#define KP_SLOW __attribute__((cold, noinline))
