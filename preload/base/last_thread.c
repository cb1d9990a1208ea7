#include "preload/base/last_thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STATE_FIELD = 3, /* of /proc/self/stat, as proc(5) numbers them */
    THREADS_FIELD = 20,
};

static _Atomic int own_threads;

void kp_count_own_thread(int change)
{
    own_threads += change;
}

/* The number of live threads if the main one has ended, and otherwise 0. */
static long count_survivors(void)
{
    char text[1024] = "";
    /* This link goes with the main thread, and reading it takes none of the program's descriptors.
     */
    int file = readlink("/proc/self/exe", text, 1) < 0
                   ? open("/proc/self/stat", O_RDONLY | O_CLOEXEC)
                   : -1;
    if (file < 0)
        return 0;
    const char *at = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    if (!at || strncmp(at, ") Z", 3) != 0)
        return 0;
    for (int field = STATE_FIELD; at && field <= THREADS_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) - 1 : 0;
}

/* On a thread of its own, since exit handlers make calls for the workers to write. */
static void *run_exit_handlers(void *unused)
{
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    exit(0);
}

void kp_exit_if_deserted(void)
{
    static atomic_flag exiting = ATOMIC_FLAG_INIT;
    int before = own_threads;
    if (count_survivors() != before || own_threads != before || atomic_flag_test_and_set(&exiting))
        return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_exit_handlers, NULL) != 0)
        atomic_flag_clear(&exiting);
}
