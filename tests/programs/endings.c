/* Launches 100 kernels and ends: endings HOW [SIGNAL, or a PROGRAM that cannot be run] */
#include "tests/programs/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    STATUS = 7,
    THREADS = 3
};

static CUfunction kernel;
static const char *how;

static bool is(const char *name)
{
    return strcmp(how, name) == 0;
}

static void launch(unsigned blocks)
{
    CHECK(cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void work(void)
{
    for (int i = 0; i < 100; i++)
        launch(1);
    CHECK(cuCtxSynchronize());
}

/* Returns if `how` is no form of exec, or if that fails. */
static void run_shell(const char *path, const char *name)
{
    char *script = "exit ${STATUS:-$1}", *given[] = {"STATUS=7", NULL};
    char *words[] = {"sh", "-c", script, "sh", "7", NULL}, *few[] = {"sh", "-c", script, NULL};
    if (is("execl"))
        execl(path, "sh", "-c", script, "sh", "7", NULL);
    else if (is("execlp"))
        execlp(name, "sh", "-c", script, "sh", "7", NULL);
    else if (is("execle"))
        execle(path, "sh", "-c", script, NULL, given);
    else if (is("execv"))
        execv(path, words);
    else if (is("execvp"))
        execvp(name, words);
    else if (is("execve"))
        execve(path, few, given);
    else if (is("execvpe"))
        execvpe(name, few, given);
    else if (is("fexecve"))
        fexecve(open(path, O_RDONLY), few, given);
#if __GLIBC_PREREQ(2, 34)
    else if (is("execveat"))
        execveat(open("/", O_PATH), path + 1, few, given, 0);
#endif
}

static void leave(int number)
{
    (void)number;
    _exit(STATUS);
}

static void raise_again(int number)
{
    raise(number);
}

static void *kill_process(void *unused)
{
    kill(getpid(), SIGTERM);
    puts("outlived the signal");
    return unused;
}

static void *work_after(void *main_thread)
{
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL));
    usleep(300 * 1000); /* long enough for the process to be ended by mistake */
    work();
    return NULL;
}

/* Counts its launches in a file that outlasts the process. Each has a new shape, so a signal often
 * finds kprobe holding a lock. */
static void *launch_for_ever(void *count)
{
    for (unsigned blocks = 1;; ++*(_Atomic uint64_t *)count)
        launch(blocks++);
    return NULL;
}

static void launch_until_killed(int threads)
{
    int file = open("count", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, sizeof(uint64_t)));
    void *count = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    while (--threads)
        CHECK(pthread_create(&(pthread_t){0}, NULL, launch_for_ever, count));
    puts("ready");
    launch_for_ever(count);
}

/* malloc_stats writes to stderr while it holds the lock of the heap. */
static ssize_t raise_on_write(void *cookie, const char *data, size_t size)
{
    (void)cookie, (void)data;
    raise(SIGTERM);
    return (ssize_t)size;
}

static void use_vfork(void)
{
    for (int execs = 0; execs < 2; execs++) {
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        if (vfork() == 0) {
            signal(SIGTERM, SIG_IGN);
            if (execs)
                execl("/bin/true", "true", NULL);
            _exit(0);
        }
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc < 2);
    how = argv[1];
    setvbuf(stdout, NULL, _IONBF, 0);
    if (is("handler-once"))
        sysv_signal(SIGTERM, raise_again);
    if (is("quick_exit"))
        at_quick_exit(work);
    kernel = load_kernel(LINKED_DRIVER, "work");
    work();

    static pthread_t thread, main_thread;
    main_thread = pthread_self();
    if (is("_exit")) {
        _exit(STATUS);
    } else if (is("_Exit")) {
        _Exit(STATUS);
    } else if (is("quick_exit")) {
        quick_exit(STATUS);
    } else if (is("raise")) {
        raise((int)strtol(argv[2], NULL, 10));
    } else if (is("handler-exits") || is("handler-removed") || is("handler-once")) {
        if (!is("handler-once"))
            CHECK(signal(SIGTERM, leave) != SIG_DFL);
        if (is("handler-removed"))
            CHECK(signal(SIGTERM, SIG_DFL) != leave);
        raise(SIGTERM);
    } else if (is("thread-kills")) {
        CHECK(pthread_create(&thread, NULL, kill_process, NULL) || pthread_join(thread, NULL));
    } else if (is("in-malloc")) {
        stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_on_write});
        setvbuf(stderr, NULL, _IONBF, 0);
        malloc_stats();
    } else if (is("vfork")) {
        use_vfork();
        work();
        raise(SIGTERM);
    } else if (is("pthread_exit")) {
        atexit(work);
        CHECK(pthread_create(&thread, NULL, work_after, &main_thread));
        pthread_exit(NULL);
    } else if (is("busy") || is("busy-threads") || is("busy-handler")) {
        if (is("busy-handler"))
            signal(SIGTERM, leave);
        launch_until_killed(is("busy-threads") ? THREADS : 1);
    } else if (argc == 2) {
        run_shell("/bin/sh", "sh");
    } else {
        run_shell(argv[2], argv[2]);
        printf("%d\n", errno);
        work();
        return 0;
    }
    return 1;
}
