#include "probe/keeper_spawn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pages.h"
#include "base/text.h"
#include "events/launcher.h"
#include "events/presence.h"
#include "events/seccomp.h"
#include "format/layout.h"

#define DESCRIPTORS_CLOSED 1024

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
    static const char *const places[] = {"../bin/ergon", "../../bin/ergon"};
    Dl_info library;
    const char *name = dladdr(places, &library) && library.dli_fname ? strrchr(library.dli_fname, '/') : NULL;
    for (size_t i = 0; name && text_starts_with(name, "/libergon.") && i < ARRAY_SIZE(places); i++)
        if (file_path(path, "%.*s/%s", (int)(name - library.dli_fname), library.dli_fname, places[i]) == 0 &&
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
    plan_encode(plan, spawn->plan + sizeof KEEPER_PLAN_VARIABLE);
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

static bool run_and_wait(struct spawn *spawn)
{
    pid_t child;
    int status = 0;
    if (posix_spawnp(&child, spawn->program, &spawn->actions, NULL, spawn->arguments, spawn->environment) !=
        0)
        return false;
    syscall(SYS_wait4, child, &status, 0L, NULL);
    return status == 0;
}

/* An orphan would come back to such a process, whose loop over wait() would then never end. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/* wait() does not see a child that has no exit signal. That one adopts the keeper. */
static bool run_under_hidden_child(struct spawn *spawn, const void *presence)
{
    long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child != 0)
        return child > 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    shmdt(presence);
    run_and_wait(spawn);
    for (int fd = 0; fd < DESCRIPTORS_CLOSED; fd++)
        file_close(fd);
    while (syscall(SYS_wait4, -1L, NULL, 0L, NULL) > 0)
        continue;
    return syscall(SYS_exit_group, 0L);
}

bool keeper_spawn(struct plan *plan, const char *output)
{
    int socket = plan->max_bytes ? launcher_listen(plan) : -1;
    struct spawn *spawn = socket < 0 ? NULL : pages_reserve(sizeof *spawn);
    if (!spawn) {
        file_close(socket);
        return false;
    }
    const void *presence = presence_create(plan);
    prepare(spawn, plan, output, socket);

    sigset_t signals;
    sigset_t saved;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, &saved);
    sigpending(&signals);
    bool is_started = adopts_orphans() ? run_under_hidden_child(spawn, presence) : run_and_wait(spawn);
    /* The program is not to hear of this child. */
    if (!sigismember(&signals, SIGCHLD))
        syscall(SYS_rt_sigtimedwait, &(uint64_t){1ULL << (SIGCHLD - 1)}, NULL, &(struct timespec){0},
                sizeof(uint64_t));
    pthread_sigmask(SIG_SETMASK, &saved, NULL);

    posix_spawn_file_actions_destroy(&spawn->actions);
    pages_free(spawn, sizeof *spawn);
    file_close(socket);
    return is_started;
}

/* The launcher's keeper cannot see a process that has overwritten its environment and has yet to load
 * libergon. */
void keeper_replace_if_gone(struct plan *plan)
{
    struct run_marker marker;
    if (plan->launcher_pid && !presence_has_others(plan) && !seccomp_may_kill_perf() &&
        file_pid_is_gone(plan->launcher_pid) && !launcher_is_there(plan) &&
        layout_read_marker(plan->run_directory, &marker) == 0 && marker.id == plan->run_id)
        keeper_spawn(plan, NULL);
}
