/* What the table keeps to itself. */
#ifndef ERGON_STACKS_TASKS_STATE_H
#define ERGON_STACKS_TASKS_STATE_H

#include "base/containers/map.h"
#include "stacks/python/python.h"
#include "stacks/tasks/tasks.h"
#include "stacks/writing/sample_queue.h"

#define WAIT_STACK_BYTES 32768

/* Things by their ids, in no order. */
struct id_table {
    struct map places;
    VECTOR(struct id_entry {
        pid_t id;
        void *item;
    })
    entries;
};

struct tasks {
    struct id_table processes;
    struct id_table threads;
    struct sample_queue *queue;
    struct binaries *binaries;
    struct unwinder *unwinder;
    struct pythons *pythons;
    size_t interpreter_count;
    uint64_t pid_namespace;
    uint64_t complete_ns; /* as last promised */
    uint64_t waits_written_ns;
    uint64_t deleted_closed_ns;
    struct call_stack stack;
    uint8_t wait_stack[WAIT_STACK_BYTES];
};

struct process_state {
    struct process process;
    struct tasks *tasks;
    struct python *python;
    bool has_interpreter;
    struct process_record *record; /* NULL until it is needed */
    uint64_t since_ns;
    uint64_t hook_dump_inode;
    uint64_t pid_namespace; /* its parent's, until it has a record */
    char program[TASK_NAME_SIZE];
    size_t fork_count; /* so many of its nearest ancestors gave it their code, with no exec since */
    size_t ancestor_count;
    struct ancestor ancestors[SAMPLED_ANCESTORS_MAX]; /* the oldest first */
};

/* The samples of a blocked thread that are not yet written. */
struct wait {
    bool has_stack;
    uint32_t count;
    uint64_t since_ns; /* of its first sample, written or not */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t weight_ns;
};

struct thread_state {
    struct thread thread;
    struct thread_record *record; /* NULL until it has a sample */
    pid_t inner_tid;              /* likewise */
    struct wait wait;
};

static inline struct process_state *process_state(const struct process *process)
{
    return (struct process_state *)process;
}

static inline struct thread_state *thread_state(const struct thread *thread)
{
    return (struct thread_state *)thread;
}

static inline struct tasks *tasks_of(const struct thread *thread)
{
    return process_state(thread->process)->tasks;
}

/* Closes the binaries that were deleted and that no process maps, to give back their disk space. */
void tasks_close_deleted(struct tasks *tasks);

/* The first is the caller's, and the second the thread's own. One that has ended gets no process record. */
struct thread_record *thread_record_new(struct thread *thread, bool has_ended);
struct thread_record *thread_record(struct thread *thread);

#endif
