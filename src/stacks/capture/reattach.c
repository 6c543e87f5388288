/* Finds what a command's processes did while they had no events: their execs, and the orphans that they left.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "plan/plan.h"
#include "stacks/capture/state.h"

/* What /proc gives for the start of the code of a process that may not be traced. */
#define HIDDEN_ADDRESS 1

/* Returns its entry for the plan, for free(); or NULL. */
static char *plan_of(pid_t pid)
{
    AUTO_FREE char *path = heap_format("/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *entry = NULL;
    bool is_found = false;
    for (size_t size = 0; !is_found && getdelim(&entry, &size, '\0', file) > 0;)
        is_found = text_starts_with(entry, PLAN_VARIABLE "=");
    fclose(file);
    if (!is_found)
        free(entry);
    return is_found ? entry : NULL;
}

static void add_to_tree(struct process_tree *tree, pid_t pid)
{
    VECTOR_EACH(process, &tree->processes)
        if (process->pid == pid)
            return;
    *VECTOR_PUSH(&tree->processes) = (struct tree_process){.pid = pid};
}

bool reattach_prepare(struct capture *capture, struct command *command)
{
    if (!command->tree.orphans_variable) {
        AUTO_FREE char *plan = plan_of(command->cycle.creator->process->pid);
        if (!plan)
            return false;
        process_tree_adopt_orphans(&command->tree, plan);
    }
    for (size_t i = 0; i < tasks_thread_count(capture->tasks); i++) {
        struct thread *thread = tasks_thread_at(capture->tasks, i);
        struct proc_stat stat;
        if (tracked(thread)->command != command || thread->tid != thread->process->pid ||
            proc_stat_read(&stat, "%d", thread->tid) != 0)
            continue;
        /* The CPU time of a child that nobody waits for is in no total. */
        if (stat.fields[STAT_START_OF_CODE] == HIDDEN_ADDRESS ||
            stat.fields[STAT_IGNORED_SIGNALS] & 1U << (SIGCHLD - 1))
            return false;
        tracked(thread)->layout = process_layout(&stat);
        add_to_tree(&command->tree, thread->tid);
    }
    return true;
}

static void follow_exec(struct capture *capture, struct thread *thread, uint64_t time_ns)
{
    struct tracked *state = tracked(thread);
    struct proc_stat stat;
    proc_stat_read(&stat, "%d", thread->tid);
    uint64_t layout = process_layout(&stat);
    if (!layout || layout == state->layout)
        return;
    state->layout = layout;
    state->has_totals = false; /* another thread may have taken this one's id */
    threads_exec(capture, thread, stat.name, time_ns);
    process_read_mappings(thread->process);
}

void reattach_follow_execs(struct capture *capture, struct command *command, uint64_t time_ns)
{
    VECTOR_EACH(process, &command->tree.processes) {
        struct thread *thread = tasks_find_thread(capture->tasks, process->pid);
        if (thread && tracked(thread)->command == command)
            follow_exec(capture, thread, time_ns);
    }
}
