#include "events/counters/process_tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/map.h"
#include "base/file.h"
#include "base/proc.h"

struct look {
    struct process_tree *tree;
    pid_t pid;            /* whose threads are being listed */
    struct map processes; /* by pid: the index plus 1 */
    struct map old_index; /* the same by tid, into `old_threads` */
    struct tree_thread *old_threads;
    bool is_first;
};

static struct usage total_of(const struct tree_process *process)
{
    struct usage total = process->own;
    for (int i = 0; i < USAGE_COUNT; i++)
        total.counts[i] += max_u64(process->children.counts[i], process->ended.counts[i]);
    return total;
}

static void add_process(struct look *look, pid_t pid)
{
    if (pid == getpid() || map_get(&look->processes, (uint64_t)pid))
        return;
    *VECTOR_PUSH(&look->tree->processes) = (struct tree_process){.pid = pid};
    map_put(&look->processes, (uint64_t)pid, (uint32_t)look->tree->processes.count);
}

static void look_at_thread(void *context, const char *name)
{
    struct look *look = context;
    struct process_tree *tree = look->tree;
    uint64_t tid = 0;
    struct usage usage = {0};
    if (!text_to_u64(name, &tid) || !usage_of_task(&usage, look->pid, (pid_t)tid))
        return;
    *VECTOR_PUSH(&tree->threads) = (struct tree_thread){(pid_t)tid, usage};
    uint32_t known = map_get(&look->old_index, tid);
    if (!look->is_first)
        usage_sum(&tree->of_threads, known ? usage_since(usage, &look->old_threads[known - 1].usage) : usage);

    AUTO_FREE char *path = heap_format("/proc/%d/task/%s/children", (int)look->pid, name);
    FILE *children = fopen(path, "re");
    AUTO_FREE char *word = NULL;
    for (size_t size = 0; children && getdelim(&word, &size, ' ', children) > 0;)
        add_process(look, (pid_t)strtol(word, NULL, 10));
    if (children)
        fclose(children);
}

static void look_at_process(struct look *look, size_t index)
{
    struct process_tree *tree = look->tree;
    struct tree_process *process = &tree->processes.items[index];
    struct proc_stat stat;
    bool is_new = !process->start_ticks;
    process->is_gone = proc_stat_read(&stat, "%d", (int)process->pid) != 0 ||
                       (!is_new && stat.fields[STAT_START_TIME] + 1 != process->start_ticks);
    if (process->is_gone)
        return;
    process->start_ticks = stat.fields[STAT_START_TIME] + 1;
    process->parent = (pid_t)stat.fields[STAT_PARENT];
    process->own = usage_of_process(process->pid, &stat);
    process->children = usage_of_its_children(&stat);
    if (is_new)
        process->ended = process->children;
    /* A list of children can skip one while its siblings exit. */
    if (look->is_first ||
        (is_new && proc_age_ns(process->start_ticks) > clock_monotonic_ns() - tree->first_look_ns))
        usage_sum(&tree->earlier, total_of(process));
    look->pid = process->pid;
    AUTO_FREE char *threads = heap_format("/proc/%d/task", (int)look->pid);
    file_each_name(threads, look_at_thread, look);
}

/* Children first, so that what they hand to a parent that has gone too is handed on. */
static void drop_gone(struct look *look)
{
    struct process_tree *tree = look->tree;
    struct tree_process *processes = tree->processes.items;
    for (size_t i = tree->processes.count; i--;) {
        uint32_t parent = map_get(&look->processes, (uint64_t)processes[i].parent);
        if (processes[i].is_gone)
            usage_sum(parent && parent <= i ? &processes[parent - 1].ended : &tree->departed,
                      total_of(&processes[i]));
    }
    size_t kept = 0;
    VECTOR_EACH(process, &tree->processes)
        if (!process->is_gone)
            processes[kept++] = *process;
    tree->processes.count = kept;
}

void process_tree_look(struct process_tree *tree)
{
    struct look look = {tree, .old_threads = tree->threads.items, .is_first = !tree->first_look_ns};
    for (size_t i = 0; i < tree->processes.count; i++)
        map_put(&look.processes, (uint64_t)tree->processes.items[i].pid, (uint32_t)i + 1);
    for (size_t i = 0; i < tree->threads.count; i++)
        if (!map_get(&look.old_index, (uint64_t)look.old_threads[i].tid))
            map_put(&look.old_index, (uint64_t)look.old_threads[i].tid, (uint32_t)i + 1);
    memset(&tree->threads, 0, sizeof tree->threads);
    if (look.is_first) {
        tree->first_look_ns = clock_monotonic_ns();
        add_process(&look, tree->root);
    }
    for (size_t i = 0; i < tree->processes.count; i++)
        look_at_process(&look, i);
    drop_gone(&look);
    free(look.old_threads);
    map_free(&look.old_index);
    map_free(&look.processes);
}

struct usage process_tree_usage(const struct process_tree *tree)
{
    struct usage usage = tree->departed;
    VECTOR_EACH(process, &tree->processes)
        usage_sum(&usage, total_of(process));
    usage = usage_since(usage, &tree->earlier);
    usage.counts[USAGE_SWITCHES] = tree->of_threads.counts[USAGE_SWITCHES];
    return usage;
}

bool process_tree_lacks_switches(const struct process_tree *tree)
{
    uint64_t cpu_ns = process_tree_usage(tree).counts[USAGE_CPU_TIME];
    return excess(cpu_ns, tree->of_threads.counts[USAGE_CPU_TIME]) > cpu_ns / 10 + 2 * proc_tick_ns();
}

void process_tree_free(struct process_tree *tree)
{
    free(tree->processes.items);
    free(tree->threads.items);
}
