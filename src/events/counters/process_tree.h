/* What another process and its descendants use, as far as /proc tells.
 *
 * /proc forgets a process once it has been waited for, but adds its CPU time and faults to its parent's.
 * Switches are kept only by thread. So the more often it is looked at, the less is missed of those that end.
 */
#ifndef ERGON_EVENTS_COUNTERS_PROCESS_TREE_H
#define ERGON_EVENTS_COUNTERS_PROCESS_TREE_H

#include "base/containers/map.h"
#include "events/counters/rusage.h"

struct tree_process {
    pid_t pid;
    pid_t parent;
    uint64_t start_ticks;
    bool is_gone;
    bool was_reaped;     /* by the caller */
    struct usage waited; /* then */
    struct usage own;
    struct usage children; /* that it has waited for */
    struct usage ended;    /* the least that its ended children have used, waited for or not */
    uint64_t switches;     /* that its threads have been seen to make */
    size_t first_thread;   /* in the tree's */
    size_t thread_count;
    uint64_t listed_ns; /* when all its threads were last looked at */
};

struct tree_thread {
    pid_t tid;
    struct usage usage;
};

/* Set up to the first four, and zero the rest. The caller is left out. */
struct process_tree {
    pid_t root;
    bool is_from_birth; /* nothing that was used before the first look is left out */
    /* Threads have only their CPU time and switches, and many threads are looked at only now and then. */
    bool is_brief;
    /* If the caller is the subreaper of the root's descendants: the pids of its children that are none. */
    const struct map *unrelated;
    char *orphans_variable;
    struct map strangers; /* the pids that have been checked for it */
    /* At the last look. Parents come before their children, and an orphan stays. */
    VECTOR(struct tree_process) processes;
    VECTOR(struct tree_thread) threads;
    uint64_t first_look_ns;
    uint64_t root_start_ticks;
    struct usage earlier;        /* than that */
    struct usage departed;       /* of processes that left no parent in the tree */
    struct usage of_threads;     /* what they have been seen to gain */
    char discarding_program[16]; /* one that ignores SIGCHLD, so that its children's usage is discarded */
};

void process_tree_look(struct process_tree *tree);

/* For a caller that is not their subreaper: from now on, also finds the descendants whose parents ended
 * unseen, by an entry of their environment. */
void process_tree_adopt_orphans(struct process_tree *tree, const char *variable);

/* From the first look to the last. */
struct usage process_tree_usage(const struct process_tree *tree);

/* The caller has reaped the root or an orphan, and `usage` is what wait4() said. It counts from the next
 * look.
 */
void process_tree_note_reaped(struct process_tree *tree, pid_t pid, const struct usage *usage);

/* Of a tree that `is_from_birth`. Unlike the above, it has the switches that wait4() has told of. */
struct usage process_tree_whole_usage(const struct process_tree *tree);

/* Whether a process that lives has had threads or children that have ended. Only its own end can tell of
 * their switches. The last look must not have been brief. */
bool process_tree_withholds_switches(const struct process_tree *tree);

/* Whether the root's main thread has done all the work. If so, gives its usage, with its migrations. */
bool process_tree_is_one_thread(const struct process_tree *tree, struct usage *usage);

/* Whether much CPU time was used by threads that then ended unseen, whose switches it lacks. */
bool process_tree_lacks_switches(const struct process_tree *tree);

void process_tree_free(struct process_tree *tree);

#endif
