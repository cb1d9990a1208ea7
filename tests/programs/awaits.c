/* Blocks in one way after another, and prints each one's name, start and end. */
#include "tests/programs/workload.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

enum {
    WAIT_US = 100 * 1000,
    LONG_SECONDS = 60,
};

static void ignore(int number)
{
    (void)number;
}

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The timer's next signal ends the call. */
#define AWAIT(name, call)                             \
    do {                                              \
        long long start = now();                      \
        CHECK((call) >= 0);                           \
        printf("%s %lld %lld\n", name, start, now()); \
    } while (0)

int main(void)
{
    load_kernel(LINKED_DRIVER, "work");
    int ends[2], sockets[2], poller = epoll_create1(0), event = eventfd(0, 0);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), master = posix_openpt(O_RDWR | O_NOCTTY);
    struct sockaddr address = {AF_UNIX, "socket"};
    CHECK(pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || mkfifo("fifo", 0600));
    CHECK(bind(listener, &address, sizeof address) || listen(listener, 1) || unlockpt(master));
    int fifo = open("fifo", O_RDWR), terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, *ends, &(struct epoll_event){.events = EPOLLIN}));
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(*ends, &readable);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    uint64_t word;
    struct timespec time = {LONG_SECONDS};

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, WAIT_US}, {0, WAIT_US}}, NULL);
    AWAIT("time:nanosleep", nanosleep(&time, NULL));
    AWAIT("input:pipe", read(*ends, &word, 1));
    AWAIT("time:select", select(0, NULL, NULL, NULL, &(struct timeval){LONG_SECONDS}));
    AWAIT("input:select", select(*ends + 1, &readable, NULL, NULL, NULL));
    AWAIT("time:poll", poll(NULL, 0, LONG_SECONDS * 1000));
    AWAIT("input:poll", poll(&(struct pollfd){*ends, POLLIN}, 1, -1));
    AWAIT("time:ppoll", ppoll(NULL, 0, &time, NULL));
    AWAIT("input:ppoll", ppoll(&(struct pollfd){*ends, POLLIN}, 1, &time, NULL));
    AWAIT("other:endless-poll", poll(NULL, 0, -1));
    AWAIT("input:epoll", epoll_wait(poller, &(struct epoll_event){0}, 1, -1));
    AWAIT("lock:semaphore", sem_wait(&semaphore));
    AWAIT("input:accept", accept(listener, NULL, NULL));
    AWAIT("input:recv", recv(*sockets, &word, 1, 0));
    AWAIT("input:socket", readv(*sockets, &(struct iovec){&word, 1}, 1));
    AWAIT("other:eventfd", read(event, &word, sizeof word));
    AWAIT("input:fifo", read(fifo, &word, 1));
    AWAIT("other:pause", pause());
    AWAIT("input:terminal", read(terminal, &word, 1));
    return 0;
}
