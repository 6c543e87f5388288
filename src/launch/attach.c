#include "launch/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "launch/pass_start.h"
#include "launch/time_limits.h"

#define KERNEL_THREAD_FLAG 0x00200000 /* PF_KTHREAD */
#define WAKE_PERIOD_NS (2 * NS_PER_S)
#define WAKE_PERIOD_WITHOUT_PIDFD_NS (50 * NS_PER_MS)

/* The main thread may have left alone, and is then a zombie while the others run. */
static bool has_ended(const struct proc_stat *stat)
{
    return stat->is_zombie && stat->fields[STAT_THREADS] <= 1;
}

static void keep_last_name(void *tid, const char *name)
{
    text_to_u64(name, tid);
}

/* One whose memory /proc still shows. */
static int live_thread(pid_t pid, const struct proc_stat *stat)
{
    uint64_t tid = (uint64_t)pid;
    AUTO_FREE char *threads = heap_format("/proc/%d/task", (int)pid);
    if (stat->is_zombie)
        file_each_name(threads, keep_last_name, &tid);
    return (int)tid;
}

/* perf_event_open() makes the same check of its caller as this file does. */
static bool may_read(int pid, int tid, const char *name)
{
    AUTO_FREE char *path = heap_format("/proc/%d/task/%d/maps", pid, tid);
    int fd = file_open(path, O_RDONLY, 0);
    file_close(fd);
    if (fd >= 0)
        return true;
    AUTO_FREE char *status = heap_format("/proc/%d/status", pid);
    uint64_t user = proc_number(status, "\nUid:");
    if (user != geteuid())
        log_message("process %d (%s) may not be profiled, since it belongs to user %llu; run ergon as that "
                    "user, or as root with CAP_SYS_PTRACE",
                    pid, name, (unsigned long long)user);
    else
        log_message(
            "process %d (%s) may not be profiled, since it is not dumpable, as after a change of user, "
            "or has privileges that ergon lacks; run ergon as root with CAP_SYS_PTRACE, or start the "
            "program with 'ergon run --'",
            pid, name);
    return false;
}

static bool can_be_profiled(int pid, struct proc_stat *stat)
{
    int error = proc_stat_read(stat, "%d", pid);
    AUTO_FREE char *status = heap_format("/proc/%d/status", pid);
    int process = (int)proc_number(status, "\nTgid:");
    AUTO_FREE char *name = heap_escape(stat->name, TEXT_TERMINAL);
    if (error && getpgid(pid) < 0)
        log_message("there is no process %d; find its id with 'ps -e' or 'pgrep NAME', in the same container "
                    "as ergon",
                    pid);
    else if (error)
        log_message("cannot read /proc/%d: %s; /proc must be mounted, and show that process to this user",
                    pid, file_error_text(error));
    else if (pid == getpid())
        log_message("process %d is this ergon itself; give the id of another", pid);
    else if (process && process != pid)
        log_message("%d is a thread (%s) of process %d; give -p %d, and all its threads are profiled", pid,
                    name, process, process);
    else if (stat->fields[STAT_FLAGS] & KERNEL_THREAD_FLAG)
        log_message(
            "process %d (%s) is a kernel thread, which runs no program; profile it with 'perf record'", pid,
            name);
    else if (has_ended(stat))
        log_message(
            "process %d (%s) has ended, and is a zombie until its parent waits for it; give the id of "
            "one that is running",
            pid, name);
    else
        return may_read(pid, live_thread(pid, stat), name);
    return false;
}

char **attach_check(pid_t pid)
{
    struct proc_stat stat;
    if (!can_be_profiled(pid, &stat))
        return NULL;
    AUTO_FREE char *text = heap_zeroed(1, META_TEXT_MAX + 1);
    AUTO_FREE char *path = heap_format("/proc/%d/task/%d/cmdline", (int)pid, live_thread(pid, &stat));
    int fd = file_open(path, O_RDONLY, 0);
    ssize_t result = file_read(fd, text, META_TEXT_MAX);
    file_close(fd);
    /* A server that has written a title over its arguments leaves padding. */
    size_t length = result > 0 ? (size_t)result : 0;
    while (length && (!text[length - 1] || text[length - 1] == ' '))
        text[--length] = '\0';
    if (!length)
        text_copy(text, META_TEXT_MAX, stat.name);
    length = length ? length : strlen(text);
    size_t count = 1;
    for (size_t i = 0; i < length; i++)
        count += !text[i];
    char **words = heap_zeroed(1, (count + 1) * sizeof *words + length + 1);
    char *word = memcpy(words + count + 1, text, length + 1);
    for (size_t i = 0; i < count; word += strlen(word) + 1)
        words[i++] = word;
    return words;
}

struct attachment {
    struct plan *plan;
    struct rank *rank;
    int process; /* readable once it has ended; -1 if the kernel is too old to tell */
    int interrupts;
    struct process_counters counters;
    struct stack_access stacks;
};

/* Returns 0, or a negative errno if some could not be opened. */
static int open_counters(struct process_counters *counters, const struct plan *plan)
{
    /* Each thread takes a descriptor for each event, and no command inherits this. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    struct process_tree tree = {.root = (pid_t)plan->pid};
    process_tree_look(&tree);
    AUTO_FREE pid_t *tids = heap_zeroed(tree.threads.count, sizeof *tids);
    for (size_t i = 0; i < tree.threads.count; i++)
        tids[i] = tree.threads.items[i].tid;
    const struct event_list *events = &plan->events;
    event_set wanted = EVENTS_WHERE(events, event, event->source != EVENT_UNAVAILABLE);
    long count = (long)tree.threads.count;
    process_tree_free(&tree);
    counters->follows_children = true;
    return count ? process_counters_open_on(counters, events, wanted, tids, count) : 0;
}

/* A shell starts a background job with SIGINT ignored, but who sends it one means it. Not so for nohup. */
static int catch_interrupts(sigset_t *saved)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, saved);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void wait_for_end(struct attachment *attachment, struct limited_totals *totals)
{
    struct plan *plan = attachment->plan;
    struct rank *rank = attachment->rank;
    struct stack_access *stacks = &attachment->stacks;
    uint64_t period_ns = attachment->process < 0 ? WAKE_PERIOD_WITHOUT_PIDFD_NS : WAKE_PERIOD_NS;
    for (;;) {
        struct timespec patience = clock_timespec(min_u64(limited_totals_attend(totals), period_ns));
        struct proc_stat stat;
        if (totals->edges_passed == EDGE_COUNT ||
            (attachment->process < 0 && (proc_stat_read(&stat, "%u", plan->pid) != 0 || has_ended(&stat))))
            return;
        struct pollfd sources[] = {{attachment->process, POLLIN, 0},
                                   {attachment->interrupts, POLLIN, 0},
                                   {rank->client.connection, POLLIN, 0},
                                   {stacks->requests, POLLIN, 0}};
        ppoll(sources, ARRAY_SIZE(sources), &patience, NULL);
        if (sources[0].revents || sources[1].revents)
            return;
        rank_follow_run(rank, plan);
        if (sources[2].revents)
            node_client_attend(&rank->client);
        if (sources[3].revents)
            stack_access_serve(stacks);
    }
}

static struct launch_outcome record(struct attachment *attachment, struct meta_writer *meta,
                                    int counters_error)
{
    const struct plan *plan = attachment->plan;
    struct limited_totals totals = {plan, meta, .of_attached = &attachment->counters,
                                    .tree.root = (pid_t)plan->pid};
    limited_totals_attend(&totals);
    AUTO_FREE char *warning =
        warning_new(WARN_ATTACHED_COUNTERS_FAILED, file_error_text(counters_error),
                    counters_error == -EMFILE ? "; raise 'ulimit -Hn', or count fewer events" : "");
    if (counters_error)
        meta_write(meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = warning});
    if (!plan->quiet && !plan->duration_ns)
        log_message("recording process %u until it ends, or Ctrl-C", plan->pid);
    wait_for_end(attachment, &totals);

    struct launch_outcome outcome = {.ended_ns = clock_monotonic_ns()};
    node_client_unfollow(&attachment->rank->client, outcome.ended_ns);
    limited_totals_finish(&totals);
    limited_totals_free(&totals);
    if (plan->duration_ns)
        outcome.ended_ns = min_u64(outcome.ended_ns, plan_edge_ns(plan, EDGE_END));
    outcome.write_error = launch_record_exit(meta, &outcome);
    return outcome;
}

struct launch_outcome attach(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command)
{
    sigset_t saved;
    struct attachment attachment = {plan, rank, (int)syscall(SYS_pidfd_open, plan->pid, 0),
                                    .interrupts = catch_interrupts(&saved)};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* This takes long for many threads, so it comes before the start. */
    int counters_error = open_counters(&attachment.counters, plan);
    struct launch_outcome outcome = {.failure = EXIT_RUN_FAILED};
    if (pass_start(plan, meta, rank, command, &attachment.stacks, (pid_t)plan->pid))
        outcome = record(&attachment, meta, counters_error);
    stack_access_close(&attachment.stacks);
    process_counters_close(&attachment.counters);
    file_close(attachment.process);
    /* timeout(1) sends its signal twice, and the second is not meant to cut off the summary. */
    for (struct signalfd_siginfo received; read(attachment.interrupts, &received, sizeof received) > 0;)
        continue;
    file_close(attachment.interrupts);
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return outcome;
}
