#include "stacks/stopping/child_hold.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/threads/background_thread.h"
#include "stacks/stopping/thread_stop.h"

#define SETTLED_AGE_NS (40 * NS_PER_MS) /* a younger one may be about to exec */
#define PATIENCE_NS (100 * NS_PER_MS)   /* the parent may need one of them in order to stop */
#define PID_TEXT_MAX 8

static int read_children(char *text, size_t size, pid_t pid, pid_t tid)
{
    return file_read_text(text, size, "/proc/%d/task/%d/children", pid, tid);
}

/* With children of its own, it could get the very signal that its parent is spared. */
static bool may_be_held(pid_t child, const struct proc_stat *stat)
{
    const uint64_t *fields = stat->fields;
    char first[PID_TEXT_MAX];
    return stat->state == 'S' && proc_age_ns(fields[STAT_START_TIME]) >= SETTLED_AGE_NS &&
           fields[STAT_MEMORY_SIZE] < SANITIZER_MEMORY_MIN &&
           (!drops_sigchld(stat) || read_children(first, sizeof first, child, child) <= 0);
}

/* Only a tracer's exit lets go of a process without stopping it. */
static void *trace_children(void *argument)
{
    struct child_hold *hold = argument;
    hold->has_all = true;
    for (size_t i = 0; hold->has_all && i < hold->count; i++)
        hold->has_all = ptrace(PTRACE_SEIZE, hold->children[i], 0L, 0L) == 0;
    sem_post(&hold->has_begun);
    struct timespec end = clock_timespec(clock_wall_ns() + PATIENCE_NS);
    TEMP_FAILURE_RETRY(sem_timedwait(&hold->may_end, &end));
    return NULL;
}

bool child_hold_begin(struct child_hold *hold, pid_t pid, pid_t tid)
{
    char children[(HELD_CHILDREN_MAX + 2) * PID_TEXT_MAX];
    read_children(children, sizeof children, pid, tid);
    size_t seen = 0;
    size_t count = 0;
    pid_t child;
    for (char *next = children; (child = (pid_t)strtol(next, &next, 10)) > 0;) {
        struct proc_stat stat;
        if (++seen > HELD_CHILDREN_MAX)
            return false;
        /* A zombie has sent its signal. */
        if (proc_stat_read(&stat, "%d/task/%d", child, child) != 0 ||
            (stat.state == 'Z' && stat.fields[STAT_THREADS] == 1))
            continue;
        if (!may_be_held(child, &stat))
            return false;
        hold->children[count++] = child;
    }
    if (!count)
        return true;
    hold->count = count;
    sem_init(&hold->has_begun, 0, 0);
    sem_init(&hold->may_end, 0, 0);
    if (background_thread_start(&hold->tracer, trace_children, hold) != 0) {
        hold->count = 0;
        return false;
    }
    TEMP_FAILURE_RETRY(sem_wait(&hold->has_begun));
    if (!hold->has_all)
        child_hold_end(hold);
    return hold->has_all;
}

void child_hold_end(struct child_hold *hold)
{
    if (!hold->count)
        return;
    sem_post(&hold->may_end);
    pthread_join(hold->tracer, NULL);
    hold->count = 0;
}
