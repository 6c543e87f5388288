#include "events/counters/process_tree.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/map.h"
#include "base/file.h"
#include "base/proc.h"

/* A brief look lists a process with more threads only once in so long for each: a 250th of the time. */
#define FEW_THREADS 64
#define PERIOD_PER_THREAD_NS (4 * NS_PER_MS)

struct look {
    struct process_tree *tree;
    size_t index;         /* of the process whose threads are being listed */
    struct map processes; /* by pid: the index plus 1 */
    struct map old_index; /* the same by tid, into `old_threads` */
    struct tree_thread *old_threads;
    bool is_first;
    bool may_have_orphans; /* some process has had a child, or has ended */
};

static struct usage total_of(const struct tree_process *process)
{
    struct usage total = process->own;
    total.counts[USAGE_SWITCHES] = process->switches;
    for (int i = 0; i < USAGE_COUNT; i++)
        total.counts[i] =
            max_u64(total.counts[i] + max_u64(process->children.counts[i], process->ended.counts[i]),
                    process->waited.counts[i]);
    return total;
}

static void add_process(struct look *look, pid_t pid)
{
    if (pid == getpid() || map_get(&look->processes, (uint64_t)pid))
        return;
    *VECTOR_PUSH(&look->tree->processes) = (struct tree_process){.pid = pid};
    map_put(&look->processes, (uint64_t)pid, (uint32_t)look->tree->processes.count);
}

static void each_child(struct look *look, pid_t pid, pid_t tid, void (*visit)(struct look *look, pid_t child))
{
    AUTO_FREE char *path = heap_format("/proc/%d/task/%d/children", (int)pid, (int)tid);
    FILE *children = fopen(path, "re");
    AUTO_FREE char *word = NULL;
    for (size_t size = 0; children && getdelim(&word, &size, ' ', children) > 0;)
        visit(look, (pid_t)strtol(word, NULL, 10));
    if (children)
        fclose(children);
}

/* The file has CPU time, time spent waiting for a CPU, and turns on one. Not every kernel keeps it. */
static bool read_briefly(struct usage *usage, pid_t pid, pid_t tid)
{
    char text[64];
    char *next = text;
    if (file_read_text(text, sizeof text, "/proc/%d/task/%d/schedstat", (int)pid, (int)tid) <= 0)
        return false;
    usage->counts[USAGE_CPU_TIME] = strtoull(next, &next, 10);
    strtoull(next, &next, 10);
    usage->counts[USAGE_SWITCHES] = excess(strtoull(next, NULL, 10), 1);
    return usage->counts[USAGE_CPU_TIME] != 0;
}

static void look_at_thread(void *context, const char *name)
{
    struct look *look = context;
    struct process_tree *tree = look->tree;
    struct tree_process *process = &tree->processes.items[look->index];
    uint64_t tid = 0;
    struct usage usage = {0};
    if (!text_to_u64(name, &tid) || !((tree->is_brief && read_briefly(&usage, process->pid, (pid_t)tid)) ||
                                      usage_of_task(&usage, process->pid, (pid_t)tid)))
        return;
    *VECTOR_PUSH(&tree->threads) = (struct tree_thread){(pid_t)tid, usage};
    uint32_t known = map_get(&look->old_index, tid);
    struct usage gain = known ? usage_since(usage, &look->old_threads[known - 1].usage) : usage;
    process->switches += gain.counts[USAGE_SWITCHES];
    if (!look->is_first)
        usage_sum(&tree->of_threads, gain);
    /* A thread that has not run has started no child. The main one gets those of threads that end. */
    if (!tree->is_brief || gain.counts[USAGE_CPU_TIME] || (pid_t)tid == process->pid)
        each_child(look, process->pid, (pid_t)tid, add_process);
}

static void look_at_threads(struct look *look, size_t index, uint64_t count)
{
    struct process_tree *tree = look->tree;
    struct tree_process before = tree->processes.items[index];
    uint64_t now_ns = clock_monotonic_ns();
    size_t first = tree->threads.count;
    bool lists = !tree->is_brief || count <= FEW_THREADS ||
                 now_ns - max_u64(before.listed_ns, tree->first_look_ns) >= count * PERIOD_PER_THREAD_NS;
    if (lists) {
        look->index = index;
        AUTO_FREE char *threads = heap_format("/proc/%d/task", (int)before.pid);
        file_each_name(threads, look_at_thread, look);
    } else {
        for (size_t i = 0; i < before.thread_count; i++)
            *VECTOR_PUSH(&tree->threads) = look->old_threads[before.first_thread + i];
        each_child(look, before.pid, before.pid, add_process);
    }
    struct tree_process *process = &tree->processes.items[index];
    process->listed_ns = lists ? now_ns : before.listed_ns;
    process->first_thread = first;
    process->thread_count = tree->threads.count - first;
}

static void look_at_process(struct look *look, size_t index)
{
    struct process_tree *tree = look->tree;
    struct tree_process *process = &tree->processes.items[index];
    struct proc_stat stat;
    bool is_new = !process->start_ticks;
    process->is_gone = process->was_reaped || proc_stat_read(&stat, "%d", (int)process->pid) != 0 ||
                       (!is_new && stat.fields[STAT_START_TIME] + 1 != process->start_ticks);
    if (process->is_gone)
        return;
    process->start_ticks = stat.fields[STAT_START_TIME] + 1;
    if (!tree->root_start_ticks)
        tree->root_start_ticks = process->start_ticks;
    process->parent = (pid_t)stat.fields[STAT_PARENT];
    process->own = usage_of_process(process->pid, &stat);
    process->children = usage_of_its_children(&stat);
    look->may_have_orphans |= index || stat.is_zombie || process->children.counts[USAGE_FAULTS];
    if (is_new)
        process->ended = process->children;
    /* A list of children can skip one while its siblings exit. */
    if (look->is_first || (is_new && !tree->is_from_birth &&
                           proc_age_ns(process->start_ticks) > clock_monotonic_ns() - tree->first_look_ns))
        usage_sum(&tree->earlier, total_of(process));
    look_at_threads(look, index, stat.fields[STAT_THREADS]);
    if (stat.fields[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1)
        text_copy(tree->discarding_program, sizeof tree->discarding_program, stat.name);
}

/* Returns how many there are by the end. */
static size_t look_at_processes(struct look *look, size_t first)
{
    for (size_t i = first; i < look->tree->processes.count; i++)
        look_at_process(look, i);
    return look->tree->processes.count;
}

static void adopt_if_ours(struct look *look, pid_t pid)
{
    struct process_tree *tree = look->tree;
    if (map_get(&tree->strangers, (uint64_t)pid) || map_get(&look->processes, (uint64_t)pid))
        return;
    /* Reading a process's environment takes a lock of its own, so one that is too old is left alone. */
    struct proc_stat stat;
    bool is_young = proc_stat_read(&stat, "%d", (int)pid) == 0 &&
                    stat.fields[STAT_START_TIME] + 1 >= tree->root_start_ticks;
    AUTO_FREE char *path = heap_format("/proc/%d/environ", (int)pid);
    FILE *environment = is_young ? fopen(path, "re") : NULL;
    AUTO_FREE char *entry = NULL;
    bool is_ours = false;
    bool is_empty = environment != NULL; /* as during an exec */
    for (size_t size = 0; environment && !is_ours && getdelim(&entry, &size, '\0', environment) > 0;) {
        is_ours = strcmp(entry, tree->orphans_variable) == 0;
        is_empty = false;
    }
    if (environment)
        fclose(environment);
    if (is_ours)
        add_process(look, pid);
    else if (!is_empty)
        map_add(&tree->strangers, (uint64_t)pid);
}

static void adopt_if_related(struct look *look, pid_t pid)
{
    if (!map_get(look->tree->unrelated, (uint64_t)pid))
        add_process(look, pid);
}

/* An orphan goes to the main thread of init or of a subreaper, which is the caller or an ancestor. */
static void find_orphans(struct look *look)
{
    struct proc_stat stat;
    for (pid_t pid = getpid(); pid && proc_stat_read(&stat, "%d", (int)pid) == 0;
         pid = (pid_t)stat.fields[STAT_PARENT])
        each_child(look, pid, pid, adopt_if_ours);
}

/* Children first, so that what they hand to a parent that has gone too is handed on. */
static void drop_gone(struct look *look)
{
    struct process_tree *tree = look->tree;
    struct tree_process *processes = tree->processes.items;
    for (size_t i = tree->processes.count; i--;) {
        uint32_t parent =
            processes[i].was_reaped ? 0 : map_get(&look->processes, (uint64_t)processes[i].parent);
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
    struct look look = {tree, .old_threads = tree->threads.items,
                        .is_first = !tree->first_look_ns && !tree->is_from_birth};
    for (size_t i = 0; i < tree->processes.count; i++)
        map_put(&look.processes, (uint64_t)tree->processes.items[i].pid, (uint32_t)i + 1);
    for (size_t i = 0; i < tree->threads.count; i++)
        if (!map_get(&look.old_index, (uint64_t)look.old_threads[i].tid))
            map_put(&look.old_index, (uint64_t)look.old_threads[i].tid, (uint32_t)i + 1);
    memset(&tree->threads, 0, sizeof tree->threads);
    if (!tree->first_look_ns) {
        tree->first_look_ns = clock_monotonic_ns();
        add_process(&look, tree->root);
    }
    /* Last, so that a process whose parent ends during the look is found in one place or the other. */
    size_t done = look_at_processes(&look, 0);
    if (tree->unrelated)
        each_child(&look, getpid(), getpid(), adopt_if_related);
    else if (tree->orphans_variable && look.may_have_orphans)
        find_orphans(&look);
    look_at_processes(&look, done);
    drop_gone(&look);
    free(look.old_threads);
    map_free(&look.old_index);
    map_free(&look.processes);
}

void process_tree_adopt_orphans(struct process_tree *tree, const char *variable)
{
    tree->orphans_variable = heap_format("%s", variable);
}

void process_tree_note_reaped(struct process_tree *tree, pid_t pid, const struct usage *usage)
{
    VECTOR_EACH(process, &tree->processes) {
        if (process->pid == pid && !process->was_reaped) {
            process->was_reaped = true;
            process->waited = *usage;
            return;
        }
    }
    if (tree->first_look_ns || tree->is_from_birth)
        usage_sum(&tree->departed, *usage);
}

struct usage process_tree_whole_usage(const struct process_tree *tree)
{
    struct usage usage = tree->departed;
    VECTOR_EACH(process, &tree->processes)
        usage_sum(&usage, total_of(process));
    return usage;
}

struct usage process_tree_usage(const struct process_tree *tree)
{
    struct usage usage = usage_since(process_tree_whole_usage(tree), &tree->earlier);
    usage.counts[USAGE_SWITCHES] = tree->of_threads.counts[USAGE_SWITCHES];
    return usage;
}

bool process_tree_withholds_switches(const struct process_tree *tree)
{
    VECTOR_EACH(process, &tree->processes) {
        /* The threads are read after their process, so they have no less CPU time unless there were others.
         */
        uint64_t cpu_ns = 0;
        for (size_t i = 0; i < process->thread_count; i++)
            cpu_ns += tree->threads.items[process->first_thread + i].usage.counts[USAGE_CPU_TIME];
        if (process->children.counts[USAGE_FAULTS] || cpu_ns < process->own.counts[USAGE_CPU_TIME])
            return true;
    }
    return false;
}

bool process_tree_is_one_thread(const struct process_tree *tree, struct usage *usage)
{
    const struct tree_process *root = tree->processes.items;
    AUTO_FREE char *path = heap_format("/proc/%d/sched", (int)tree->root);
    /* The thread is read after its process, so it has no less CPU time unless there were others. */
    return tree->processes.count == 1 && root->pid == tree->root &&
           process_tree_usage(tree).counts[USAGE_CPU_TIME] == root->own.counts[USAGE_CPU_TIME] &&
           !root->children.counts[USAGE_FAULTS] && usage_of_task(usage, root->pid, root->pid) &&
           usage->counts[USAGE_CPU_TIME] >= root->own.counts[USAGE_CPU_TIME] &&
           proc_number(path, "nr_switches");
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
    free(tree->orphans_variable);
    map_free(&tree->strangers);
}
