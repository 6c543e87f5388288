/* What each of perf's records does to the table of threads. The layouts are those of linux/perf_event.h. */
#include <sys/sysmacros.h>

#include "stacks/capture/state.h"

/* Those that a loss can hold besides the ticks that it explains: a guess at those can be off by so many. */
#define LOST_TICKS_DOUBT 1

struct task_record {
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
    uint32_t parent_tid;
};

struct comm_record {
    uint32_t pid;
    uint32_t tid;
    char name[];
};

struct mmap2_record {
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
    char path[];
};

struct lost_record {
    uint64_t event;
    uint64_t count;
};

static void take_fork(struct capture *capture, struct thread *parent, const struct record *record)
{
    const struct task_record *task = record->body;
    struct command *command = tracked(parent)->command;
    uint64_t time_ns = record->id.time_ns;
    duty_cycle_note_start(capture, parent, time_ns);
    /* A search of /proc can be ahead of the records. */
    if (tasks_find_thread(capture->tasks, (pid_t)task->tid))
        return;
    struct process *process = tasks_find_process(capture->tasks, (pid_t)task->pid);
    if (!process)
        process = process_add(capture->tasks, command->followed, (pid_t)task->pid, parent->process, time_ns);
    struct tracked *state =
        tracked(threads_add(capture, command, process, (pid_t)task->tid, parent->name, time_ns));
    state->set = tracked(parent)->set;
    state->born_ns = time_ns;
    state->young_until_ns = time_ns + SHORT_LIFE_NS;
    state->activity = command->records_switches ? ACTIVITY_RUNNABLE : ACTIVITY_UNKNOWN;
}

static void take_name(struct capture *capture, struct thread *thread, const struct record *record)
{
    const struct comm_record *comm = record->body;
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        threads_exec(capture, thread, comm->name, record->id.time_ns);
        capture->cpus[record->ring].running = thread->tid;
        return;
    }
    struct thread *named = tasks_find_thread(capture->tasks, (pid_t)comm->tid);
    if (named)
        thread_rename(named, comm->name);
}

static void take_mapping(struct thread *thread, const struct mmap2_record *map, uint64_t time_ns)
{
    process_map(thread->process, &(struct mapping_event){.start = map->start,
                                                         .end = map->start + map->size,
                                                         .offset = map->offset,
                                                         .device = makedev(map->major, map->minor),
                                                         .inode = map->inode,
                                                         .path = map->path,
                                                         .time_ns = time_ns});
}

/* Returns how many ticks were lost. */
static uint64_t lose_ticks(struct capture *capture, const struct record *record)
{
    struct thread *thread = tasks_find_thread(capture->tasks, (pid_t)record->id.tid);
    if (thread && tracked(thread)->activity == ACTIVITY_UNKNOWN)
        tracked(thread)->lost_samples = true;
    if (!thread || tracked(thread)->activity != ACTIVITY_RUNNING || tracked(thread)->ring != record->ring)
        return 0;
    /* This record comes just before the next that fits, which may be a sample. */
    return on_cpu_advance(thread, record->id.time_ns, tracked(thread)->command->weight_ns / 8, MISSED_LOST);
}

static void lose_records(struct capture *capture, uint64_t time_ns)
{
    threads_lose_track(capture, NULL, time_ns);
    capture->lost_records = true;
}

static struct thread *start_command(struct capture *capture, struct command *command,
                                    const struct record *record)
{
    struct thread *thread =
        threads_discover(capture, command, (pid_t)record->id.pid, (pid_t)record->id.tid, record->id.time_ns);
    if (thread) {
        struct thread_times totals = {0};
        thread_times_of(thread->process->pid, thread->tid, &totals);
        tracked(thread)->accounted.wait_ns = totals.wait_ns;
        tracked(thread)->activity = ACTIVITY_AWAKE;
        tracked(thread)->lacks_past = false;
    }
    return thread;
}

/* Returns NULL if the record does not count. */
static struct thread *thread_of(struct capture *capture, const struct event_set *set,
                                const struct record *record)
{
    const struct record_id *id = &record->id;
    struct command *command = set->command;
    struct thread *thread = tasks_find_thread(capture->tasks, (pid_t)id->tid);
    bool is_exec =
        record->header.type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!thread && is_exec) {
        /* A thread that calls exec() takes its process's id. */
        thread = tasks_find_thread(capture->tasks, capture->cpus[record->ring].running);
        thread = thread && thread->process->pid == (pid_t)id->pid ? thread : NULL;
    }
    if (!thread && is_exec && !command->followed->process_count && command->records_switches)
        thread = start_command(capture, command, record);
    /* An id that the sampler cannot see is 0, and that of a thread that is being reaped is -1. */
    if (!thread && (pid_t)id->tid > 0 && (pid_t)id->pid > 0 && record->header.type != PERF_RECORD_EXIT)
        thread = threads_discover(capture, command, (pid_t)id->pid, (pid_t)id->tid, id->time_ns);
    if (!thread || tracked(thread)->command != command)
        return NULL;
    if (!tracked(thread)->set)
        tracked(thread)->set = set;
    return tracked(thread)->set == set ? thread : NULL;
}

static void take_from_thread(struct capture *capture, struct thread *thread, const struct record *record,
                             unsigned event)
{
    if (record->header.type == PERF_RECORD_SWITCH && !(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        on_cpu_switch_in(capture, thread, record);
        return;
    }
    on_cpu_notice(capture, thread, record);
    switch (record->header.type) {
    case PERF_RECORD_SWITCH:
        on_cpu_switch_out(capture, thread, record);
        break;
    case PERF_RECORD_SAMPLE:
        if (event == EVENT_BURSTS)
            on_cpu_burst_sample(thread, record);
        else
            on_cpu_sample(thread, record, event);
        break;
    case PERF_RECORD_FORK:
        take_fork(capture, thread, record);
        break;
    case PERF_RECORD_EXIT:
        threads_end(capture, thread, record->id.time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(capture, thread, record);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(thread, record->body, record->id.time_ns);
        break;
    default:
        break;
    }
}

void records_take(struct capture *capture, const struct record *record)
{
    unsigned event;
    const struct event_set *set = events_find(capture, record->id.event, &event);
    struct thread *thread;
    bool is_of_burst = set && event == EVENT_BURSTS;
    if (is_of_burst)
        bursts_note_tick(set->command, record->id.time_ns);
    if (record->header.type == PERF_RECORD_LOST) {
        const struct lost_record *lost = record->body;
        if (lost->count > lose_ticks(capture, record) + LOST_TICKS_DOUBT)
            lose_records(capture, record->id.time_ns);
    } else if (is_of_burst && (record->header.type == PERF_RECORD_THROTTLE ||
                               record->header.type == PERF_RECORD_UNTHROTTLE)) {
        bursts_cut_short(set->command, record->id.time_ns);
    } else if (record->header.type == PERF_RECORD_UNTHROTTLE) {
        lose_ticks(capture, record);
    } else if (set && (thread = thread_of(capture, set, record))) {
        take_from_thread(capture, thread, record, event);
    }
    if (record->may_precede_loss)
        lose_records(capture, record->id.time_ns);
}
