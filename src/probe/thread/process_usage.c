#include "probe/thread/process_usage.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "probe/arena.h"
#include "probe/thread/thread.h"

#define TASKS "/proc/self/task"
#define LINKS_OF_DIRECTORY 2

/* Of so few threads, all are always active. Among more, one that has run stays active for so many readings.
 */
#define FEW_THREADS 32
#define ACTIVE_READINGS 256

struct thread_clock {
    pid_t tid;
    uint16_t readings_left;
    bool is_new;
    bool is_active;
    uint64_t cpu_ns;
};

static struct {
    /* A hash table by tid, at most half full. Threads that have ended stay until it is cleared. */
    struct thread_clock *table;
    size_t capacity;
    size_t count;
    size_t left_out; /* of the last listing, for lack of room */
    struct thread_clock **active;
    size_t active_count;
    bool has_many;
    nlink_t links;    /* of TASKS, which has one more for each thread */
    uint64_t rest_ns; /* at least the time of all other threads, those that have ended included */
} clocks;

/* Returns the thread's place, which may be empty, or NULL if there is no table. */
static struct thread_clock *place_of(pid_t tid)
{
    for (uint64_t index = hash_u64((uint64_t)tid); clocks.capacity; index++) {
        struct thread_clock *clock = &clocks.table[index % clocks.capacity];
        if (clock->tid == tid || !clock->tid)
            return clock;
    }
    return NULL;
}

static void activate(pid_t tid)
{
    struct thread_clock *clock = place_of(tid);
    if (!clock || (!clock->tid && clocks.count == clocks.capacity / 2)) {
        clocks.left_out++;
        return;
    }
    if (!clock->tid) {
        *clock = (struct thread_clock){tid, .is_new = true};
        clocks.count++;
    }
    if (!clock->is_active)
        clocks.active[clocks.active_count++] = clock;
    clock->is_active = true;
}

static void activate_by_name(void *unused, const char *name)
{
    (void)unused;
    uint64_t tid = 0;
    if (text_to_u64(name, &tid))
        activate((pid_t)tid);
}

static void activate_all(void)
{
    while (clocks.active_count)
        clocks.active[--clocks.active_count]->is_active = false;
    clocks.left_out = 0;
    for (const struct thread *thread = recorder.threads; thread; thread = thread->next)
        if (atomic_load(&thread->live))
            activate(thread->counters.tid);
    if (clocks.active_count + LINKS_OF_DIRECTORY != clocks.links)
        file_each_name(TASKS, activate_by_name, NULL);
}

/* Empties the table, and leaves it room for twice as many threads. */
static bool make_room(size_t threads)
{
    if (clocks.capacity < 4 * threads) {
        size_t capacity = max_u64(4 * threads, 2 * clocks.capacity);
        struct thread_clock *table =
            arena_allocate(capacity * sizeof *table + capacity / 2 * sizeof(struct thread_clock *));
        if (!table)
            return false;
        clocks.table = table;
        clocks.capacity = capacity;
        clocks.active = (struct thread_clock **)(table + capacity);
    }
    memset(clocks.table, 0, clocks.capacity * sizeof *clocks.table);
    clocks.count = clocks.active_count = 0;
    return true;
}

struct active_sum {
    uint64_t cpu_ns;
    uint64_t moved; /* how many have run since they were last read */
};

static struct active_sum read_active(void)
{
    struct active_sum sum = {0};
    for (size_t i = clocks.active_count; i--;) {
        struct thread_clock *clock = clocks.active[i];
        uint64_t cpu_ns = clock_cpu_ns_of_thread(clock->tid);
        sum.moved += cpu_ns != clock->cpu_ns;
        clock->readings_left = clock->is_new             ? 1
                               : cpu_ns != clock->cpu_ns ? ACTIVE_READINGS
                                                         : (uint16_t)excess(clock->readings_left, 1);
        clock->is_new = false;
        clock->cpu_ns = cpu_ns;
        clock->is_active = clock->readings_left || !clocks.has_many;
        *(clock->is_active ? &sum.cpu_ns : &clocks.rest_ns) += cpu_ns;
        if (!clock->is_active)
            clocks.active[i] = clocks.active[--clocks.active_count];
    }
    return sum;
}

static struct usage read_all(void)
{
    if (clocks.capacity < 2 * clocks.links)
        make_room(clocks.links);
    activate_all();
    if (clocks.left_out && make_room(clocks.active_count + clocks.left_out))
        activate_all();
    clocks.has_many = clocks.active_count > FEW_THREADS;
    /* The first pass is long. The second leaves the active threads little time to run on. */
    read_active();
    uint64_t active_ns = read_active().cpu_ns;
    struct usage usage = usage_of_this_process();
    clocks.rest_ns = excess(usage.counts[USAGE_CPU_TIME], active_ns);
    return usage;
}

struct usage process_usage_read(void)
{
    struct stat tasks = {0};
    stat(TASKS, &tasks);
    if (tasks.st_nlink != clocks.links) {
        clocks.links = tasks.st_nlink;
        return read_all();
    }
    uint64_t start_ns = clock_monotonic_ns();
    struct active_sum active = read_active();
    struct usage usage = usage_of_this_process();
    uint64_t ran_on_ns = active.moved * (usage.counts[USAGE_ELAPSED] - start_ns);
    return usage.counts[USAGE_CPU_TIME] > clocks.rest_ns + active.cpu_ns + ran_on_ns ? read_all() : usage;
}

uint64_t process_usage_cpu_ns_of(pid_t tid)
{
    const struct thread_clock *clock = place_of(tid);
    return clock && clock->tid ? clock->cpu_ns : clock_cpu_ns_of_thread(tid);
}

void process_usage_forget_parent(void)
{
    memset(&clocks, 0, sizeof clocks);
}
