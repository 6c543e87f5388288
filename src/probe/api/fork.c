#include "probe/api/fork.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pages.h"
#include "devices/ascend/runs.h"
#include "probe/api/dispatch.h"
#include "probe/arena.h"
#include "probe/names.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/phases.h"
#include "probe/thread/thread.h"

/* A counter left open in the child would keep the parent's debug registers, and use up descriptors. */
struct inherited {
    struct counter_set set;
    struct held_file file;
};

/* What the child needs of the state that it will not have. Under `handover_lock`. */
static struct {
    pid_t parent;
    sigset_t signals;
    uint64_t open_spans;
    struct thread *own; /* the forking thread, or NULL */
    struct thread_hot own_hot;
    struct thread *interrupted; /* the same, if a signal handler forks from inside ergon */
    struct inherited *descriptors;
    size_t count;
    bool is_taken; /* by the child */
} handover;

static pthread_mutex_t handover_lock = PTHREAD_MUTEX_INITIALIZER;
/* What a page that is wiped in each child says of the process. */
enum {
    CHILD_IS_NEW,
    CHILD_IS_FORGETTING,
    PROCESS_IS_ITS_OWN
};
static _Atomic int *standing;
static _Thread_local uint32_t forks_under_way __attribute__((tls_model("initial-exec")));
static _Thread_local uint64_t inherited_spans __attribute__((tls_model("initial-exec")));

bool fork_was_unannounced(void)
{
    return standing && *standing != PROCESS_IS_ITS_OWN;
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
    handover.count = 0;
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        handover.count += 1 + thread->counters.bank_count;
    handover.descriptors =
        handover.count ? pages_reserve(handover.count * sizeof *handover.descriptors) : NULL;
    struct inherited *next = handover.descriptors;
    for (const struct thread *thread = recorder.threads; thread && next; thread = thread->next) {
        copy_segment(&next++->file, &thread->lane.segment.held);
        for (uint32_t i = 0; i < thread->counters.bank_count; i++)
            *next++ = (struct inherited){thread->counters.banks[i].set, {.fd = -1}};
    }
}

static void prepare_handover(void)
{
    struct thread *own = thread_of_caller();
    handover.parent = getpid();
    handover.open_spans = own ? thread_depth(own) + excess(own->too_deep, 1) : 0;
    handover.own = own;
    if (own)
        memcpy(&handover.own_hot, &own->hot, sizeof own->hot);
    handover.interrupted = own && atomic_load(&own->hot.busy) ? own : NULL;
    if (handover.interrupted)
        arena_wipe_on_fork(false);
    list_descriptors();
    handover.is_taken = false;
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
    sigset_t blocked;
    recorder_block_signals(&program_signals);
    fork_catch_up();
    pthread_mutex_lock(&handover_lock);
    handover.signals = program_signals;
    recorder_lock(&blocked);
    prepare_handover();
    recorder_unlock(&blocked);
    forks_under_way = 1;
    errno = saved_errno;
}

static void end_handover(void)
{
    if (--forks_under_way)
        return;
    sigset_t program_signals = handover.signals;
    if (handover.interrupted)
        arena_wipe_on_fork(true);
    pages_free(handover.descriptors, handover.count * sizeof *handover.descriptors);
    pthread_mutex_unlock(&handover_lock);
    recorder_restore_signals(&program_signals);
}

static void after_fork_in_parent(void)
{
    int saved_errno = errno;
    end_handover();
    errno = saved_errno;
}

static void fill_hole(const volatile void *address, size_t size)
{
    if (address)
        (void)!mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                    -1, 0);
}

/* The interrupted call goes on when the handler returns. It gets blank memory to finish in. */
static void strand(struct thread *thread)
{
    struct counters *counters = &thread->counters;
    size_t size;
    void *buffers = lane_mapping(&thread->lane, &size);
    fill_hole(buffers, size);
    fill_hole(counters->watch_page, counters->watch_size);
    for (const struct bank *bank = counters->banks; bank < counters->banks + counters->bank_count; bank++)
        for (uint32_t i = 0; i < bank->set.count; i++)
            fill_hole(bank->members[i].page, (size_t)getpagesize());
}

static void take_handover(void)
{
    handover.is_taken = true;
    /* A signal handler may have interrupted a call that has found the thread but not yet made it busy. */
    if (handover.own) {
        memcpy(&handover.own->hot, &handover.own_hot, sizeof handover.own_hot);
        handover.own->hot.fast_limit = NULL;
        handover.own->stopped = true;
    }
    if (handover.interrupted)
        strand(handover.interrupted);
    handover.interrupted = NULL;
    for (size_t i = 0; handover.descriptors && i < handover.count; i++) {
        counter_set_close(&handover.descriptors[i].set);
        held_file_close(&handover.descriptors[i].file);
    }
    inherited_spans += handover.open_spans;
}

static void forget_parent(void)
{
    recorder_forget_holder();
    thread_forget_caller();
    dispatch_forget_parent();
    msprof_runs_forget_parent();
    names_forget_recorded();
    if (recorder.meta)
        appender_close(&recorder.meta->file);
    recorder.meta = NULL;
    recorder.threads = NULL;
    atomic_store(&recorder.threads_in_spans, 0);
    phases_forget_parent();
    recorder.locked_bytes = recorder.counter_mappings = 0;
    recorder.lane_count = recorder.thread_count = 0;
    recorder.failed = recorder.owns_run = recorder.has_stopped_counters = false;
    recorder.forks++;
    lifetime_note_load();
    pause_inherit();
}

static void start_child(void)
{
    if (standing)
        *standing = PROCESS_IS_ITS_OWN;
    take_handover();
    forget_parent();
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
    if (atomic_compare_exchange_strong(standing, &(int){CHILD_IS_NEW}, CHILD_IS_FORGETTING)) {
        pthread_mutex_init(&handover_lock, NULL);
        forget_parent();
        *standing = PROCESS_IS_ITS_OWN;
    }
    while (*standing != PROCESS_IS_ITS_OWN)
        sched_yield();
    thread_current = &thread_unstarted;
    recorder_restore_signals(&saved);
    errno = saved_errno;
}

void fork_catch_up(void)
{
    const struct thread *thread = thread_of_caller();
    if (forks_under_way && !handover.is_taken && getpid() != handover.parent)
        start_child();
    else if (fork_was_unannounced() || (thread && !thread->hot.floor))
        start_unannounced_child();
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    if (!handover.is_taken)
        start_child();
    end_handover();
    errno = saved_errno;
}

void fork_prepare(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void fork_watch_for_unannounced(void)
{
    _Atomic int *page = pages_allocate(sizeof *page);
    if (page)
        *page = PROCESS_IS_ITS_OWN;
    pages_wipe_on_fork(page, sizeof *page, true);
    standing = page;
}
