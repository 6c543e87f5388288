/* killer SIGNAL DELAY_US NAME,NAME... COMMAND...: runs the command, and waits for all that descends from it.
 * The delay after SIGUSR2 it signals those of them that have one of the names, and creates the file `killed`.
 * It prints "hit NAME" for each, and then "spared NAME" for each other one that lives. */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAMILY_MAX 64
#define PATIENCE_S 100

struct family {
    pid_t pids[FAMILY_MAX]; /* parents first */
    size_t count;
};

static bool read_text(char *text, size_t size, const char *path)
{
    int fd = open(path, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    close(fd);
    return length > 0;
}

static void add_children(struct family *family, pid_t parent)
{
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    read_text(text, sizeof text, path);
    char *next = text;
    for (long pid; family->count < FAMILY_MAX && (pid = strtol(next, &next, 10)) > 0;)
        family->pids[family->count++] = (pid_t)pid;
}

static struct family find_family(void)
{
    struct family family = {0};
    add_children(&family, getpid());
    for (size_t i = 0; i < family.count; i++)
        add_children(&family, family.pids[i]);
    return family;
}

static bool name_if_alive(pid_t pid, char name[16])
{
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return read_text(text, sizeof text, path) && !strstr(text, ") Z ") &&
           sscanf(text, "%*s (%15[^)]", name) == 1;
}

static bool is_listed(const char *list, const char *name)
{
    char padded_list[128];
    char padded_name[32];
    snprintf(padded_list, sizeof padded_list, ",%s,", list);
    snprintf(padded_name, sizeof padded_name, ",%s,", name);
    return strstr(padded_list, padded_name);
}

static void strike(int number, const char *victims)
{
    struct family family = find_family();
    char name[16];
    for (size_t i = 0; i < family.count; i++)
        if (name_if_alive(family.pids[i], name) && is_listed(victims, name) &&
            kill(family.pids[i], number) == 0)
            printf("hit %s\n", name);
    for (size_t i = 0; i < family.count; i++)
        if (name_if_alive(family.pids[i], name) && !is_listed(victims, name))
            printf("spared %s\n", name);
    close(creat("killed", 0666));
}

static int give_up(void)
{
    struct family family = find_family();
    for (size_t i = 0; i < family.count; i++)
        kill(family.pids[i], SIGKILL);
    fputs("killer: the command hangs\n", stderr);
    return 99;
}

int main(int argc, char **argv)
{
    char own_pid[16];
    snprintf(own_pid, sizeof own_pid, "%d", getpid());
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR2);
    sigaddset(&awaited, SIGCHLD);
    if (argc < 5 || prctl(PR_SET_CHILD_SUBREAPER, 1) || setenv("KILLER_PID", own_pid, 1) ||
        sigprocmask(SIG_BLOCK, &awaited, NULL))
        return 99;
    if (fork() == 0) {
        sigprocmask(SIG_UNBLOCK, &awaited, NULL);
        execv(argv[4], argv + 4);
        _exit(99);
    }
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        int number = ended ? SIGCHLD : sigtimedwait(&awaited, NULL, &(struct timespec){PATIENCE_S, 0});
        if (number < 0)
            return give_up();
        if (number == SIGUSR2) {
            usleep((useconds_t)strtol(argv[2], NULL, 10));
            strike((int)strtol(argv[1], NULL, 10), argv[3]);
        }
    }
    return 0;
}
