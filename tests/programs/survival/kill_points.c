/* Preloaded under `killer`, it takes each change to a file for a step, and describes it as "NAME WHAT PATH",
 * with the process's name.
 *
 * With KILL_POINT="N WAY PATTERN", the Nth step that matches is written to the file `moment`, and its thread
 * calls the killer. It waits `before` the step, `inside` a write with half of it done, or just `after` the
 * step; or it goes on and is struck `later`. Without the variable, each step is added to the file `steps`. */
#include "shim.h"

#include <errno.h>
#include <fnmatch.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#define NS_PER_S 1000000000L
#define ARCHIVER_HASTE 20
#define STEP_SIZE 512

static char pattern[128];
static long chosen_step;
static char way[16];
static pid_t killer;
static atomic_long *steps; /* shared with forked children */

/* The node process clears its environment. */
__attribute__((constructor)) static void configure(void)
{
    const char *point = getenv("KILL_POINT");
    const char *pid = getenv("KILLER_PID");
    char number[16] = "0";
    if (point && sscanf(point, "%15s %15s %127[^\n]", number, way, pattern) != 3)
        abort();
    chosen_step = strtol(number, NULL, 10);
    killer = pid ? (pid_t)strtol(pid, NULL, 10) : 0;
    steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static bool note(const char *file, int flags, const char *step)
{
    int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    return fd >= 0 && dprintf(fd, "%s\n", step) > 0 && close(fd) == 0;
}

static bool is_chosen(char step[STEP_SIZE], const char *what, const char *path)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    snprintf(step, STEP_SIZE, "%s %s %s", name, what, path);
    if (!chosen_step)
        note("steps", O_APPEND, step);
    return killer > 0 && fnmatch(pattern, step, 0) == 0 && ++*steps == chosen_step;
}

static void call_killer(const char *step)
{
    int saved_errno = errno;
    if (note("moment", O_EXCL, step) && kill(killer, SIGUSR2) == 0 && strcmp(way, "later") != 0)
        while (access("killed", F_OK) != 0)
            usleep(1000);
    errno = saved_errno;
}

/* Returns whether the killer is yet to be called, once the step is done. */
static bool begin_step(char step[STEP_SIZE], const char *what, const char *path)
{
    if (!is_chosen(step, what, path))
        return false;
    if (strcmp(way, "after") == 0 || (strcmp(way, "inside") == 0 && strcmp(what, "write") == 0))
        return true;
    call_killer(step);
    return false;
}

static long intercept(struct system_call call)
{
    char path[PATH_MAX];
    char step[STEP_SIZE];
    path_of(call, path);
    if (!path[0] || !begin_step(step, call.number == SYS_pwrite64 ? "write" : "create", path))
        return pass_on(call);
    if (strcmp(way, "inside") == 0)
        call.arguments[2] = (call.arguments[2] + 1) / 2;
    long result = pass_on(call);
    call_killer(step);
    return result;
}

#define STEP(function, path, parameters, ...)                                                                \
    EXPORTED int function parameters                                                                         \
    {                                                                                                        \
        char step[STEP_SIZE];                                                                                \
        bool is_due = begin_step(step, #function, path);                                                     \
        int result = REAL(function)(__VA_ARGS__);                                                            \
        if (is_due)                                                                                          \
            call_killer(step);                                                                               \
        return result;                                                                                       \
    }

STEP(rename, to, (const char *from, const char *to), from, to)
STEP(symlink, to, (const char *from, const char *to), from, to)
STEP(unlink, path, (const char *path), path)
STEP(unlinkat, path, (int fd, const char *path, int flags), fd, path, flags)
STEP(mkdir, path, (const char *path, mode_t mode), path, mode)
STEP(rmdir, path, (const char *path), path)

/* The archiver rests by it. Shorter rests let it fold while a brief program still runs. */
EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *until)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long rest_ns = (until->tv_sec - now.tv_sec) * NS_PER_S + until->tv_nsec - now.tv_nsec;
    long sooner_ns = now.tv_nsec + (rest_ns > 0 ? rest_ns / ARCHIVER_HASTE : 0);
    return REAL(sem_timedwait)(semaphore,
                               &(struct timespec){now.tv_sec + sooner_ns / NS_PER_S, sooner_ns % NS_PER_S});
}
