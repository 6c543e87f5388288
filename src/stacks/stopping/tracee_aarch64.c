/* Before it stops a thread, this kernel forgets that it was in a system call, and winds back one that it will
 * restart. So a call is told by the instructions around the pc. */
#include "stacks/stopping/tracee.h"

#ifdef __aarch64__

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#define SVC_INSTRUCTION 0xd4000001L
#define SVC_SIZE 4
#define NUMBER_REGISTER 8
#define SIGNAL_FRAME_MAX 16384
#define PAGE_MIN 4096

void tracee_fill_snapshot(const struct tracee *tracee, struct snapshot *snapshot)
{
    memcpy(snapshot->registers, tracee->registers.regs, sizeof tracee->registers.regs);
    snapshot->registers[REGISTER_STACK] = tracee->registers.sp;
    snapshot->known = UINT32_MAX;
    snapshot->pc = tracee->registers.pc;
}

static uint64_t count_faults(const struct proc_stat *stat)
{
    return stat->fields[STAT_MINOR_FAULTS] + stat->fields[STAT_MAJOR_FAULTS];
}

/* A fault is counted as it ends. This misses one after which the thread had lost its CPU. */
bool tracee_has_faulted(const struct tracee *tracee, const struct proc_stat *before)
{
    struct proc_stat after;
    return proc_stat_read(&after, "%d/task/%d", target_pid(tracee->target), tracee->tid) == 0 &&
           count_faults(&after) != count_faults(before);
}

bool tracee_find_call(const struct tracee *tracee, struct system_call *call)
{
    const struct user_regs_struct *r = &tracee->registers;
    uint32_t code[2] = {0};
    target_read(tracee->target, r->pc - SVC_SIZE, code, sizeof code);
    *call = (struct system_call){.number = (long)r->regs[NUMBER_REGISTER]};
    memcpy(call->arguments, r->regs, sizeof call->arguments);
    call->will_restart = code[0] != SVC_INSTRUCTION;
    call->result = call->will_restart ? 0 : tracee_result(tracee);
    return code[0] == SVC_INSTRUCTION || code[1] == SVC_INSTRUCTION;
}

/* The result has replaced it. The kernel keeps a copy, which it shows only at the entry to a call, and it
 * tells that from the stop's siginfo. Setting the call's number would show it in /proc, but may overwrite it.
 */
static bool recover_first_argument(const struct tracee *tracee, struct system_call *call)
{
    siginfo_t real;
    siginfo_t entry = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info about = {0};
    if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0L, &real) != 0)
        return false;
    ptrace(PTRACE_SETSIGINFO, tracee->tid, 0L, &entry);
    ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof about, &about);
    ptrace(PTRACE_SETSIGINFO, tracee->tid, 0L, &real);
    call->arguments[0] = about.seccomp.args[0];
    return about.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* The return from a signal's handler looks like the return from the call that the signal cut short, but
 * leaves its frame, with these registers, below the stack pointer. */
static bool has_left_handler(const struct tracee *tracee)
{
    const struct user_regs_struct *r = &tracee->registers;
    uint8_t below[SIGNAL_FRAME_MAX];
    for (size_t size = sizeof below; size; size -= PAGE_MIN)
        if (target_read(tracee->target, r->sp - size, below, size) == size)
            return memmem(below, size, r, offsetof(struct user_regs_struct, pstate));
    return false;
}

/* Their first argument is a descriptor. */
static const long file_calls[] = {
    SYS_accept,     SYS_accept4, SYS_connect,        SYS_read,     SYS_readv,      SYS_pread64,
    SYS_recvfrom,   SYS_recvmsg, SYS_recvmmsg,       SYS_write,    SYS_writev,     SYS_pwrite64,
    SYS_sendto,     SYS_sendmsg, SYS_sendmmsg,       SYS_sendfile, SYS_splice,     SYS_copy_file_range,
    SYS_fallocate,  SYS_ioctl,   SYS_io_uring_enter, SYS_openat,   SYS_newfstatat, SYS_statx,
    SYS_getdents64, SYS_mkdirat, SYS_unlinkat,       SYS_renameat, SYS_fsync,
};

/* A frame on an alternate stack cannot be found. The copy would then be whatever the handler left in x0. */
static bool is_plausible(const struct tracee *tracee, const struct system_call *call)
{
    char path[PATH_MAX];
    char name[32] = "";
    uint64_t first = call->arguments[0];
    file_path(path, "/proc/%d/fd/%lu", tracee->tid, first);
    bool is_open = readlink(path, name, sizeof name - 1) > 0;
    switch (call->number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return strcmp(name, "anon_inode:[eventpoll]") == 0;
    case SYS_rt_sigtimedwait:
    case SYS_io_getevents:
    case SYS_getrandom:
        return target_read(tracee->target, first, name, 1) == 1;
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_ptrace:
        return first <= INT32_MAX;
    default:
        for (size_t i = 0; i < ARRAY_SIZE(file_calls); i++)
            if (file_calls[i] == call->number)
                return is_open || (int)first == AT_FDCWD;
        return false;
    }
}

bool tracee_confirm_call(struct tracee *tracee, struct system_call *call)
{
    return !has_left_handler(tracee) && recover_first_argument(tracee, call) && is_plausible(tracee, call);
}

/* A signal that comes after this check is handled as if it had come just before the call. So a mask that the
 * call has set for itself must go, which setting any mask achieves. */
void tracee_restart_call(struct tracee *tracee, const struct system_call *call)
{
    uint64_t pending = tracee_signal_mask(tracee, "SigPnd") | tracee_signal_mask(tracee, "ShdPnd");
    if (pending & ~tracee_signal_mask(tracee, "SigBlk") & tracee_signal_mask(tracee, "SigCgt"))
        return;
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
    tracee_repeat_call(tracee, call);
}

void tracee_repeat_call(struct tracee *tracee, const struct system_call *call)
{
    tracee->registers.pc -= SVC_SIZE;
    tracee->registers.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    memcpy(tracee->registers.regs, call->arguments, sizeof call->arguments);
    tracee_write_registers(tracee);
}

void tracee_insert_call(struct tracee *tracee, const struct system_call *call)
{
    if (ptrace(PTRACE_POKETEXT, tracee->tid, tracee->registers.pc, SVC_INSTRUCTION) != 0)
        return;
    tracee->registers.pc += SVC_SIZE;
    tracee_repeat_call(tracee, call);
}

long tracee_result(const struct tracee *tracee)
{
    return (long)tracee->registers.regs[0];
}

void tracee_set_result(struct tracee *tracee, long result)
{
    tracee->registers.regs[0] = (uint64_t)result;
}

#endif
