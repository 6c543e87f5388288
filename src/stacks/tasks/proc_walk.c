/* What /proc tells of threads and execs that no record did. */
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "stacks/tasks/tasks.h"

struct walk {
    void (*visit)(void *context, pid_t pid, pid_t tid);
    void *context;
    pid_t pid;
};

static void visit_name(void *context, const char *name)
{
    const struct walk *walk = context;
    uint64_t tid;
    if (text_to_u64(name, &tid))
        walk->visit(walk->context, walk->pid, (pid_t)tid);
}

void tasks_walk_proc(struct process_tree *tree, void (*visit)(void *context, pid_t pid, pid_t tid),
                     void *context)
{
    process_tree_look(tree);
    /* The `ergon run` above the sampler may have been started by the process that it profiles. */
    pid_t launcher = getppid();
    bool has_launcher = false;
    VECTOR_EACH(process, &tree->processes) {
        has_launcher |= process->pid == launcher && launcher != tree->root;
        if (has_launcher && (process->pid == launcher || process->parent == launcher))
            continue;
        AUTO_FREE char *threads = heap_format("/proc/%d/task", (int)process->pid);
        file_each_name(threads, visit_name, &(struct walk){visit, context, process->pid});
    }
}

uint64_t process_layout(const struct proc_stat *stat)
{
    const uint64_t places[] = {stat->fields[STAT_START_OF_CODE], stat->fields[STAT_START_OF_STACK]};
    return stat->fields[STAT_MEMORY_SIZE] && places[0] ? hash_bytes(places, sizeof places) : 0;
}
