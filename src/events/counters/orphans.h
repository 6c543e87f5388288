/* Makes `ergon run` a child subreaper, so that a process of the command whose parent ends becomes its child.
 * wait4() then tells exactly what that has used, and /proc lists it until then. */
#ifndef ERGON_EVENTS_COUNTERS_ORPHANS_H
#define ERGON_EVENTS_COUNTERS_ORPHANS_H

#include "events/counters/process_tree.h"

struct orphans {
    pid_t command; /* 0 once it has been reaped */
    /* The pids of ergon's own processes, of earlier commands' and of those that it had before its exec. */
    struct map unrelated;
};

/* Before the command's exec. Every other descendant so far is unrelated. */
void orphans_start(struct orphans *orphans, pid_t command);

/* For a process that ergon has started since. It may be 0. */
void orphans_leave_out(struct orphans *orphans, pid_t pid);

/* Whether it is an orphan that has not been reaped. */
bool orphans_has(const struct orphans *orphans, pid_t pid);

/* Returns a child that has ended, and leaves it a zombie. Returns 0 if there is none, and -1 if the command's
 * end or a stop for a stack sample may hide one. */
pid_t orphans_find_ended(const struct orphans *orphans);

/* Reaps that child. Returns false if it was unrelated. */
bool orphans_reap(struct orphans *orphans, pid_t pid, struct usage *usage);

/* Those that still live go to init when ergon ends. */
void orphans_stop(struct orphans *orphans);

#endif
