/* A thread may take long to stop, and only its tracer can let it go. So each request has a worker to itself,
 * which does nothing else until then. */
#include "stacks/stopping/ancestor_server.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/threads/background_thread.h"
#include "base/threads/prompt_turns.h"
#include "stacks/stopping/thread_stop.h"
#include "stacks/target/thread_times.h"

#define WORKERS_MAX 64
#define GENERATIONS_MAX 1024
#define NAP_NS (100 * NS_PER_US)
#define LEAVE_PATIENCE_NS NS_PER_S

static struct {
    int requests;
    pid_t root;
    bool may_stop;
    atomic_int workers;
    atomic_int idle_workers;
    atomic_int stops;
    atomic_bool is_paused;
    atomic_bool must_leave;
    sem_t has_ended;
    /* The pids and start times of descendants, which stay so when they are orphaned. */
    _Atomic uint64_t descendants[4096];
} server;

static bool is_under_root(pid_t pid)
{
    struct proc_stat stat;
    for (unsigned i = 0; pid != server.root; i++, pid = (pid_t)stat.fields[STAT_PARENT])
        if (i == GENERATIONS_MAX || proc_stat_read(&stat, "%d/task/%d", pid, pid) != 0)
            return false;
    return true;
}

/* The root's id is safe from reuse for as long as its run goes on. */
static bool is_descendant(pid_t pid)
{
    struct proc_stat stat;
    if (pid == server.root || proc_stat_read(&stat, "%d/task/%d", pid, pid) != 0)
        return pid == server.root;
    uint64_t identity = stat.fields[STAT_START_TIME] << 32 | (uint32_t)pid;
    _Atomic uint64_t *known = &server.descendants[(size_t)pid % ARRAY_SIZE(server.descendants)];
    if (*known != identity && !is_under_root(pid))
        return false;
    *known = identity;
    return true;
}

/* The sampler gets its answer at once, unless it is behind: then not before the thread is let go. */
static bool answer_with_stop(struct target *target, struct ancestor_answer *answer, uint8_t *room,
                             int answers)
{
    struct thread_stop stop = {0};
    server.stops++;
    if (server.is_paused || !server.may_stop)
        answer->error = server.may_stop ? -EAGAIN : -EPERM;
    else
        thread_stop_snapshot(&stop, target, answer, room);
    if (answer->error == -EPERM && server.may_stop && !is_under_root(answer->request.pid))
        answer->error = -ECHILD;
    static _Thread_local uint64_t answered_cpu_ns;
    answer->cost_ns = clock_thread_cpu_ns() - answered_cpu_ns;
    answered_cpu_ns += answer->cost_ns;
    bool is_sent = ancestor_send_answer(answers, answer, -1, false) == 0;
    bool may_go_on = thread_stop_release(&stop, &server.must_leave);
    server.stops--;
    if (!is_sent)
        ancestor_send_answer(answers, answer, -1, may_go_on);
    return may_go_on;
}

/* Returns false if the worker must exit. */
static bool answer_request(struct ancestor_request request, uint8_t *room, int answers)
{
    request.stack_room = (uint32_t)min_u64(request.stack_room, ANCESTOR_STACK_MAX);
    struct ancestor_answer answer = {.request = request};
    bool is_allowed = is_descendant(request.pid);
    if (request.task == ANCESTOR_NOTE_DESCENDANT)
        return true;
    bool may_go_on = true;
    struct target *target = target_new(request.pid, -1);
    if (is_allowed && request.task == ANCESTOR_SNAPSHOT_RUNNING) {
        may_go_on = answer_with_stop(target, &answer, room, answers);
    } else {
        int memory = -1;
        if (!is_allowed) {
            answer.error = kill(request.pid, 0) != 0 && errno == ESRCH ? -ESRCH : -ECHILD;
        } else if (request.task == ANCESTOR_SNAPSHOT_BLOCKED) {
            answer.error =
                target_snapshot_blocked(target, request.tid, &answer.snapshot, room, request.stack_room);
        } else {
            memory = thread_file_open(request.pid, request.tid, "mem");
            answer.error = memory < 0 ? memory : 0;
        }
        ancestor_send_answer(answers, &answer, memory, true);
        file_close(memory);
    }
    target_free(target);
    return may_go_on;
}

static void *work(void *unused);

static void add_worker(void)
{
    server.idle_workers++;
    if (server.workers++ >= WORKERS_MAX || background_thread_start(NULL, work, NULL) != 0) {
        server.idle_workers--;
        server.workers--;
    }
}

static void *work(void *unused)
{
    ask_for_prompt_turns();
    AUTO_FREE uint8_t *room = heap_checked(malloc(ANCESTOR_STACK_MAX));
    bool may_go_on = true;
    struct ancestor_request request;
    for (int answers; may_go_on && ancestor_receive_request(server.requests, &request, &answers) == 0;) {
        if (--server.idle_workers == 0)
            add_worker();
        may_go_on = answer_request(request, room, answers);
        file_close(answers);
        server.idle_workers++;
    }
    if (--server.idle_workers == 0 && !may_go_on)
        add_worker();
    if (--server.workers == 0)
        sem_post(&server.has_ended);
    return unused;
}

void ancestor_server_start(int requests, pid_t root, bool may_stop)
{
    server.requests = requests;
    server.root = root;
    server.may_stop = may_stop;
    server.is_paused = server.must_leave = false;
    sem_init(&server.has_ended, 0, 0);
    add_worker();
    if (!server.workers)
        sem_post(&server.has_ended);
}

void ancestor_server_wait(void)
{
    TEMP_FAILURE_RETRY(sem_wait(&server.has_ended));
}

bool ancestor_server_pause(uint64_t patience_ns)
{
    server.is_paused = true;
    for (uint64_t end_ns = clock_monotonic_ns() + patience_ns; server.stops && clock_monotonic_ns() < end_ns;)
        clock_sleep(NAP_NS);
    return !server.stops;
}

void ancestor_server_resume(void)
{
    server.is_paused = false;
}

void ancestor_server_stop(void)
{
    shutdown(server.requests, SHUT_RDWR);
    server.must_leave = !ancestor_server_pause(LEAVE_PATIENCE_NS);
    struct timespec end = clock_timespec(clock_wall_ns() + LEAVE_PATIENCE_NS);
    /* A worker that is left may yet read the descriptor. */
    if (sem_timedwait(&server.has_ended, &end) == 0)
        file_close(server.requests);
}
