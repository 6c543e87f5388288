/* The harm that a stop could do, and that cannot be undone afterwards. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/polling/state.h"
#include "stacks/stopping/stop_permission.h"
#include "stacks/stopping/thread_stop.h"

#define YOUNG_CPU_NS (5 * NS_PER_MS)
#define FORK_MEMORY_NS (200 * NS_PER_MS)
#define MISSED_SHARE 10
#define MISSED_MIN_NS (50 * NS_PER_MS) /* less is only a few samples */
#define REFUSALS_ENOUGH 3              /* one may be a race with an exec or another tracer */
#define REFUSAL_NS (2 * NS_PER_S)

/* A new process is the likeliest to exec a privileged program, or to be attached by a debugger that made it.
 */
static bool is_young(const struct polled_process *polled)
{
    return polled->cpu_ns - polled->exec_cpu_ns < YOUNG_CPU_NS;
}

/* Where the runtimes of GCC and Clang put ASan's shadow on x86-64 and AArch64, and their allocators. */
static bool is_sanitizer_address(uint64_t address)
{
    return address == 0x7fff8000 || address == 0x1000000000 || address == 0x500000000000 ||
           address == 0x600000000000;
}

/* LeakSanitizer attaches to every thread at exit, and fails the program if one has a tracer. */
static bool has_sanitizer(struct polled_process *polled)
{
    if (polled->was_searched_for_sanitizer || polled->stat.fields[STAT_MEMORY_SIZE] < SANITIZER_MEMORY_MIN)
        return polled->has_sanitizer;
    polled->was_searched_for_sanitizer = true;
    AUTO_FREE char *path = heap_format("/proc/%d/maps", polled->process->pid);
    FILE *maps = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; maps && !polled->has_sanitizer && getline(&line, &room, maps) > 0;)
        polled->has_sanitizer = is_sanitizer_address(strtoull(line, NULL, 16)) ||
                                strstr(line, "/libasan.so") || strstr(line, "/liblsan.so");
    if (maps)
        fclose(maps);
    if (polled->has_sanitizer)
        tasks_warn(polled->command->poller->tasks,
                   warning_new(WARN_SANITIZER_NOT_STOPPED, polled->threads.items[0]->thread->name));
    return polled->has_sanitizer;
}

/* The kernel drops a SIGCHLD that has no handler, but not if the child's parent is traced. While that thread
 * is stopped the signal wakes another, whose call may then fail. */
bool stop_must_mind_children(const struct polled_thread *polled)
{
    const struct polled_process *process = polled->process;
    if (!drops_sigchld(&process->stat))
        return false;
    VECTOR_EACH(other, &process->threads)
        if (*other != polled && call_fails_at_any_wakeup((*other)->thread->last_wait_call))
            return true;
    return false;
}

/* The stopper looks at the children that there are. This is for one that is being made just then. */
static bool forks_often(const struct polled_thread *polled)
{
    uint64_t now_ns = polled->process->command->now_ns;
    return now_ns - polled->forked_ns < FORK_MEMORY_NS &&
           now_ns - polled->process->reaped_ns[1] < FORK_MEMORY_NS;
}

enum obstacle stop_find_obstacle(struct polled_thread *polled)
{
    struct polled_process *process = polled->process;
    if (process->command->now_ns < process->refused_until_ns)
        return OBSTACLE_WARNED;
    if (is_young(process))
        return OBSTACLE_YOUTH;
    if (process->stat.fields[STAT_START_OF_STACK] - 1 < UINT32_MAX)
        return OBSTACLE_32_BIT;
    if (has_sanitizer(process))
        return OBSTACLE_WARNED;
    return forks_often(polled) && stop_must_mind_children(polled) ? OBSTACLE_CHILDREN : OBSTACLE_NONE;
}

void stop_policy_explain(const struct polled_command *command)
{
    static const char *const reasons[OBSTACLE_WARNED] = {
        [OBSTACLE_NONE] = "polls came too late for it, or its threads ended between them",
        [OBSTACLE_YOUTH] = "a process is not stopped in its first 5 ms",
        [OBSTACLE_32_BIT] = "32-bit programs are not stopped",
        [OBSTACLE_CHILDREN] = ("a thread with active children is not stopped while another waits in a call "
                               "like epoll_wait, which their SIGCHLD could then fail"),
        [OBSTACLE_LONG_CALL] = "a thread is left alone once a stop has restarted its system call",
    };
    uint64_t missed_ns = 0;
    size_t chief = 0;
    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
        missed_ns += command->missed_ns[i];
        chief = command->missed_ns[i] > command->missed_ns[chief] ? i : chief;
    }
    if (missed_ns > max_u64(command->recorded_ns / MISSED_SHARE, MISSED_MIN_NS))
        tasks_warn(command->poller->tasks,
                   warning_new(WARN_POLLS_MISSED, 100.0 * (double)missed_ns / (double)command->recorded_ns,
                               reasons[chief]));
}

static char *explain_refusal(const struct proc_stat *stat, int error)
{
    if (error == -ECHILD)
        return warning_new(WARN_ORPHAN_NOT_STOPPED, stat->name);
    /* The kernel hides this field from those who may not even look at a process. */
    if (!stat->fields[STAT_START_OF_STACK])
        return warning_new(WARN_PROCESS_NOT_READABLE, stat->name);
    AUTO_FREE char *cause = stop_refusal_cause(true);
    return warning_new(WARN_STOPS_REFUSED, cause);
}

void stop_policy_learn(struct polled_process *polled, int error)
{
    bool is_refusal = error == -EPERM || error == -ECHILD;
    polled->refusals = error ? polled->refusals + is_refusal : 0;
    if (!is_refusal || polled->refusals < REFUSALS_ENOUGH)
        return;
    polled->refused_until_ns = polled->command->now_ns + REFUSAL_NS;
    if (polled->stat.fields[STAT_MEMORY_SIZE])
        tasks_warn(polled->command->poller->tasks, explain_refusal(&polled->stat, error));
}
