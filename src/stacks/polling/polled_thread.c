#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "stacks/polling/state.h"

#define KEPT_FILES_MAX 384
#define BUSY_SHARE 100 /* a thread that uses one part in so many of a CPU is busy */
#define BUSY_NS (300 * NS_PER_MS)
#define FEW_BUSY 8 /* up to so many, any thread that runs at all is */
#define TREND_LOOKS 4
#define CHILDREN_STEP 4096

static struct poller *poller_of(const struct polled_thread *polled)
{
    return polled->process->command->poller;
}

static int open_file(struct polled_thread *polled, enum thread_file file)
{
    static const char *const names[FILE_COUNT] = {"schedstat", "stat", "children"};
    if (polled->files[file] < 0) {
        polled->files[file] =
            thread_file_open(polled->thread->process->pid, polled->thread->tid, names[file]);
        poller_of(polled)->kept_files += polled->files[file] >= 0;
    }
    return polled->files[file];
}

static void close_files(struct polled_thread *polled)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        poller_of(polled)->kept_files -= polled->files[i] >= 0;
        file_close(polled->files[i]);
        polled->files[i] = -1;
    }
}

static void close_spare_files(struct polled_thread *polled)
{
    if (!polled->is_busy || poller_of(polled)->kept_files > KEPT_FILES_MAX)
        close_files(polled);
}

static void set_busy(struct polled_thread *polled, bool is_busy)
{
    polled->process->busy_count += (size_t)is_busy - polled->is_busy;
    polled->is_busy = is_busy;
}

/* The scheduler's times are exact, but the kernel's part is known only in whole ticks. */
static void count_times(struct polled_thread *polled, const struct thread_times *times,
                        const struct proc_stat *stat)
{
    uint64_t tick_ns = proc_tick_ns();
    uint64_t kernel_ticks = stat->fields[STAT_SYSTEM_TIME];
    uint64_t kernel_ns = min_u64(kernel_ticks ? kernel_ticks * tick_ns + tick_ns / 2 : 0, times->cpu_ns);
    uint64_t kernel = excess(kernel_ns, polled->kernel_ns);
    uint64_t cpu = excess(times->cpu_ns, polled->times.cpu_ns);
    uint64_t wait = excess(times->wait_ns, polled->times.wait_ns);
    polled->user_trend_ns += (polled->owed_user_ns - polled->user_trend_ns) / TREND_LOOKS;
    polled->kernel_trend_ns += (polled->owed_kernel_ns - polled->kernel_trend_ns) / TREND_LOOKS;
    polled->owed_user_ns += (int64_t)cpu - (int64_t)kernel;
    polled->owed_kernel_ns += (int64_t)kernel;
    polled->owed_wait_ns += wait;
    polled->owed_blocked_ns -= (int64_t)(cpu + wait);
    polled->process->explained_ns += cpu;
    if (stat->state == 'S' || stat->fields[STAT_USER_TIME] != polled->user_ticks)
        polled->spared_ns = polled->spared_until_ns = 0;
    polled->user_ticks = stat->fields[STAT_USER_TIME];
    polled->kernel_ns = kernel_ns;
    if (cpu || times->turns != polled->times.turns)
        polled->ran_ns = polled->process->command->now_ns;
    polled->times = *times;
}

bool polled_thread_look(struct polled_thread *polled)
{
    struct polled_process *process = polled->process;
    uint64_t now_ns = process->command->now_ns;
    uint64_t cpu_before_ns = polled->times.cpu_ns;
    struct thread_times times;
    thread_times_read(open_file(polled, FILE_SCHEDSTAT), &times);
    process->command->cost_ns += LOOK_COST_NS;
    bool has_run = !times.turns || times.turns != polled->times.turns || times.cpu_ns != cpu_before_ns;
    if (has_run || polled->state == 'R' || polled->state == 't') {
        struct proc_stat stat;
        if (proc_stat_reread(&stat, open_file(polled, FILE_STAT)) == 0) {
            if (!times.turns)
                times.cpu_ns = (stat.fields[STAT_USER_TIME] + stat.fields[STAT_SYSTEM_TIME]) * proc_tick_ns();
            count_times(polled, &times, &stat);
            if (stat.fields[STAT_CHILDREN_MINOR_FAULTS] != process->stat.fields[STAT_CHILDREN_MINOR_FAULTS] &&
                polled->looked_ns) {
                process->reaped_ns[1] = process->reaped_ns[0];
                process->reaped_ns[0] = polled->forked_ns = now_ns;
            }
            process->stat = stat;
        }
        has_run = times.turns || times.cpu_ns != cpu_before_ns || stat.state != polled->state;
        polled->state = stat.state;
        polled->has_stale_wait = true;
        if (stat.state)
            thread_rename(polled->thread, stat.name);
    }
    if (polled->state == 'R' || (has_run && process->busy_count - polled->is_busy < FEW_BUSY) ||
        (polled->times.cpu_ns - cpu_before_ns) * BUSY_SHARE > now_ns - polled->looked_ns)
        polled->busy_ns = now_ns;
    set_busy(polled, now_ns - polled->busy_ns < BUSY_NS);
    polled->looked_ns = now_ns;
    close_spare_files(polled);
    return has_run;
}

char *polled_thread_children(struct polled_thread *polled)
{
    int fd = open_file(polled, FILE_CHILDREN);
    VECTOR(char) text = {0};
    for (ssize_t count = 1; count > 0; text.count += count > 0 ? (size_t)count : 0)
        count = pread(fd, VECTOR_RESERVE(&text, text.count + CHILDREN_STEP + 1) + text.count, CHILDREN_STEP,
                      (off_t)text.count);
    close_spare_files(polled);
    if (text.count)
        polled->forked_ns = polled->process->command->now_ns;
    return text.items;
}

struct polled_thread *polled_thread_add(struct polled_process *process, pid_t tid, bool is_old)
{
    struct thread *thread = thread_add(process->process, tid, "");
    struct polled_thread *polled = thread->source_data = heap_zeroed(1, sizeof *polled);
    uint64_t now_ns = process->command->now_ns;
    *polled =
        (struct polled_thread){process, thread, {-1, -1, -1}, .polled_ns = now_ns, .covered_ns = now_ns};
    *VECTOR_PUSH(&process->threads) = polled;
    polled_thread_look(polled);
    polled->begun_ns = now_ns;
    if (is_old) {
        polled->owed_user_ns = polled->owed_kernel_ns = polled->owed_blocked_ns = 0;
        polled->owed_wait_ns = 0;
        polled->covered_times = polled->times;
    } else {
        uint64_t age_ns = excess(proc_age_ns(process->stat.fields[STAT_START_TIME]), proc_tick_ns() / 2);
        age_ns = min_u64(age_ns, now_ns - process->command->started_ns);
        polled->owed_blocked_ns += (int64_t)age_ns;
        polled->begun_ns -= age_ns;
    }
    return polled;
}

void polled_thread_end(struct polled_thread *polled)
{
    weights_settle(polled);
    set_busy(polled, false);
    close_files(polled);
    thread_end(polled->thread);
}
