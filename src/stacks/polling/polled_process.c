/* A process's CPU clock takes one system call to read. While the busy threads explain all of it, none of the
 * others can have run, made a thread or forked, so they are not looked at. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "stacks/polling/state.h"

/* Sweeps may take one part in so many of the time that passes, and of the CPU time that is unexplained. */
#define SWEEP_TIME_SHARE 100
#define SWEEP_CPU_SHARE 10
#define CLOCK_NS_PER_THREAD (100 * NS_PER_US) /* between readings, since the kernel adds up every thread */
#define CLOCK_MAX_AGE_NS (100 * NS_PER_MS)
#define MAPPINGS_MIN_AGE_NS (50 * NS_PER_MS)
#define MAPPINGS_MAX_AGE_NS (2 * NS_PER_S)

static struct tasks *tasks_of(const struct polled_process *polled)
{
    return polled->command->poller->tasks;
}

static bool read_clock(clockid_t clock, uint64_t *cpu_ns)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return false;
    *cpu_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    return true;
}

static uint64_t reaped_children_ns(const struct proc_stat *stat)
{
    return (stat->fields[STAT_CHILDREN_USER_TIME] + stat->fields[STAT_CHILDREN_SYSTEM_TIME]) * proc_tick_ns();
}

static void find_children(struct polled_thread *thread, bool are_old)
{
    struct polled_process *polled = thread->process;
    AUTO_FREE char *children = polled_thread_children(thread);
    pid_t child;
    for (char *next = children; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        polled_process_add(polled->command, child, polled->process->pid, are_old);
}

struct listing {
    struct polled_process *polled;
    bool is_old;
};

static void add_if_new(void *context, const char *name)
{
    const struct listing *listing = context;
    pid_t tid = (pid_t)strtol(name, NULL, 10);
    if (tid > 0 && !tasks_find_thread(tasks_of(listing->polled), tid))
        find_children(polled_thread_add(listing->polled, tid, listing->is_old), listing->is_old);
}

static void find_threads(struct polled_process *polled, bool are_old)
{
    AUTO_FREE char *threads = heap_format("/proc/%d/task", polled->process->pid);
    file_each_name(threads, add_if_new, &(struct listing){polled, are_old});
}

void polled_process_add(struct polled_command *command, pid_t pid, pid_t parent, bool is_old)
{
    struct tasks *tasks = command->poller->tasks;
    clockid_t clock;
    if (tasks_find_process(tasks, pid) || tasks_find_thread(tasks, pid) ||
        clock_getcpuclockid(pid, &clock) != 0)
        return;
    struct process *process = process_add(tasks, command->followed, pid, NULL, 0);
    struct polled_process *polled = process->source_data = heap_zeroed(1, sizeof *polled);
    *polled = (struct polled_process){command, process, parent, clock, .swept_ns = command->now_ns};
    *VECTOR_PUSH(&command->processes) = polled;
    ancestor_send_request(command->followed->ancestor,
                          &(struct ancestor_request){ANCESTOR_NOTE_DESCENDANT, .pid = pid}, -1);
    polled->is_old = is_old;
    polled_thread_add(polled, pid, is_old);
    polled->layout = process_layout(&polled->stat);
    polled->children_ns = is_old ? reaped_children_ns(&polled->stat) : 0;
}

static void begin_polling(struct polled_process *polled)
{
    find_children(polled->threads.items[0], polled->is_old);
    if (polled->stat.fields[STAT_THREADS] > 1)
        find_threads(polled, polled->is_old);
    if (polled->is_old && read_clock(polled->clock, &polled->cpu_ns))
        polled->explained_ns = polled->cpu_ns;
}

/* The main thread comes first, and stays to the end. */
static void end_thread_at(struct polled_process *polled, size_t index)
{
    struct polled_thread *thread = polled->threads.items[index];
    polled->threads.items[index] = polled->threads.items[--polled->threads.count];
    polled_thread_end(thread);
}

static void follow_exec(struct polled_process *polled, uint64_t since_ns)
{
    struct polled_thread *main_thread = polled->threads.items[0];
    while (polled->threads.count > 1)
        end_thread_at(polled, 1);
    /* If another thread called it, that has taken the main one's id, and its time has just been counted
     * again. */
    uint64_t cpu_ns;
    if (read_clock(polled->clock, &cpu_ns) && polled->explained_ns > cpu_ns) {
        main_thread->owed_user_ns -= (int64_t)(polled->explained_ns - cpu_ns);
        polled->explained_ns = cpu_ns;
    }
    weights_settle(main_thread);
    char name[TASK_NAME_SIZE + 1];
    file_read_text(name, sizeof name, "/proc/%d/comm", polled->process->pid);
    thread_exec(main_thread->thread, name, since_ns);
    main_thread->begun_ns = polled->command->now_ns;
    main_thread->has_stale_wait = true;
    polled->exec_cpu_ns = polled->cpu_ns;
    polled->mapped_ns = polled->refused_until_ns = 0;
    polled->refusals = 0;
    polled->was_searched_for_sanitizer = polled->has_sanitizer = false;
}

/* Returns how many had run. */
static size_t look_at_threads(struct polled_process *polled, bool at_busy)
{
    size_t count = 0;
    for (size_t i = polled->threads.count; i-- > 0;) {
        struct polled_thread *thread = polled->threads.items[i];
        uint64_t looked_ns = thread->looked_ns;
        if (thread->is_busy != at_busy || looked_ns == polled->command->now_ns || !polled_thread_look(thread))
            continue;
        count++;
        uint64_t layout = process_layout(&polled->stat);
        if (!thread->state) {
            if (i)
                end_thread_at(polled, i);
            continue;
        }
        find_children(thread, false);
        if (layout && layout != polled->layout) {
            polled->layout = layout;
            follow_exec(polled, looked_ns);
            i = min_u64(i, 1);
        }
    }
    return count;
}

static void record_unseen(struct polled_process *polled, uint64_t *recorded_ns, uint64_t total_ns,
                          uint64_t least_ns)
{
    if (total_ns <= *recorded_ns + least_ns)
        return;
    weights_record_unseen(polled->threads.items[0], total_ns - *recorded_ns);
    *recorded_ns = total_ns;
}

/* What no thread explains afterwards was used by threads that have ended. */
static void sweep(struct polled_process *polled)
{
    struct polled_command *command = polled->command;
    uint64_t cost_ns = command->cost_ns;
    polled->stirred_count = look_at_threads(polled, false);
    if (polled->stat.fields[STAT_THREADS] != polled->threads.count || polled->cpu_ns > polled->explained_ns)
        find_threads(polled, false);
    record_unseen(polled, &polled->explained_ns, polled->cpu_ns, command->period_ns / 2);
    polled->leftover_ns = excess(polled->cpu_ns, polled->explained_ns);
    polled->swept_ns = command->now_ns;
    command->cost_ns = cost_ns; /* sweeps have their own ration */
}

static bool is_sweep_due(const struct polled_process *polled)
{
    uint64_t unexplained_ns = excess(polled->cpu_ns, polled->explained_ns);
    uint64_t ration_ns =
        (polled->command->now_ns - polled->swept_ns) / SWEEP_TIME_SHARE + unexplained_ns / SWEEP_CPU_SHARE;
    return (unexplained_ns > polled->leftover_ns ||
            polled->stat.fields[STAT_THREADS] != polled->threads.count) &&
           ration_ns >= (polled->threads.count - polled->busy_count) * LOOK_COST_NS;
}

bool polled_process_poll(struct polled_process *polled)
{
    struct polled_command *command = polled->command;
    if (!polled->clocked_ns)
        begin_polling(polled);
    bool is_for_all =
        command->now_ns - polled->clocked_ns >=
        min_u64((polled->threads.count - polled->busy_count) * CLOCK_NS_PER_THREAD, CLOCK_MAX_AGE_NS);
    if (is_for_all) {
        uint64_t cpu_ns;
        if (!read_clock(polled->clock, &cpu_ns) || cpu_ns < polled->cpu_ns)
            return false;
        command->cpu_ns += cpu_ns - polled->cpu_ns;
        polled->cpu_ns = cpu_ns;
        polled->clocked_ns = command->now_ns;
    }
    look_at_threads(polled, true);
    if (is_for_all && is_sweep_due(polled))
        sweep(polled);
    VECTOR_EACH(thread, &polled->threads)
        if (is_for_all || (*thread)->is_busy)
            weights_sample(*thread);
    return true;
}

void polled_process_count_children(struct polled_process *polled)
{
    record_unseen(polled, &polled->children_ns, reaped_children_ns(&polled->stat), 0);
}

void polled_process_end(struct polled_process *polled)
{
    record_unseen(polled, &polled->explained_ns, polled->cpu_ns, 0);
    const struct process *parent = tasks_find_process(tasks_of(polled), polled->parent);
    if (parent)
        ((struct polled_process *)parent->source_data)->children_ns +=
            polled->explained_ns + polled->children_ns;
    while (polled->threads.count > 1)
        end_thread_at(polled, 1);
    struct polled_thread *main_thread = polled->threads.items[0];
    free(polled->threads.items);
    polled_thread_end(main_thread);
}

/* Most changes of size are of data, and a large program's mappings take a millisecond to read. */
static bool has_other_libraries(struct polled_process *polled)
{
    uint64_t size = polled->stat.fields[STAT_MEMORY_SIZE];
    if (size == polled->memory_size)
        return false;
    char path[PATH_MAX];
    file_path(path, "/proc/%d/status", polled->process->pid);
    uint64_t before_kib = polled->library_kib;
    polled->memory_size = size;
    polled->library_kib = proc_number(path, "\nVmLib");
    return polled->library_kib != before_kib;
}

void polled_process_update_mappings(struct polled_process *polled, uint64_t pc)
{
    uint64_t age_ns = polled->command->now_ns - polled->mapped_ns;
    if (has_other_libraries(polled) || age_ns > MAPPINGS_MAX_AGE_NS ||
        (pc && age_ns > MAPPINGS_MIN_AGE_NS && !address_space_find(polled->process->space, pc))) {
        process_read_mappings(polled->process);
        polled->mapped_ns = polled->command->now_ns;
    }
}
