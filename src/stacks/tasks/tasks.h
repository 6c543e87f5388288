/* The processes and threads that are being sampled, and the way from a snapshot of one into the run. A source
 * of samples, which is perf or the poller, keeps this table up to date. Only the thread that takes samples
 * may call these. Ids are as the sampler sees them, and times are monotonic. */
#ifndef ERGON_STACKS_TASKS_TASKS_H
#define ERGON_STACKS_TASKS_TASKS_H

#include "base/containers/heap.h"
#include "events/counters/process_tree.h"
#include "format/stacks/stack_samples.h"
#include "stacks/binaries/address_space.h"
#include "stacks/tasks/follow_request.h"

#define TASK_NAME_SIZE 16

/* The sampler owns it. It hands it to one source, and frees it once that has let it go. */
struct followed_command {
    struct follow_request request;
    int ancestor; /* for target_new() */
    size_t process_count;
};

struct process {
    struct followed_command *command;
    pid_t pid;
    struct target *target; /* an exec replaces these two */
    struct address_space *space;
    size_t thread_count;
    void *source_data; /* the source's own; free() is called on it when the process ends */
};

struct thread {
    struct process *process;
    pid_t tid;
    char name[TASK_NAME_SIZE];
    long last_wait_call; /* the system call in which it was last found blocked, or -1 */
    void *source_data;   /* likewise */
};

struct tasks;
struct sample_writer;
struct thread_record;

/* These three are for the sampler. The first takes over `writer`, and returns NULL if it can start no thread.
 * The second comes after a source's step(), at least every SAMPLE_LAG_NS / 3. The third needs every thread
 * to have been ended, and returns once all is written. */
struct tasks *tasks_new(struct sample_writer *writer, bool asks_debuginfod);
void tasks_flush(struct tasks *tasks, uint64_t now_ns);
void tasks_free(struct tasks *tasks);

/* Each returns NULL if there is none. */
struct process *tasks_find_process(const struct tasks *tasks, pid_t pid);
struct thread *tasks_find_thread(const struct tasks *tasks, pid_t tid);

/* Ending a thread moves the last one into its place, so a loop that ends some must go backwards. */
size_t tasks_thread_count(const struct tasks *tasks);
struct thread *tasks_thread_at(const struct tasks *tasks, size_t index);

/* Whether a process has been seen to have frames that are in no snapshot, and so must be read at once. */
bool tasks_have_interpreter(const struct tasks *tasks);

/* Takes a text from warning_new(), and puts it in the run once. */
void tasks_warn(struct tasks *tasks, char *warning);

/* Gives `visit` each thread that /proc has of a tree's processes, parents first, after a new look at it. */
void tasks_walk_proc(struct process_tree *tree, void (*visit)(void *context, pid_t pid, pid_t tid),
                     void *context);

/* A number that changes at an exec. It is 0 while the process exits, or is in the middle of one. */
uint64_t process_layout(const struct proc_stat *stat);

/* Adds a process, which must be given a thread at once. It starts with the mappings and the name of `parent`,
 * or without one with those in /proc. `since_ns` is the time of its fork, or 0 if that was not seen. */
struct process *process_add(struct tasks *tasks, struct followed_command *command, pid_t pid,
                            const struct process *parent, uint64_t since_ns);

void process_map(struct process *process, const struct mapping_event *event);

/* Replaces its mappings with those in /proc. */
void process_read_mappings(struct process *process);

/* Without a `name`, that in /proc is taken. */
struct thread *thread_add(struct process *process, pid_t tid, const char *name);
void thread_rename(struct thread *thread, const char *name);

/* Its process is now the program `name`, and has no mappings; and it has the process's id. End the
 * others first. */
void thread_exec(struct thread *thread, const char *name, uint64_t time_ns);

/* Frees it, and its process if that has no other. */
void thread_end(struct thread *thread);

/* The first keeps who a thread was beyond its end. The second frees that, and records `running_ns` on a CPU
 * without a stack, unless that is 0. */
struct thread_record *ended_thread_keep(struct thread *thread);
void ended_thread_release(struct tasks *tasks, struct thread_record *kept, uint64_t time_ns,
                          uint64_t running_ns);

/* Records that it was on a CPU. With a snapshot, which must be fresh, this unwinds it and adds Python's
 * frames. A snapshot with no `pc` gives only those. With neither that nor `is_in_kernel`, the
 * sample has no stack. */
void thread_sample_running(struct thread *thread, const struct snapshot *snapshot, bool is_in_kernel,
                           uint64_t time_ns, uint64_t weight_ns);

/* Records time on a CPU that may be that of any thread of its command, and so joins no span. */
void thread_sample_unplaced(struct thread *thread, uint64_t time_ns, uint64_t weight_ns);

/* Records time on a CPU whose samples were lost. */
void thread_sample_lost(struct thread *thread, uint64_t time_ns, uint64_t weight_ns);

void thread_sample_runnable(struct thread *thread, uint64_t time_ns, uint64_t weight_ns);

/* Records that it was blocked. Only the first call since thread_wake() takes a snapshot. Later ones make no
 * system call, and are written as repeats while they have one weight and come about that far apart. Returns
 * false if the snapshot found it awake: then the sample has no stack, and the next call tries again. */
bool thread_sample_blocked(struct thread *thread, uint64_t time_ns, uint64_t weight_ns);

/* Takes that snapshot if need be, and records nothing. */
bool thread_is_blocked(struct thread *thread, uint64_t time_ns);

/* Records a wait that is over, and so has no stack. */
void thread_sample_blocked_somewhere(struct thread *thread, uint64_t time_ns, uint64_t weight_ns);

/* For a snapshot that came so late that it is of another wait. */
void thread_drop_wait_stack(struct thread *thread);

/* Whether it has samples from thread_sample_blocked() that thread_wake() could still change. */
bool thread_has_open_wait(const struct thread *thread);

/* Says that it has run since it was last sampled as blocked. The last `runnable_ns` of that wait were for a
 * CPU, so those samples become SAMPLE_RUNNABLE. Returns their weight. */
uint64_t thread_wake(struct thread *thread, uint64_t runnable_ns);

#endif
