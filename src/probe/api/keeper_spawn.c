#include "probe/api/keeper_spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hidden_child.h"
#include "base/pages.h"
#include "base/proc.h"
#include "base/text.h"
#include "events/counters/seccomp.h"
#include "format/record/layout.h"
#include "job/launcher_socket.h"
#include "job/process_count.h"

struct spawn {
    char program[PATH_MAX];
    char pid[16];
    char *arguments[5];
    char *environment[3];
    posix_spawn_file_actions_t actions;
    char plan[sizeof KEEPER_PLAN_VARIABLE + PLAN_TEXT_SIZE];
};

/* A library directory is one or two levels below the prefix. */
static void find_program(char path[PATH_MAX])
{
    static const char *const candidates[] = {"../bin/ergon", "../../bin/ergon"};
    Dl_info library;
    const char *name =
        dladdr(candidates, &library) && library.dli_fname ? strrchr(library.dli_fname, '/') : NULL;
    for (size_t i = 0; name && text_starts_with(name, "/libergon.") && i < ARRAY_SIZE(candidates); i++)
        if (file_path(path, "%.*s/%s", (int)(name - library.dli_fname), library.dli_fname, candidates[i]) ==
                0 &&
            access(path, X_OK) == 0)
            return;
    text_copy(path, PATH_MAX, "ergon");
}

/* With more of the program's variables, the keeper would be preloaded into, or taken for a part of it. */
static void prepare(struct spawn *spawn, const struct plan *plan, const char *output, int socket)
{
    find_program(spawn->program);
    snprintf(spawn->pid, sizeof spawn->pid, "%d", (int)getpid());
    memcpy(spawn->arguments, (char *[]){spawn->program, KEEPER_OPTION, spawn->pid, (char *)output, NULL},
           sizeof spawn->arguments);
    text_copy(spawn->plan, sizeof spawn->plan, KEEPER_PLAN_VARIABLE "=");
    /* The keeper counts nothing, so it needs no later part. */
    plan_encode(plan, 0, spawn->plan + sizeof KEEPER_PLAN_VARIABLE);
    size_t count = 0;
    spawn->environment[count++] = spawn->plan;
    for (char **entry = environ; *entry && count + 1 < ARRAY_SIZE(spawn->environment); entry++)
        if (text_starts_with(*entry, "LD_LIBRARY_PATH="))
            spawn->environment[count++] = *entry;
    posix_spawn_file_actions_init(&spawn->actions);
    posix_spawn_file_actions_adddup2(&spawn->actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&spawn->actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&spawn->actions, STDOUT_FILENO, STDERR_FILENO);
}

/* Returns 0 or an errno, without waiting for the command's libraries to load. */
static int start_command(void *context)
{
    struct spawn *spawn = context;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    return posix_spawnp(&(pid_t){0}, spawn->program, &spawn->actions, &attributes, spawn->arguments,
                        spawn->environment);
}

/* A subreaper would get the orphan back, and its loop over wait() would never end. */
static bool start_as_orphan(struct spawn *spawn)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 0L);
    bool is_started = hidden_child_run(start_command, spawn);
    if (is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 1L);
    return is_started;
}

/* The first process of a pid namespace cannot refuse an orphan. So a child with no exit signal, which wait()
 * does not see, stays as the keeper's parent. Both end with the namespace. */
static bool start_as_grandchild(struct spawn *spawn)
{
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child != 0) {
        pthread_sigmask(SIG_SETMASK, &saved, NULL);
        return child > 0;
    }
    start_command(spawn);
    for (uint64_t fd = max_u64(proc_number("/proc/self/status", "FDSize"), FD_SETSIZE); fd-- > 0;)
        file_close((int)fd);
    syscall(SYS_wait4, -1L, NULL, 0L, NULL);
    return syscall(SYS_exit_group, 0L);
}

bool keeper_spawn(struct plan *plan, const char *output)
{
    int socket = plan->max_bytes || plan_has_time_limits(plan) ? launcher_listen(plan) : -1;
    struct spawn *spawn = socket < 0 ? NULL : pages_reserve(sizeof *spawn);
    if (!spawn) {
        file_close(socket);
        return false;
    }
    process_count_create(plan);
    prepare(spawn, plan, output, socket);
    bool is_started = getpid() == 1 ? start_as_grandchild(spawn) : start_as_orphan(spawn);
    posix_spawn_file_actions_destroy(&spawn->actions);
    pages_free(spawn, sizeof *spawn);
    file_close(socket);
    return is_started;
}

/* The launcher's keeper cannot see a process that has overwritten its environment and has yet to load
 * libergon. From inside a sandbox, a launcher that lives would seem to be gone. */
void keeper_replace_if_gone(struct plan *plan)
{
    struct run_marker marker;
    if (plan->launcher_pid && !process_count_has_others(plan) && !seccomp_may_kill_perf() &&
        proc_pid_namespace() == plan->pid_namespace && proc_is_gone(plan->launcher_pid) &&
        !launcher_is_there(plan) && layout_read_marker(plan->run_directory, &marker) == 0 &&
        marker.id == plan->run_id)
        keeper_spawn(plan, NULL);
}
