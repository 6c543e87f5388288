#include "stacks/target/target.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"
#include "base/proc.h"
#include "stacks/target/ancestor.h"
#include "stacks/target/thread_times.h"

#define RETRY_NS NS_PER_S

struct target {
    pid_t pid;
    int ancestor;
    atomic_int memory;         /* /proc/PID/mem, only where process_vm_readv() will not do; or -1 */
    _Atomic uint64_t retry_ns; /* before which it is not tried again */
    atomic_bool needs_ancestor;
};

struct target *target_new(pid_t pid, int ancestor)
{
    struct target *target = heap_zeroed(1, sizeof *target);
    target->pid = pid;
    target->ancestor = ancestor;
    target->memory = -1;
    return target;
}

void target_free(struct target *target)
{
    if (target)
        file_close(target->memory);
    free(target);
}

pid_t target_pid(const struct target *target)
{
    return target->pid;
}

static bool has_memory(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return proc_stat_read(&stat, "%d/task/%d", pid, tid) == 0 && stat.fields[STAT_MEMORY_SIZE];
}

struct thread_search {
    pid_t pid;
    pid_t found;
};

static void try_thread(void *context, const char *name)
{
    struct thread_search *search = context;
    pid_t tid = (pid_t)strtol(name, NULL, 10);
    if (!search->found && tid && has_memory(search->pid, tid))
        search->found = tid;
}

pid_t target_live_thread(const struct target *target)
{
    if (has_memory(target->pid, target->pid))
        return target->pid;
    struct thread_search search = {target->pid, 0};
    AUTO_FREE char *threads = heap_format("/proc/%d/task", target->pid);
    file_each_name(threads, try_thread, &search);
    return search.found ?: target->pid;
}

int target_open_memory(struct target *target)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (now_ns < target->retry_ns)
        return -1;
    pid_t tid = target_live_thread(target);
    int fd = thread_file_open(target->pid, tid, "mem");
    if ((fd == -EACCES || fd == -EPERM) && target->ancestor >= 0) {
        struct ancestor_request request = {ANCESTOR_OPEN_MEMORY, target->pid, .tid = tid};
        struct ancestor_answer answer;
        int error = ancestor_ask(target->ancestor, &request, &answer, NULL, &fd);
        fd = error ?: fd;
    }
    int none = -1;
    if (fd < 0 && fd != -EAGAIN)
        target->retry_ns = now_ns + RETRY_NS;
    else if (fd >= 0 && !atomic_compare_exchange_strong(&target->memory, &none, fd))
        file_close(fd);
    return target->memory;
}

static size_t read_through(struct target *target, pid_t tid, uint64_t address, void *into, size_t size)
{
    int memory = target->memory;
    if (memory < 0) {
        ssize_t count = process_vm_readv(tid, &(struct iovec){into, size}, 1,
                                         &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
        if (count >= 0 || errno == EFAULT || (memory = target_open_memory(target)) < 0)
            return count < 0 ? 0 : (size_t)count;
    }
    ssize_t count = pread(memory, into, size, (off_t)address);
    return count < 0 ? 0 : (size_t)count;
}

size_t target_read(struct target *target, uint64_t address, void *into, size_t size)
{
    return read_through(target, target->pid, address, into, size);
}

size_t target_read_many(struct target *target, const struct iovec *places, const struct iovec *into,
                        size_t count)
{
    ssize_t size = target->memory < 0 ? process_vm_readv(target->pid, into, count, places, count, 0) : 0;
    return size < 0 ? 0 : (size_t)size;
}

void target_copy_stack(struct target *target, pid_t tid, struct snapshot *snapshot, uint8_t *room,
                       size_t room_size)
{
    snapshot->stack = room;
    snapshot->stack_size = read_through(target, tid, snapshot->registers[REGISTER_STACK], room, room_size);
}

/* The file has "running"; or the call's number, its arguments unless that is -1, the stack pointer and the
 * pc. */
static int read_position(pid_t pid, pid_t tid, struct snapshot *snapshot)
{
    char text[256];
    int length = file_read_text(text, sizeof text, "/proc/%d/task/%d/syscall", pid, tid);
    if (length < 0)
        return length == -EACCES || length == -EPERM ? -EPERM : length == -EMFILE ? -EAGAIN : -ESRCH;
    char *last = strrchr(text, ' ');
    if (!last)
        return -EAGAIN;
    *last = '\0';
    char *before = strrchr(text, ' ');
    *snapshot = (struct snapshot){
        .time_ns = clock_monotonic_ns(),
        .pc = strtoull(last + 1, NULL, 16),
        .registers[REGISTER_STACK] = before ? strtoull(before, NULL, 16) : 0,
        .known = 1U << REGISTER_STACK,
        .call_plus_one = (uint32_t)(strtol(text, NULL, 10) + 1),
    };
    return snapshot->pc ? 0 : -ESRCH;
}

/* A thread that was blocked, and has had no turn on a CPU since, cannot have changed its stack. */
static int snapshot_directly(struct target *target, pid_t tid, struct snapshot *snapshot, uint8_t *room,
                             size_t room_size)
{
    struct thread_times before;
    struct thread_times after;
    int schedstat = thread_file_open(target->pid, tid, "schedstat");
    thread_times_read(schedstat, &before);
    int error = read_position(target->pid, tid, snapshot);
    if (!error) {
        target_copy_stack(target, tid, snapshot, room, room_size);
        thread_times_read(schedstat, &after);
        struct snapshot again;
        if (after.turns != before.turns ||
            (!after.turns && (read_position(target->pid, tid, &again) || again.pc != snapshot->pc ||
                              again.registers[REGISTER_STACK] != snapshot->registers[REGISTER_STACK])))
            error = -EAGAIN;
    }
    file_close(schedstat);
    return error;
}

int target_snapshot_blocked(struct target *target, pid_t tid, struct snapshot *snapshot, uint8_t *room,
                            size_t room_size)
{
    int error = target->needs_ancestor ? -EPERM : snapshot_directly(target, tid, snapshot, room, room_size);
    if (error != -EPERM || target->ancestor < 0)
        return error;
    target->needs_ancestor = true;
    struct ancestor_request request = {ANCESTOR_SNAPSHOT_BLOCKED, target->pid, tid,
                                       .stack_room = (uint32_t)min_u64(room_size, ANCESTOR_STACK_MAX)};
    struct ancestor_answer answer;
    error = ancestor_ask(target->ancestor, &request, &answer, room, NULL);
    if (!error)
        *snapshot = answer.snapshot;
    return error;
}
