#include "stacks/stopping/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/file.h"

#define OPTIONS (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)
#define CALL_TRAP (SIGTRAP | 0x80)

int tracee_seize(struct tracee *tracee)
{
    return ptrace(PTRACE_SEIZE, tracee->tid, 0L, (long)OPTIONS) == 0 ? 0 : -errno;
}

void tracee_interrupt(struct tracee *tracee)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0L, 0L);
}

static enum tracee_state state_of(const siginfo_t *event)
{
    if (!event->si_pid)
        return TRACEE_RUNNING;
    if (event->si_code != CLD_TRAPPED)
        return TRACEE_GONE;
    switch (event->si_status >> 8) {
    case PTRACE_EVENT_EXEC:
        return TRACEE_AT_EXEC;
    case PTRACE_EVENT_STOP:
        return (event->si_status & 0xff) == SIGTRAP ? TRACEE_INTERRUPTED : TRACEE_JOB_STOPPED;
    default:
        return event->si_status == CALL_TRAP ? TRACEE_AT_CALL : TRACEE_AT_SIGNAL;
    }
}

/* An exec changes a thread's id, so this waits for any. */
void tracee_wait(struct tracee *tracee, bool blocks)
{
    siginfo_t event = {0};
    int options = WEXITED | WNOWAIT | __WALL | __WNOTHREAD | (blocks ? 0 : WNOHANG);
    bool is_gone = TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &event, options)) != 0;
    tracee->state = is_gone ? TRACEE_GONE : state_of(&event);
    tracee->signal = tracee->state == TRACEE_AT_SIGNAL ? event.si_status : 0;
    if (event.si_pid)
        tracee->tid = event.si_pid;
}

void tracee_run_to_call(struct tracee *tracee)
{
    ptrace(PTRACE_SYSCALL, tracee->tid, 0L, (long)tracee->signal);
}

void tracee_tie_to_tracer(struct tracee *tracee, bool is_tied)
{
    ptrace(PTRACE_SETOPTIONS, tracee->tid, 0L, (long)(OPTIONS | (is_tied ? PTRACE_O_EXITKILL : 0)));
}

bool tracee_detach(struct tracee *tracee)
{
    return ptrace(PTRACE_DETACH, tracee->tid, 0L, (long)tracee->signal) == 0;
}

bool tracee_read_registers(struct tracee *tracee)
{
    struct iovec all = {&tracee->registers, sizeof tracee->registers};
    return ptrace(PTRACE_GETREGSET, tracee->tid, (long)NT_PRSTATUS, &all) == 0 &&
           all.iov_len == sizeof tracee->registers;
}

void tracee_write_registers(struct tracee *tracee)
{
    struct iovec all = {&tracee->registers, sizeof tracee->registers};
    ptrace(PTRACE_SETREGSET, tracee->tid, (long)NT_PRSTATUS, &all);
}

uint64_t tracee_signal_mask(const struct tracee *tracee, const char *name)
{
    char status[16384];
    file_read_text(status, sizeof status, "/proc/%d/task/%d/status", target_pid(tracee->target), tracee->tid);
    const char *rest = strchr(status, '\n'); /* the first line has the thread's own name */
    const char *line = rest ? strstr(rest, name) : NULL;
    return line ? strtoull(line + strlen(name) + 1, NULL, 16) : 0;
}

bool tracee_heeds_signal(const struct tracee *tracee, int signal)
{
    uint64_t bit = 1ULL << (signal - 1);
    if (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH)
        return tracee_signal_mask(tracee, "SigCgt") & bit;
    return !(tracee_signal_mask(tracee, "SigIgn") & bit);
}
