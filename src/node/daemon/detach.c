#include "node/daemon/detach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"
#include "hooks/core/names.h"

#define CPUS_MAX 8192

static void do_nothing(int number)
{
    (void)number;
}

/* A batch system signals every process of a job, and the clients still need this one then. These are caught,
 * not ignored, so that a command which the archiver runs gets the defaults. */
static void outlast_signals(void)
{
    static const int outlasted[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < ARRAY_SIZE(outlasted); i++)
        sigaction(outlasted[i], &action, NULL);
    signal(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void close_unless_kept(int fd, int *const *kept, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fd == *kept[i])
            return;
    close(fd);
}

static void close_the_rest(int *const *kept, size_t count)
{
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files) {
        for (long fd = sysconf(_SC_OPEN_MAX); fd-- > 0;)
            close_unless_kept((int)fd, kept, count);
        return;
    }
    for (struct dirent *entry; (entry = readdir(open_files));) {
        uint64_t fd;
        if (text_to_u64(entry->d_name, &fd) && (int)fd != dirfd(open_files))
            close_unless_kept((int)fd, kept, count);
    }
    closedir(open_files);
}

/* A launcher waits until every holder of a rank's pipes has closed them. */
static void drop_descriptors(int *const *kept, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*kept[i] >= 0 && *kept[i] <= STDERR_FILENO)
            *kept[i] = fcntl(*kept[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close_the_rest(kept, count);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_RDWR) < 0)
            return;
}

/* The kernel keeps only the CPUs that the job's cpuset allows. */
static void widen_affinity(void)
{
    cpu_set_t all[CPUS_MAX / CPU_SETSIZE];
    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all);
}

/* The arguments too, or `pkill -f COMMAND` would find this process. */
static void take_own_name(char *name)
{
    struct proc_stat stat;
    proc_stat_read(&stat, "self");
    uint64_t start = stat.fields[STAT_ARGUMENTS_START];
    uint64_t end = stat.fields[STAT_ARGUMENTS_END];
    char *arguments = program_invocation_name;
    program_invocation_name = program_invocation_short_name = name;
    prctl(PR_SET_NAME, name);
    if (start == (uintptr_t)arguments && end > start) {
        memset(arguments, 0, end - start);
        text_copy(arguments, end - start, name);
    }
}

/* What would have a child of this process recorded, or taken for the rank. */
static bool belongs_to_rank(const char *entry)
{
    static const char *const prefixes[] = {
        "LD_PRELOAD=",      "ERGON_PLAN=", "ERGON=",       "PMI_",         "PMIX_",
        "OMPI_COMM_WORLD_", "MPI_LOCAL",   "PALS_RANKID=", "OMPI_MCA_ess", "SLURM_PROCID="};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (text_starts_with(entry, prefixes[i]))
            return true;
    return strstr(entry, HOOKS_LIBRARY) || strstr(entry, DEVICES_LIBRARY);
}

static void take_environment(char **environment)
{
    clearenv();
    for (char **entry = environment; *entry; entry++)
        if (!belongs_to_rank(*entry))
            putenv(*entry);
    /* Or libergon would find the run among its ancestors. */
    setenv("ERGON", "0", 1);
}

pid_t detach_fork(void)
{
    /* The child has this process's handlers, and its process group, for a moment. */
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &saved);
    pid_t child = fork();
    if (child != 0)
        sigprocmask(SIG_SETMASK, &saved, NULL);
    return child;
}

void detach_from_rank(char *name, int *const *kept, size_t kept_count, char **environment)
{
    setsid();
    outlast_signals();
    drop_descriptors(kept, kept_count);
    widen_affinity();
    take_own_name(name);
    take_environment(environment);
}
