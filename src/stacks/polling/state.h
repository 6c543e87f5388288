/* What the poller keeps to itself. */
#ifndef ERGON_STACKS_POLLING_STATE_H
#define ERGON_STACKS_POLLING_STATE_H

#include <time.h>

#include "base/clock.h"
#include "base/proc.h"
#include "stacks/target/ancestor.h"
#include "stacks/target/thread_times.h"
#include "stacks/tasks/tasks.h"

/* Roughly what these cost, by which the work is rationed. */
#define LOOK_COST_NS (10 * NS_PER_US)
#define WAIT_STACK_COST_NS (100 * NS_PER_US)

/* Why a thread's time gets no native frames. */
enum obstacle {
    OBSTACLE_NONE, /* but polls can miss it */
    OBSTACLE_YOUTH,
    OBSTACLE_32_BIT,
    OBSTACLE_CHILDREN,
    OBSTACLE_LONG_CALL,
    OBSTACLE_WARNED, /* it has a warning of its own */
    OBSTACLE_COUNT,
};

struct poller {
    struct tasks *tasks;
    VECTOR(struct polled_command *) commands;
    int answers[2]; /* every ancestor answers through the second */
    unsigned kept_files;
    unsigned short seed[3];
    uint8_t stack[ANCESTOR_STACK_MAX];
};

struct polled_command {
    struct poller *poller;
    struct followed_command *followed;
    VECTOR(struct polled_process *) processes; /* parents first */
    uint64_t started_ns;                       /* 0 before the first poll */
    uint64_t now_ns;                           /* of the latest poll */
    uint64_t next_ns;
    uint64_t period_ns;
    /* What the polls have cost, and the CPU time that they found. Both fade. */
    uint64_t cost_ns;
    uint64_t cpu_ns;
    /* The CPU time that has been recorded, and the part of it that has no native frames. */
    uint64_t recorded_ns;
    uint64_t missed_ns[OBSTACLE_COUNT];
};

struct polled_process {
    struct polled_command *command;
    struct process *process;
    pid_t parent;
    clockid_t clock;
    bool is_old; /* as it was added */
    VECTOR(struct polled_thread *) threads;
    size_t busy_count;
    size_t stirred_count;  /* idle threads that had run, at the last sweep */
    struct proc_stat stat; /* of the thread that was read last */
    uint64_t swept_ns;
    uint64_t clocked_ns; /* when its clock was read */

    uint64_t cpu_ns;       /* by its clock */
    uint64_t explained_ns; /* the part that has been found in a thread, or given up */
    uint64_t leftover_ns;  /* what the last sweep left unexplained */
    uint64_t children_ns;  /* of the children that it has reaped, as far as that has been recorded */
    uint64_t reaped_ns[2]; /* when it was found to have reaped any: last, and before that */
    uint64_t exec_cpu_ns;
    uint64_t layout; /* changes at an exec */

    uint64_t mapped_ns; /* when its mappings were read */
    uint64_t memory_size;
    uint64_t library_kib;

    unsigned refusals;         /* in a row */
    uint64_t refused_until_ns; /* it may not be stopped */
    bool was_searched_for_sanitizer;
    bool has_sanitizer;
};

enum thread_file {
    FILE_SCHEDSTAT,
    FILE_STAT,
    FILE_CHILDREN,
    FILE_COUNT,
};

struct polled_thread {
    struct polled_process *process;
    struct thread *thread;
    int files[FILE_COUNT];  /* kept open only while it is busy; or -1 */
    char state;             /* as in its stat */
    bool is_busy;           /* it is looked at in each poll, and otherwise only in a sweep */
    bool has_stale_wait;    /* it has run since the snapshot of its wait */
    uint64_t forked_ns;     /* when it was last found to have a child, or to have reaped one */
    enum obstacle obstacle; /* to its latest stop */
    uint64_t begun_ns;      /* no sample may be put earlier */
    uint64_t looked_ns;
    uint64_t polled_ns;
    uint64_t gap_ns;  /* from the poll before that */
    uint64_t busy_ns; /* when it was last found so */
    uint64_t ran_ns;  /* when it was last found to have run */
    uint64_t woken_ns;

    struct thread_times times;
    uint64_t kernel_ns;
    uint64_t user_ticks;

    /* Time that has been counted, and that no sample has yet. It is negative after a sample in advance. */
    int64_t owed_user_ns;
    int64_t owed_kernel_ns;
    int64_t user_trend_ns; /* those two between polls, smoothed */
    int64_t kernel_trend_ns;
    int64_t owed_blocked_ns;
    int64_t due_blocked_ns; /* less than a period */
    uint64_t owed_wait_ns;

    uint64_t covered_ns; /* up to when earlier polls stand for it */
    struct thread_times covered_times;
    uint64_t asked_ns;   /* 0 unless a snapshot is on its way */
    int64_t expected_ns; /* the CPU time that this stands for */

    /* After a stop has made it begin a system call again, it is spared until it has surely left that call, or
     * for a time that doubles. Otherwise a long call would never end. */
    uint64_t spared_ns;
    uint64_t spared_until_ns;
};

/* polled_process.c */

/* Unless it is known or gone. If it `is_old`, its time so far is left out. */
void polled_process_add(struct polled_command *command, pid_t pid, pid_t parent, bool is_old);

/* Returns false once it has been reaped. */
bool polled_process_poll(struct polled_process *polled);

/* Records the CPU time of children that ended before they were seen. Call it when those that were are gone.
 */
void polled_process_count_children(struct polled_process *polled);

void polled_process_end(struct polled_process *polled);

/* Before a stack is taken. `pc` may be 0. */
void polled_process_update_mappings(struct polled_process *polled, uint64_t pc);

/* polled_thread.c */

struct polled_thread *polled_thread_add(struct polled_process *process, pid_t tid, bool is_old);
void polled_thread_end(struct polled_thread *polled);

/* Reads its times and its state, and its process's `stat`. Returns whether it has run. Its state is 0 if it
 * is gone. */
bool polled_thread_look(struct polled_thread *polled);

/* Returns the ids of its children, with spaces between, for free(). */
char *polled_thread_children(struct polled_thread *polled);

/* weights.c */

/* In a poll, after any look. */
void weights_sample(struct polled_thread *polled);
void weights_take_answer(struct polled_thread *polled, const struct ancestor_answer *answer);

/* Records CPU time of its process's that no thread was seen to use. */
void weights_record_unseen(struct polled_thread *polled, uint64_t weight_ns);

/* Records what it is still owed, with no stack. */
void weights_settle(struct polled_thread *polled);

/* stop_policy.c */

enum obstacle stop_find_obstacle(struct polled_thread *polled);

/* Whether the SIGCHLD of a child that ends during its stop would fail another thread's call. */
bool stop_must_mind_children(const struct polled_thread *polled);

/* At the command's end, says why much of its time has no native frames, if so. */
void stop_policy_explain(const struct polled_command *command);

/* Takes the error of each answer. If stops are refused, it says why. */
void stop_policy_learn(struct polled_process *polled, int error);

#endif
