/* The interpreter's threads, and which of them wait for the GIL or collect garbage.
 *
 * Nothing in a thread's state says that it waits for the GIL. It does so on one of two conditions
 * inside _PyRuntime, and only if the GIL is contended, so the interpreter's calls that wait on a
 * condition are sent through here.
 */
#include "preload/stacks/imports.h"
#include "preload/stacks/python/python.h"

static const struct kp_python_layout *const layout = &kp_python.layout;

static _Atomic uintptr_t gil; /* the main interpreter's, once the sampler has found that */

/* The sampler finds another thread's copy at the same distance from that thread's pthread_t. */
static __thread volatile bool awaits_gil __attribute__((tls_model("initial-exec")));

static int wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                      const struct timespec *time)
{
    awaits_gil = (uintptr_t)condition == gil + offsetof(struct kp_python_gil, released);
    int result = pthread_cond_timedwait(condition, mutex, time);
    awaits_gil = false;
    return result;
}

static int wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    awaits_gil = (uintptr_t)condition == gil + offsetof(struct kp_python_gil, switched);
    int result = pthread_cond_wait(condition, mutex);
    awaits_gil = false;
    return result;
}

static void *replacement(const struct dl_phdr_info *module, const char *name, void *bound,
                         void *context)
{
    (void)context;
    bool is_lazy = kp_module_holds(module, bound);
    if (strcmp(name, "pthread_cond_timedwait") == 0 &&
        (is_lazy || bound == (void *)pthread_cond_timedwait))
        return (void *)wait_until;
    if (strcmp(name, "pthread_cond_wait") == 0 && (is_lazy || bound == (void *)pthread_cond_wait))
        return (void *)wait_for;
    return bound;
}

void kp_python_prepare_sampling(void)
{
    struct dl_phdr_info module;
    if (kp_find_module((void *)kp_python.main_interpreter, &module))
        kp_rebind_imports(&module, replacement, NULL);
}

size_t kp_python_list_threads(struct kp_walk *walk, struct kp_interpreter_thread *threads,
                              size_t most)
{
    uintptr_t interpreter = kp_interpreter.is_ending() ? 0 : kp_python.main_interpreter();
    if (!interpreter)
        return 0;
    gil = layout->interpreter_gil ? interpreter + layout->interpreter_gil
                                  : kp_python.runtime + layout->runtime_gil;
    uintptr_t state = KP_READ(uintptr_t, walk, interpreter + layout->interpreter_threads);
    size_t count = 0;
    for (; state && count < most; state = KP_READ(uintptr_t, walk, state + KP_PYTHON_THREAD_NEXT)) {
        walk->failed |=
            KP_READ(uintptr_t, walk, state + KP_PYTHON_THREAD_INTERPRETER) != interpreter;
        pthread_t handle = KP_READ(pthread_t, walk, state + layout->thread_handle);
        if (handle)
            threads[count++] = (struct kp_interpreter_thread){state, handle};
    }
    return count;
}

enum kp_thread_state kp_python_activity(struct kp_walk *walk,
                                        const struct kp_interpreter_thread *thread,
                                        uintptr_t *holder)
{
    uintptr_t interpreter = KP_READ(uintptr_t, walk, thread->state + KP_PYTHON_THREAD_INTERPRETER);
    if (interpreter != kp_python.main_interpreter() ||
        KP_READ(pthread_t, walk, thread->state + layout->thread_handle) != thread->handle)
        return KP_THREAD_TORN;
    uintptr_t last = KP_READ(uintptr_t, walk, gil + offsetof(struct kp_python_gil, last_holder));
    *holder = last == thread->state ? 0 : last;
    if (KP_READ(uint8_t, walk, (uintptr_t)&awaits_gil - pthread_self() + thread->handle))
        return KP_THREAD_AWAITS_GIL;
    /* With no GIL, a collection stops every other thread that runs Python. */
    bool may_collect = layout->code_copies || last == thread->state;
    return KP_READ(int, walk, interpreter + layout->interpreter_collecting) && may_collect
               ? KP_THREAD_COLLECTS
               : KP_THREAD_RUNNING;
}
