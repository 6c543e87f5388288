/* A way to take samples: perf's events, or polling. All calls come from the thread that takes samples. */
#ifndef ERGON_STACKS_TASKS_SOURCE_H
#define ERGON_STACKS_TASKS_SOURCE_H

#include "stacks/tasks/tasks.h"

/* A sampler has one, which is the first that can follow its first command. */
struct sample_source {
    /* Returns its state for the others. It may add descriptors to `epoll`, and step() is then called while
     * any is readable. */
    void *(*open)(struct tasks *tasks, int epoll);

    /* The command waits for this to return. It must take no sample before the request's start. Returns 0 or a
     * negative errno. */
    int (*follow)(void *state, struct followed_command *command);

    /* Takes the samples that are due by `now_ns`, and returns when to call it next; it may be called sooner.
     * No later sample may be more than SOURCE_LAG_NS older than `now_ns`. */
    uint64_t (*step)(void *state, uint64_t now_ns);

    /* Whether all of the command's processes have ended. */
    bool (*has_ended)(void *state, struct followed_command *command);

    /* Ends the command's threads in the table, and leaves alone those that still run. It follows a step(). */
    void (*leave)(void *state, struct followed_command *command, uint64_t now_ns);

    /* Every command has been left. */
    void (*close)(void *state);
};

#define SOURCE_LAG_NS 150000000ULL

#endif
