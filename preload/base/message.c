#include "preload/base/message.h"

#include "trace/writer.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat original;

void kp_message_init(void)
{
    fstat(STDERR_FILENO, &original);
}

static void write_line(const char *text)
{
    struct stat now;
    if (fstat(STDERR_FILENO, &now) != 0 || now.st_dev != original.st_dev ||
        now.st_ino != original.st_ino)
        return;

    /* If the reader has gone, the SIGPIPE is ours to swallow. */
    sigset_t pipe_signal, saved, pending;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &saved);
    sigpending(&pending);

    char line[KP_LONGEST_MESSAGE + sizeof "kprobe: \n"];
    int size = snprintf(line, sizeof line, "kprobe: %s\n", text);
    if (kp_descriptor_sink(&(int){STDERR_FILENO}, line, (size_t)size) == EPIPE &&
        !sigismember(&pending, SIGPIPE))
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void kp_say(const char *format, ...)
{
    char text[KP_LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_line(text);
}
