/* What another process and its descendants use, as far as /proc tells.
 *
 * /proc forgets a process once it has been waited for, but adds its CPU time and faults to its parent's.
 * Switches are kept only by thread. So the more often it is looked at, the less is missed of those that end.
 */
#ifndef ERGON_EVENTS_COUNTERS_PROCESS_TREE_H
#define ERGON_EVENTS_COUNTERS_PROCESS_TREE_H

#include "base/containers/heap.h"
#include "events/counters/rusage.h"

struct tree_process {
    pid_t pid;
    pid_t parent;
    uint64_t start_ticks;
    bool is_gone;
    struct usage own;
    struct usage children; /* that it has waited for */
    struct usage ended;    /* the least that its ended children have used, waited for or not */
};

struct tree_thread {
    pid_t tid;
    struct usage usage;
};

/* Set `root`, and zero the rest. The caller and its own descendants are left out. */
struct process_tree {
    pid_t root;
    /* At the last look. Parents come before their children, and an orphan stays. */
    VECTOR(struct tree_process) processes;
    VECTOR(struct tree_thread) threads;
    uint64_t first_look_ns;
    struct usage earlier;    /* than that */
    struct usage departed;   /* of processes that left no parent in the tree */
    struct usage of_threads; /* what they have been seen to gain */
};

void process_tree_look(struct process_tree *tree);

/* From the first look to the last. */
struct usage process_tree_usage(const struct process_tree *tree);

/* Whether much of that was used by threads that then ended unseen, whose switches it lacks. */
bool process_tree_lacks_switches(const struct process_tree *tree);

void process_tree_free(struct process_tree *tree);

#endif
