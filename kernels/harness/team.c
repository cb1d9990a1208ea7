#include "kernels/harness/team.h"

#include "kernels/harness/harness.h"

#include <pthread.h>
#include <sched.h>

enum {
    FEWEST_TO_SHARE = 1 << 17
};

static struct {
    size_t size, count;
    pthread_barrier_t barrier;
    kp_share *work;
    const void *context;
} team;

static void do_share(size_t member)
{
    pthread_barrier_wait(&team.barrier);
    team.work(team.count * member / team.size, team.count * (member + 1) / team.size, team.context);
    pthread_barrier_wait(&team.barrier);
}

static void *serve(void *member)
{
    for (;;)
        do_share((size_t)member);
    return NULL;
}

static void assemble(void)
{
    cpu_set_t cores;
    team.size = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    pthread_barrier_init(&team.barrier, NULL, (unsigned)team.size);
    for (size_t member = 1; member < team.size; member++)
        if (pthread_create(&(pthread_t){0}, NULL, serve, (void *)member) != 0)
            kp_give_up("cannot start %zu threads", team.size);
}

void kp_share_out(size_t count, kp_share *work, const void *context)
{
    if (count < FEWEST_TO_SHARE) {
        work(0, count, context);
        return;
    }
    if (!team.size)
        assemble();
    team.count = count;
    team.work = work;
    team.context = context;
    do_share(0);
}
