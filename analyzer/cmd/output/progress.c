#include "analyzer/cmd/output/progress.h"

#include "analyzer/render/page.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    TICKS_PER_SECOND = 10,
    SILENT_TICKS = 5,
    SECOND = 1000000000
};

static struct {
    bool running;
    atomic_bool shown;
    double total_bytes, earlier_bytes;
    sem_t stop;
    pthread_t thread;
} progress;

static double bytes_read(void)
{
    char line[64] = "";
    FILE *counters = fopen("/proc/self/io", "re");
    bool known = counters && fgets(line, sizeof line, counters);
    if (counters)
        fclose(counters);
    return known ? strtod(line + sizeof "rchar:", NULL) : 0;
}

static bool stops_within_tick(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += SECOND / TICKS_PER_SECOND;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    return sem_timedwait(&progress.stop, &until) == 0;
}

static void *show(void *unused)
{
    for (int tick = 1; !stops_within_tick(); tick++) {
        if (tick < SILENT_TICKS || tcgetpgrp(STDERR_FILENO) != getpgrp())
            continue;
        double done = bytes_read() - progress.earlier_bytes;
        char stage[64] = "working";
        if (done > 0 && done < progress.total_bytes)
            snprintf(stage, sizeof stage, "read %.0f%% of %.0f MB",
                     100 * done / progress.total_bytes, progress.total_bytes / 1e6);
        progress.shown = true;
        fprintf(stderr, "%skprobe: %s, %d s\r", kp_progress_eraser(), stage,
                tick / TICKS_PER_SECOND);
    }
    return unused;
}

void kp_begin_progress(const struct kp_trace_inputs *inputs)
{
    if (progress.running || !kp_is_terminal(stderr))
        return;
    progress.total_bytes = 0;
    struct stat status;
    KP_EACH (input, inputs->all)
        progress.total_bytes += stat(input->file, &status) == 0 ? (double)status.st_size : 0;
    progress.earlier_bytes = bytes_read();
    sem_init(&progress.stop, 0, 0);
    progress.running = pthread_create(&progress.thread, NULL, show, NULL) == 0;
}

void kp_end_progress(void)
{
    if (!progress.running)
        return;
    sem_post(&progress.stop);
    pthread_join(progress.thread, NULL);
    fputs(kp_progress_eraser(), stderr);
    progress.running = false;
    progress.shown = false;
}

const char *kp_progress_eraser(void)
{
    return progress.shown ? "\r\033[K" : "";
}
