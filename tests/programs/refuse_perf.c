/* Runs a command with perf_event_open() failing with EPERM, as under Docker's default profile. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Other builds of it refuse another call, or in another way. */
#ifndef REFUSED_CALL
#define REFUSED_CALL SYS_perf_event_open
#endif
#ifndef REFUSAL
#define REFUSAL (SECCOMP_RET_ERRNO | EPERM)
#endif

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, REFUSED_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, REFUSAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    /* Root, like Docker, need not give up set-user-ID programs. */
    if (argc > 1 && (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ||
                     (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)))
        execvp(argv[1], argv + 1);
    perror("refuse_perf");
    return 99;
}
