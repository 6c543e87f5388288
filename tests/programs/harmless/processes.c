/* The ways in which a process makes another, or becomes another. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "situation.h"

#define CHILDREN 12
#define CHILD_STATUS 3
#define NAMES_MAX 3000

static atomic_bool stop;
static sem_t started;

static int count_descriptors(void)
{
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory != NULL);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* What an exec runs. It shows what it has inherited. */
static void child(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    SAY("%s: %d descriptors, SIGTERM blocked: %d, %s\n", arguments[2], count_descriptors(),
        sigismember(&blocked, SIGTERM), getenv("MARK") ? getenv("MARK") : "unmarked");
    work("child");
    exit(CHILD_STATUS);
}

/* It is nearly always inside ergon, and often under its lock. */
static void *record_without_rest(void *unused)
{
    empty_spans("busy", 1);
    sem_post(&started);
    for (int turn = 0; !atomic_load(&stop); turn++) {
        char name[32];
        snprintf(name, sizeof name, "name%d", turn % NAMES_MAX);
        ergon_name(name);
        ergon_phase(ergon_name("phase"));
        if (turn > NAMES_MAX)
            usleep(100);
    }
    empty_spans("busy", 999);
    return unused;
}

static void from_threaded_parent(int (*make_child)(void))
{
    sem_init(&started, 0, 0);
    pthread_t threads[] = {start(record_without_rest, NULL), start(record_without_rest, NULL)};
    await(&started);
    await(&started);
    ergon_begin(ergon_name("around"));
    for (int i = 0; i < CHILDREN; i++)
        SAY("status %d\n", make_child());
    ergon_end(ergon_name("around"));
    atomic_store(&stop, 1);
    join(threads[0]);
    join(threads[1]);
    work("parent");
}

#define CHILD_COMMAND ((char *[]){arguments[0], "child", arguments[2], NULL})

static int by_fork(void)
{
    pid_t pid = fork();
    if (pid)
        return status_of(pid);
    work("child");
    if (strcmp(arguments[2], "fork_exit") == 0)
        exit(CHILD_STATUS);
    _exit(CHILD_STATUS);
}

static int by_fork_and_exec(void)
{
    pid_t pid = fork();
    if (pid)
        return status_of(pid);
    work("before_exec");
    execv(arguments[0], CHILD_COMMAND);
    _exit(1);
}

static int by_vfork(void)
{
    char **command = CHILD_COMMAND;
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
    if (pid == 0) {
        execv("/no/such/program", command);
        execv(command[0], command);
        _exit(1);
    }
    return status_of(pid);
}

static int by_spawn(void)
{
    pid_t pid = 0;
    CHECK(posix_spawn(&pid, arguments[0], NULL, NULL, CHILD_COMMAND, environ) == 0);
    return status_of(pid);
}

static int by_system(void)
{
    char command[4096];
    snprintf(command, sizeof command, "'%s' child system", arguments[0]);
    return WEXITSTATUS(system(command)); /* NOLINT(cert-env33-c): it is what is tested */
}

static void children(void)
{
    const char *way = arguments[2];
    from_threaded_parent(strcmp(way, "fork_exec") == 0     ? by_fork_and_exec
                         : strcmp(way, "vfork") == 0       ? by_vfork
                         : strcmp(way, "posix_spawn") == 0 ? by_spawn
                         : strcmp(way, "system") == 0      ? by_system
                                                           : by_fork);
}

static char **marked_environment(void)
{
    static char *marked[4096] = {"MARK=marked"};
    for (size_t i = 0; environ[i] && i + 2 < COUNT_OF(marked); i++)
        marked[i + 1] = environ[i];
    return marked;
}

static int exec_by(char *way, const char *path)
{
    char **command = CHILD_COMMAND;
    char **marked = marked_environment();
    return strcmp(way, "execl") == 0     ? execl(path, path, "child", way, NULL)
           : strcmp(way, "execlp") == 0  ? execlp(path, path, "child", way, NULL)
           : strcmp(way, "execle") == 0  ? execle(path, path, "child", way, NULL, marked)
           : strcmp(way, "execv") == 0   ? execv(path, command)
           : strcmp(way, "execvp") == 0  ? execvp(path, command)
           : strcmp(way, "execvpe") == 0 ? execvpe(path, command, marked)
           : strcmp(way, "fexecve") == 0 ? fexecve(open(path, O_RDONLY | O_CLOEXEC), command, marked)
                                         : execve(path, command, marked);
}

static void replace_self(void)
{
    work("before_exec");
    int result = exec_by(arguments[2], "/no/such/program");
    SAY("%d: %s\n", result, strerror(errno));
    work("before_exec");
    exec_by(arguments[2], arguments[0]);
}

static void crash_after_failed_exec(void)
{
    work("before_exec");
    exec_by("execv", "/no/such/program");
    _exit(0);
}

static void *kill_child(void *unused)
{
    pid_t pid = fork();
    if (pid == 0) {
        work("child");
        raise(SIGKILL);
    }
    SAY("status %d\n", status_of(pid));
    return unused;
}

static void lose_a_child(void)
{
    join(start(kill_child, NULL));
}

/* The test holds the other ends of two FIFOs: one lets the orphan go on, and one closes when it has gone. */
static void outlive_the_launcher(void)
{
    char byte;
    CHECK(open(arguments[3], O_WRONLY) >= 0 && read(open(arguments[2], O_RDONLY), &byte, 1) >= 0);
    work("orphan");
    empty_spans("many", 100000);
    join(start(work_on_thread, "orphans_thread"));
    exit(0);
}

static void by_daemon_call(void)
{
    work("parent");
    CHECK(daemon(0, 0) == 0);
    outlive_the_launcher();
}

static void by_double_fork(void)
{
    work("parent");
    if (fork() != 0)
        exit(0);
    CHECK(setsid() > 0 && chdir("/") == 0);
    if (fork() != 0)
        _exit(0);
    umask(0);
    for (int fd = 0; fd < 2048; fd++)
        close(fd);
    outlive_the_launcher();
}

static void by_leaving_a_child(void)
{
    work("parent");
    if (fork() != 0)
        exit(0);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    outlive_the_launcher();
}

static const struct situation situations[] = {
    {"child", child},
    {"children", children},
    {"exec", replace_self},
    {"failed_exec", crash_after_failed_exec},
    {"killed_child", lose_a_child},
    {"daemon", by_daemon_call},
    {"double_fork", by_double_fork},
    {"orphan", by_leaving_a_child},
};

RUN_SITUATIONS(situations)
