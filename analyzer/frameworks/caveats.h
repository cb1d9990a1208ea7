/* Advice that could change a program's results ends with the condition under which it does not. */
#pragma once

#define KP_FREE_CAVEAT \
    " A free also waits for the device: keep a wait where the host relies on that."
#define KP_GATHER_CAVEAT " That holds only if no piece depends on what is done with an earlier one."
#define KP_GRAPH_CAVEAT \
    " A replay repeats the same arguments: keep what changes in device memory, updated in place."
#define KP_HANDLE_CAVEAT " Give each thread its own."
#define KP_JIT_CAVEAT " Python code there runs only once: pass what changes as arguments."
#define KP_LATE_CAVEAT \
    " Fetch less often only if the host can act on the value late, and skip some."
#define KP_MERGE_CAVEAT \
    " Merge only where no thread touches what another writes, in this time step or the next."
#define KP_ORDER_CAVEAT \
    " Streams then run in any order: add an event wherever one needs the work of another."
#define KP_PARALLEL_CAVEAT " The elements must be independent, and the kernel must check its index."
#define KP_PINNED_CAVEAT \
    " An asynchronous copy then returns early: wait for it before you read or refill the buffer."
#define KP_RERUN_CAVEAT " If it updates data in place, give the extra runs a copy."
#define KP_RESIDENT_CAVEAT " That holds only if the host neither reads nor changes it in between."
#define KP_REUSE_CAVEAT " Clear it if a step needs zeros, and copy out what must outlast the step."
#define KP_STALE_CAVEAT " That holds only if the next step does not need it."
#define KP_WAIT_CAVEAT \
    " Keep a wait wherever the host or another stream uses a buffer that queued work also uses."
