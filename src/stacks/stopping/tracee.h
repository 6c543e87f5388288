/* A thread that the calling thread has seized with ptrace, and its registers on either architecture. */
#ifndef ERGON_STACKS_STOPPING_TRACEE_H
#define ERGON_STACKS_STOPPING_TRACEE_H

#include <stdbool.h>
#include <sys/user.h>

#include "base/proc.h"
#include "stacks/target/target.h"

#define CALL_ARGUMENTS 6

enum tracee_state {
    TRACEE_RUNNING,
    TRACEE_INTERRUPTED,
    TRACEE_AT_CALL,     /* at a system call's entry or exit */
    TRACEE_AT_SIGNAL,   /* about to be given `signal` */
    TRACEE_AT_EXEC,     /* its `tid` is now the process's id */
    TRACEE_JOB_STOPPED, /* with all of its process */
    TRACEE_GONE,
};

struct tracee {
    struct target *target;
    pid_t tid;
    enum tracee_state state;
    int signal;
    struct user_regs_struct registers; /* as last read; change them with tracee_write_registers() */
};

struct system_call {
    long number;
    uint64_t arguments[CALL_ARGUMENTS];
    long result;
    bool will_restart; /* the kernel will make it again from the start */
};

/* Returns 0 or a negative errno. The calling thread must have no other tracee, and no child. */
int tracee_seize(struct tracee *tracee);
void tracee_interrupt(struct tracee *tracee);

/* Sets `state`. It reaps nothing: an exit status is for the parent, and a signal stays on record, so that it
 * is delivered even if the tracer dies. */
void tracee_wait(struct tracee *tracee, bool blocks);

/* Passes on its `signal`, and lets it run until the next entry to a system call, or exit from one. */
void tracee_run_to_call(struct tracee *tracee);

/* While this is set, the tracer's death kills the process. */
void tracee_tie_to_tracer(struct tracee *tracee, bool is_tied);

/* Passes on its `signal`. Returns false if it is dying, and then only the calling thread's exit lets it go.
 */
bool tracee_detach(struct tracee *tracee);

/* The first returns false if it is gone, or runs 32-bit code. */
bool tracee_read_registers(struct tracee *tracee);
void tracee_write_registers(struct tracee *tracee);

void tracee_fill_snapshot(const struct tracee *tracee, struct snapshot *snapshot);

/* Whether it stopped on its way back from a page fault. `before` is its stat from just before the stop. */
bool tracee_has_faulted(const struct tracee *tracee, const struct proc_stat *before);

/* Whether it stopped on its way back from a system call. */
bool tracee_find_call(const struct tracee *tracee, struct system_call *call);

/* Whether `call`, which was found so, is surely one that has just been made, with those arguments. */
bool tracee_confirm_call(struct tracee *tracee, struct system_call *call);

/* Has the call that failed with EINTR made again, unless a signal's handler is about to run. */
void tracee_restart_call(struct tracee *tracee, const struct system_call *call);

/* Has `call` made next, by the instruction that ends at the pc in `registers`. */
void tracee_repeat_call(struct tracee *tracee, const struct system_call *call);

/* The same, by an instruction that is written over the code at the pc. Only for an execve(). */
void tracee_insert_call(struct tracee *tracee, const struct system_call *call);

/* Of `registers`. */
long tracee_result(const struct tracee *tracee);
void tracee_set_result(struct tracee *tracee, long result);

/* Whether a signal neither is ignored, nor does nothing by default. */
bool tracee_heeds_signal(const struct tracee *tracee, int signal);

/* Returns a mask from /proc/PID/task/TID/status, such as "SigCgt". Its bit 0 is signal 1. */
uint64_t tracee_signal_mask(const struct tracee *tracee, const char *name);

#endif
