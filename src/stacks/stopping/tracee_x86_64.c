#include "stacks/stopping/tracee.h"

#ifdef __x86_64__

#include <string.h>
#include <sys/ptrace.h>

#define SYSCALL_INSTRUCTION 0x050fL
#define SYSCALL_SIZE 2
#define RESUME_FLAG (1 << 16) /* the CPU sets it at a fault */

#define REP_PREFIX 0xf3
#define REX_PREFIX 0x40
#define STRING_OPERATIONS 0xa0
#define CACHE_LINE 64

/* From the kernel's include/linux/errno.h. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514
};

void tracee_fill_snapshot(const struct tracee *tracee, struct snapshot *snapshot)
{
    const struct user_regs_struct *r = &tracee->registers;
    const uint64_t by_dwarf[REGISTER_COUNT] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                               r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                               r->r12, r->r13, r->r14, r->r15};
    memcpy(snapshot->registers, by_dwarf, sizeof by_dwarf);
    snapshot->known = (1U << REGISTER_COUNT) - 1;
    snapshot->pc = r->rip;
}

/* An interrupt in the middle of `rep movs` or `rep stos` sets the flag too, but seldom at a page's start. */
bool tracee_has_faulted(const struct tracee *tracee, const struct proc_stat *before)
{
    (void)before;
    const struct user_regs_struct *r = &tracee->registers;
    uint8_t code[3] = {0};
    if (!(r->eflags & RESUME_FLAG) || !target_read(tracee->target, r->rip, code, sizeof code))
        return false;
    uint8_t operation = code[code[1] >> 4 == REX_PREFIX >> 4 ? 2 : 1];
    bool is_repeated = code[0] == REP_PREFIX && operation >> 4 == STRING_OPERATIONS >> 4;
    return !is_repeated || r->rdi % PAGE_SIZE < CACHE_LINE;
}

bool tracee_find_call(const struct tracee *tracee, struct system_call *call)
{
    const struct user_regs_struct *r = &tracee->registers;
    *call = (struct system_call){.number = (long)r->orig_rax,
                                 .arguments = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
                                 .result = (long)r->rax};
    call->will_restart = call->result <= -ERESTARTSYS && call->result >= -ERESTARTNOHAND;
    return call->number >= 0;
}

/* The instruction leaves its own end in rcx; `int 0x80`, whose calls have other numbers, does not. */
bool tracee_confirm_call(struct tracee *tracee, struct system_call *call)
{
    (void)call;
    return tracee->registers.rcx == tracee->registers.rip;
}

void tracee_restart_call(struct tracee *tracee, const struct system_call *call)
{
    (void)call;
    tracee_set_result(tracee, -ERESTARTNOHAND);
    tracee_write_registers(tracee);
}

void tracee_repeat_call(struct tracee *tracee, const struct system_call *call)
{
    struct user_regs_struct *r = &tracee->registers;
    r->rip -= SYSCALL_SIZE;
    r->rax = (uint64_t)call->number;
    r->rdi = call->arguments[0];
    r->rsi = call->arguments[1];
    r->rdx = call->arguments[2];
    r->r10 = call->arguments[3];
    r->r8 = call->arguments[4];
    r->r9 = call->arguments[5];
    tracee_write_registers(tracee);
}

void tracee_insert_call(struct tracee *tracee, const struct system_call *call)
{
    if (ptrace(PTRACE_POKETEXT, tracee->tid, tracee->registers.rip, SYSCALL_INSTRUCTION) != 0)
        return;
    tracee->registers.rip += SYSCALL_SIZE;
    tracee_repeat_call(tracee, call);
}

long tracee_result(const struct tracee *tracee)
{
    return (long)tracee->registers.rax;
}

void tracee_set_result(struct tracee *tracee, long result)
{
    tracee->registers.rax = (uint64_t)result;
}

#endif
