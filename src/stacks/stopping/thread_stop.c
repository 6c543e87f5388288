/* To the kernel a stop is a signal without a handler. It restarts most calls after one, but not all. */
#include "stacks/stopping/thread_stop.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "stacks/stopping/child_hold.h"
#include "stacks/stopping/short_transfer.h"
#include "stacks/stopping/stop_permission.h"

bool drops_sigchld(const struct proc_stat *stat)
{
    return !((stat->fields[STAT_IGNORED_SIGNALS] | stat->fields[STAT_CAUGHT_SIGNALS]) >> (SIGCHLD - 1) & 1);
}

/* From signal(7)'s "Interruption of system calls and library functions by stop signals", and newer ones like
 * them. The others there fail only on a socket that has a timeout. */
bool call_fails_at_any_wakeup(long number)
{
    switch (number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
        return true;
    default:
        return false;
    }
}

/* On FUSE or CIFS, any call may give EINTR. Only close() has done its work by then. */
static bool was_failed_by_stop(const struct system_call *call)
{
    if (call->number == SYS_ptrace)
        return call->result == -EPERM; /* PTRACE_TRACEME, while it had a tracer */
    return call->result == -EINTR && call->number != SYS_close;
}

static bool gives_privileges(const char *path, struct stat *file)
{
    return stat(path, file) == 0 &&
           (file->st_mode & (S_ISUID | S_ISGID) || getxattr(path, "security.capability", NULL, 0) > 0);
}

/* An exec under a tracer does not give a set-user-ID program its privileges. It has not run yet, so it is
 * made to exec itself, which it does when it has been let go. */
static void exec_again_if_privileged(struct tracee *tracee)
{
    char path[PATH_MAX];
    char program[PATH_MAX + sizeof(long)] = "";
    struct stat file;
    struct stat named;
    file_path(path, "/proc/%d/exe", tracee->tid);
    if (!gives_privileges(path, &file) || readlink(path, program, PATH_MAX - 1) <= 0 ||
        file_path(path, "/proc/%d/root%s", tracee->tid, program) != 0 || stat(path, &named) != 0 ||
        named.st_dev != file.st_dev || named.st_ino != file.st_ino)
        return;
    tracee_run_to_call(tracee);
    tracee_wait(tracee, true);
    struct snapshot start;
    if (tracee->state != TRACEE_AT_CALL || !tracee_read_registers(tracee))
        return;
    tracee_fill_snapshot(tracee, &start);
    /* The stack has argc, then argv and the environment, each ending with NULL. */
    uint64_t top = start.registers[REGISTER_STACK];
    uint64_t copy = top - sizeof program;
    errno = 0;
    uint64_t count = (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->tid, top, 0L);
    for (size_t at = 0, size = strlen(program) + 1; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, program + at, sizeof word);
        if (errno || ptrace(PTRACE_POKEDATA, tracee->tid, copy + at, word) != 0)
            return;
    }
    uint64_t arguments = top + sizeof(long);
    uint64_t environment = arguments + (count + 1) * sizeof(long);
    tracee_insert_call(tracee,
                       &(struct system_call){SYS_execve, .arguments = {copy, arguments, environment}});
}

static bool let_go(struct tracee *tracee)
{
    bool is_free = tracee_detach(tracee);
    /* A parent that is also the tracer has had its one SIGCHLD, and may have taken it for the tracer's. */
    if (tracee->state == TRACEE_JOB_STOPPED)
        kill(getpid(), SIGCHLD);
    if (!is_free)
        tracee->state = TRACEE_GONE;
    return is_free;
}

/* Returns whether the call may have been cut short. */
static bool take_snapshot(struct thread_stop *stop, const struct proc_stat *before,
                          struct ancestor_answer *answer, uint8_t *room)
{
    struct tracee *tracee = &stop->tracee;
    struct system_call *call = &stop->call;
    bool is_in_call = tracee_find_call(tracee, call);
    bool needs_repair = is_in_call && (call->result > 0 || was_failed_by_stop(call)) &&
                        tracee->state != TRACEE_JOB_STOPPED &&
                        !(tracee->signal && tracee_heeds_signal(tracee, tracee->signal));
    answer->error = 0;
    answer->snapshot.time_ns = clock_monotonic_ns();
    answer->is_in_kernel = is_in_call || tracee_has_faulted(tracee, before);
    answer->was_restarted = is_in_call && (call->will_restart || call->result == -EINTR);
    tracee_fill_snapshot(tracee, &answer->snapshot);
    if (needs_repair && call->result < 0 && tracee_confirm_call(tracee, call))
        tracee_restart_call(tracee, call);
    target_copy_stack(tracee->target, tracee->tid, &answer->snapshot, room, answer->request.stack_room);
    return needs_repair && call->result > 0;
}

static int seize_running(struct tracee *tracee, struct proc_stat *stat, struct child_hold *hold)
{
    pid_t pid = target_pid(tracee->target);
    if (proc_stat_read(stat, "%d/task/%d", pid, tracee->tid) != 0)
        return -ESRCH;
    if (stat->state == 'R' && hold && !child_hold_begin(hold, pid, tracee->tid))
        return -EBUSY;
    int error = stat->state == 'R' ? tracee_seize(tracee) : -EAGAIN;
    if (error != -EPERM)
        return error == -ENOSYS || error == -EACCES ? -EPERM : error;
    char path[PATH_MAX];
    file_path(path, "/proc/%d/task/%d/status", pid, tracee->tid);
    if (proc_number(path, "\nTracerPid"))
        return -EAGAIN;
    return proc_number(path, "\nVmSize") ? -EPERM : -ESRCH;
}

static void stop_and_snapshot(struct thread_stop *stop, struct target *target, struct ancestor_answer *answer,
                              uint8_t *room, struct child_hold *hold)
{
    *stop = (struct thread_stop){.tracee = {.target = target, .tid = answer->request.tid}};
    struct tracee *tracee = &stop->tracee;
    struct proc_stat before;
    /* There process_vm_readv() waits for another thread's exec, which waits for the tracer. */
    if (kernel_is_before("5.7"))
        target_open_memory(target);
    answer->error = stops_can_be_undone() ? seize_running(tracee, &before, hold) : -EPERM;
    if (answer->error)
        return;
    tracee_interrupt(tracee);
    tracee_wait(tracee, true);
    answer->error = -EAGAIN;
    if (tracee->state == TRACEE_AT_EXEC)
        exec_again_if_privileged(tracee);
    else if (tracee_read_registers(tracee))
        stop->is_held = take_snapshot(stop, &before, answer, room);
    if (!stop->is_held)
        let_go(tracee);
}

void thread_stop_snapshot(struct thread_stop *stop, struct target *target, struct ancestor_answer *answer,
                          uint8_t *room)
{
    struct child_hold hold = {0};
    stop_and_snapshot(stop, target, answer, room, answer->request.minds_children ? &hold : NULL);
    child_hold_end(&hold);
}

bool thread_stop_release(struct thread_stop *stop, const atomic_bool *must_leave)
{
    if (!stop->is_held)
        return stop->tracee.state != TRACEE_GONE;
    short_transfer_finish(&stop->tracee, &stop->call, must_leave);
    return let_go(&stop->tracee);
}
