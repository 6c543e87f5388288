#include "probe/api/fork.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pages.h"
#include "probe/api/dispatch.h"
#include "probe/arena.h"
#include "probe/counters/thread_usage.h"
#include "probe/link/image.h"
#include "probe/names.h"
#include "probe/process_directory.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/phases.h"
#include "probe/thread/span_observer.h"
#include "probe/thread/thread.h"

/* A counter left open in the child would keep the parent's debug registers, and use up descriptors. */
struct inherited {
    struct counter_set set;
    struct held_file file;
};

/* What the child needs of the state that it will not have. Under `snapshot_lock`. */
static struct {
    pid_t parent;
    uint64_t taken_ns;
    sigset_t signals;
    uint64_t open_spans;
    struct thread *own; /* the forking thread, or NULL */
    struct thread_hot own_hot;
    struct thread *interrupted; /* the same, if a signal handler forks from inside ergon */
    struct inherited *descriptors;
    size_t count;
    bool is_taken; /* by the child */
} snapshot;

static pthread_mutex_t snapshot_lock = PTHREAD_MUTEX_INITIALIZER;
/* What a page that is wiped in each child says of the process. */
enum {
    CHILD_IS_NEW,
    CHILD_IS_FORGETTING,
    PROCESS_IS_ITS_OWN
};
static _Atomic int *fork_state;
static _Thread_local uint32_t forks_under_way __attribute__((tls_model("initial-exec")));
static _Thread_local uint64_t inherited_spans __attribute__((tls_model("initial-exec")));

bool fork_was_unannounced(void)
{
    return fork_state && *fork_state != PROCESS_IS_ITS_OWN;
}

bool fork_end_inherited_span(void)
{
    if (!inherited_spans)
        return false;
    inherited_spans--;
    return true;
}

/* Its thread may be changing segment. A torn copy names no open file, so the child then closes nothing. */
RACES_BY_DESIGN void copy_segment(struct held_file *copy, const volatile struct held_file *segment)
{
    *copy = (struct held_file){.fd = segment->fd, .device = segment->device, .inode = segment->inode};
}

static void list_descriptors(void)
{
    snapshot.count = 0;
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        snapshot.count += 2 + thread->counters.perf_group_count;
    snapshot.descriptors =
        snapshot.count ? pages_reserve(snapshot.count * sizeof *snapshot.descriptors) : NULL;
    struct inherited *next = snapshot.descriptors;
    for (const struct thread *thread = recorder.threads; thread && next; thread = thread->next) {
        copy_segment(&next++->file, &thread->lane.segment.held);
        next++->file = thread->counters.sched_file;
        for (uint32_t i = 0; i < thread->counters.perf_group_count; i++)
            *next++ = (struct inherited){thread->counters.perf_groups[i].set, {.fd = -1}};
    }
}

/* What each child that records would otherwise do for itself. */
static void prepare_for_children(void)
{
    static bool is_touched;
    if (!is_touched)
        image_touch();
    is_touched = true;
    if (recorder.pid_namespace && recorder.plan.events.count)
        thread_usage_survey();
    stack_map_aside();
    arena_prepare_for_children();
}

static void prepare_snapshot(void)
{
    struct thread *own = thread_of_caller();
    snapshot.parent = getpid();
    snapshot.taken_ns = clock_monotonic_ns();
    snapshot.open_spans = own ? thread_depth(own) + excess(own->too_deep, 1) : 0;
    snapshot.own = own;
    if (own)
        memcpy(&snapshot.own_hot, &own->hot, sizeof own->hot);
    snapshot.interrupted = own && atomic_load(&own->hot.busy) ? own : NULL;
    if (snapshot.interrupted)
        arena_wipe_on_fork(false);
    list_descriptors();
    if (!recorder_is_off())
        prepare_for_children();
    snapshot.is_taken = false;
}

/* The recorder's lock is not kept over the fork, which goes on to wait for the allocator's locks: a thread
 * that holds one of those may want it, from its own malloc() or from a signal handler. */
static void before_fork(void)
{
    if (forks_under_way) {
        forks_under_way++;
        return;
    }
    int saved_errno = errno;
    sigset_t program_signals;
    recorder_block_signals(&program_signals);
    fork_catch_up();
    pthread_mutex_lock(&snapshot_lock);
    snapshot.signals = program_signals;
    recorder_lock(NULL);
    prepare_snapshot();
    recorder_unlock(NULL);
    forks_under_way = 1;
    errno = saved_errno;
}

static void end_snapshot(void)
{
    if (--forks_under_way)
        return;
    sigset_t program_signals = snapshot.signals;
    if (snapshot.interrupted)
        arena_wipe_on_fork(true);
    pages_free(snapshot.descriptors, snapshot.count * sizeof *snapshot.descriptors);
    pthread_mutex_unlock(&snapshot_lock);
    recorder_restore_signals(&program_signals);
}

static void after_fork_in_parent(void)
{
    int saved_errno = errno;
    end_snapshot();
    errno = saved_errno;
}

static void fill_hole(const volatile void *address, size_t size)
{
    if (address)
        (void)!mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                    -1, 0);
}

/* The interrupted call goes on when the handler returns. It gets blank memory to finish in. */
static void give_blank_memory(struct thread *thread)
{
    struct counters *counters = &thread->counters;
    size_t size;
    void *buffers = lane_mapping(&thread->lane, &size);
    fill_hole(buffers, size);
    fill_hole(counters->watch_page, counters->watch_size);
    for (const struct perf_group *perf = counters->perf_groups;
         perf < counters->perf_groups + counters->perf_group_count; perf++)
        for (uint32_t i = 0; i < perf->set.count; i++)
            fill_hole(perf->members[i].page, (size_t)getpagesize());
}

static void take_snapshot(void)
{
    snapshot.is_taken = true;
    /* A signal handler may have interrupted a call that has found the thread but not yet made it busy. */
    if (snapshot.own) {
        memcpy(&snapshot.own->hot, &snapshot.own_hot, sizeof snapshot.own_hot);
        snapshot.own->hot.fast_limit = NULL;
        snapshot.own->stopped = true;
    }
    if (snapshot.interrupted)
        give_blank_memory(snapshot.interrupted);
    snapshot.interrupted = NULL;
    for (size_t i = 0; snapshot.descriptors && i < snapshot.count; i++) {
        counter_set_close(&snapshot.descriptors[i].set);
        held_file_close(&snapshot.descriptors[i].file);
    }
    inherited_spans += snapshot.open_spans;
}

static void forget_parent(uint64_t forked_after_ns)
{
    recorder_forget_holder();
    thread_forget_caller();
    dispatch_forget_parent();
    NOTIFY_OBSERVER(child_starts);
    names_forget_recorded();
    process_batch_forget_parent();
    if (recorder.meta)
        appender_close(&recorder.meta->file);
    recorder.meta = NULL;
    recorder.threads = NULL;
    atomic_store(&recorder.threads_in_spans, 0);
    phases_forget_parent();
    recorder.locked_bytes = recorder.counter_mappings = 0;
    recorder.lane_count = recorder.thread_count = 0;
    recorder.failed = recorder.owns_run = recorder.has_disabled_counters = false;
    recorder.forks++;
    /* In a pid namespace of its own, it does not see its parent. */
    if (getppid() != recorder.pid)
        recorder.pid_namespace = 0;
    lifetime_note_load(forked_after_ns);
    pause_inherit();
}

static void start_child(void)
{
    if (fork_state)
        *fork_state = PROCESS_IS_ITS_OWN;
    take_snapshot();
    forget_parent(snapshot.taken_ns);
}

/* Nothing was handed over, so the threads' descriptors stay open, and the spans that were open are not known.
 * The child may have started threads of its own by now. */
static NOINLINE void start_unannounced_child(void)
{
    int saved_errno = errno;
    sigset_t saved;
    recorder_block_signals(&saved);
    if (thread_of_caller())
        inherited_spans = DEPTH_MAX;
    if (atomic_compare_exchange_strong(fork_state, &(int){CHILD_IS_NEW}, CHILD_IS_FORGETTING)) {
        pthread_mutex_init(&snapshot_lock, NULL);
        forget_parent(0);
        *fork_state = PROCESS_IS_ITS_OWN;
    }
    while (*fork_state != PROCESS_IS_ITS_OWN)
        sched_yield();
    thread_current = &thread_unstarted;
    recorder_restore_signals(&saved);
    errno = saved_errno;
}

void fork_catch_up(void)
{
    const struct thread *thread = thread_of_caller();
    if (forks_under_way && !snapshot.is_taken && getpid() != snapshot.parent)
        start_child();
    else if (fork_was_unannounced() || (thread && !thread->hot.floor))
        start_unannounced_child();
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    if (!snapshot.is_taken)
        start_child();
    end_snapshot();
    errno = saved_errno;
}

void fork_prepare(void)
{
    recorder.catch_up_with_fork = fork_catch_up;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void fork_watch_for_unannounced(void)
{
    _Atomic int *page = pages_allocate(sizeof *page);
    if (page)
        *page = PROCESS_IS_ITS_OWN;
    pages_wipe_on_fork(page, sizeof *page, true);
    fork_state = page;
}
