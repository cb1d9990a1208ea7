/* filtered KILLED REFUSED PROGRAM...: runs a program under a seccomp filter that kills it for one
 * system call and fails another. An empty name stands for none. */
#include "tests/programs/check.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static unsigned number_of(const char *name)
{
    return strcmp(name, "process_vm_readv") == 0 ? SYS_process_vm_readv
           : strcmp(name, "close_range") == 0    ? SYS_close_range
                                                 : ~0U;
}

int main(int argc, char **argv)
{
    CHECK(argc < 4);
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number_of(argv[1]), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number_of(argv[2]), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof rules / sizeof *rules, rules}));
    return execv(argv[3], argv + 3);
}
