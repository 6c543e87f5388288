/* The threads that are already there. */
#include <unistd.h>

#include "base/file.h"
#include "events/counters/process_tree.h"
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

void tasks_walk_proc(pid_t root, void (*visit)(void *context, pid_t pid, pid_t tid), void *context)
{
    struct process_tree tree = {.root = root};
    process_tree_look(&tree);
    /* The `ergon run` above the sampler may have been started by the process that it profiles. */
    pid_t launcher = getppid();
    bool has_launcher = false;
    VECTOR_EACH(process, &tree.processes) {
        has_launcher |= process->pid == launcher && launcher != root;
        if (has_launcher && (process->pid == launcher || process->parent == launcher))
            continue;
        AUTO_FREE char *threads = heap_format("/proc/%d/task", (int)process->pid);
        file_each_name(threads, visit_name, &(struct walk){visit, context, process->pid});
    }
    process_tree_free(&tree);
}
