/* A thread's nested ranges, for the tools that have no NVTX of their own. */
#pragma once

/* `owner` keeps one tool's nesting apart from another's. */
void kp_push_range(const void *owner, const char *name);
void kp_pop_range(const void *owner);
