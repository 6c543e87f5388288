/* Process 1 of the arm64 guest. Runs the jobs in /jobs, then sends everything under /out to the console.
 *
 * /jobs is a series of NUL-terminated words. The first letter of each says what the rest is:
 *   Spath=value  a setting under /proc/sys    Uuid  the user    Ename=value  an environment variable
 *   Aargument    the next argument            Rname runs the job described so far, in /out/name
 *
 * The console gets "ergon-guest-files\n", then "SIZE PATH\n" and the bytes of each file, then "end\n". */
#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define MAX_WORDS 256

/* Always ends in NULL. */
struct words {
    char *items[MAX_WORDS + 1];
    size_t count;
};

struct job {
    struct words settings;
    struct words environment;
    struct words arguments;
    uid_t user;
};

/* Exiting panics the kernel, which stops QEMU and leaves the message on the console. */
static void require(int succeeded, const char *what)
{
    if (!succeeded)
        err(1, "%s", what);
}

static void add_word(struct words *words, const char *word)
{
    require(words->count < MAX_WORDS, "too many words in a job");
    words->items[words->count++] = strdup(word);
}

static void free_words(struct words *words)
{
    while (words->count)
        free(words->items[--words->count]);
}

static void mount_at(const char *path, const char *type)
{
    mkdir(path, 0755);
    require(mount(type, path, type, 0, NULL) == 0, path);
}

/* Applies "path=value" and replaces it with the setting that undoes it. */
static void swap_setting(char **setting)
{
    int path_length = (int)strcspn(*setting, "=");
    const char *value = *setting + path_length + 1;
    char path[PATH_MAX];
    char old_value[256] = "";
    snprintf(path, sizeof path, "/proc/sys/%.*s", path_length, *setting);
    int fd = open(path, O_RDWR);
    require(fd >= 0 && read(fd, old_value, sizeof old_value - 1) > 0, path);
    require(pwrite(fd, value, strlen(value), 0) > 0, path);
    close(fd);

    char *undo = NULL;
    require(asprintf(&undo, "%.*s=%s", path_length, *setting, old_value) > 0, path);
    free(*setting);
    *setting = undo;
}

static void swap_settings(struct words *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        swap_setting(&settings->items[i]);
}

static void become(const struct job *job)
{
    int output = open("output", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    require(output >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0, "output");
    require(setgroups(0, NULL) == 0 && setgid(job->user) == 0 && setuid(job->user) == 0, "changing user");
    if (job->arguments.count)
        execve(job->arguments.items[0], job->arguments.items, job->environment.items);
    err(127, "starting the job");
}

static void run(struct job *job, const char *name)
{
    require(chdir("/out") == 0 && mkdir(name, 0755) == 0 && chdir(name) == 0, name);
    require(chown(".", job->user, job->user) == 0, name);

    swap_settings(&job->settings);
    pid_t child = fork();
    if (child == 0)
        become(job);
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child, name);
    swap_settings(&job->settings);

    int fd = open("status", O_WRONLY | O_CREAT, 0644);
    require(dprintf(fd, "%d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)) > 0, "status");
    close(fd);

    free_words(&job->settings);
    free_words(&job->environment);
    free_words(&job->arguments);
    *job = (struct job){0};
}

static void run_jobs(void)
{
    static struct job job;
    FILE *jobs = fopen("/jobs", "re");
    require(jobs != NULL, "/jobs");
    char *word = NULL;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, '\0', jobs) > 0) {
        if (word[0] == 'S')
            add_word(&job.settings, word + 1);
        else if (word[0] == 'E')
            add_word(&job.environment, word + 1);
        else if (word[0] == 'A')
            add_word(&job.arguments, word + 1);
        else if (word[0] == 'U')
            job.user = (uid_t)strtoul(word + 1, NULL, 10);
        else
            run(&job, word + 1);
    }
    free(word);
    fclose(jobs);
}

static int send_file(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)position;
    if (type != FTW_F || !S_ISREG(status->st_mode))
        return 0;
    FILE *file = fopen(path, "r");
    require(file != NULL, path);
    printf("%lld %s\n", (long long)status->st_size, path);
    char block[4096];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, size, stdout);
    return fclose(file);
}

static void send_files(void)
{
    struct termios mode;
    require(tcgetattr(STDOUT_FILENO, &mode) == 0, "console");
    cfmakeraw(&mode);
    require(tcsetattr(STDOUT_FILENO, TCSADRAIN, &mode) == 0, "console");

    puts("ergon-guest-files");
    require(chdir("/out") == 0 && nftw(".", send_file, 16, FTW_PHYS) == 0, "/out");
    puts("end");
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
}

int main(void)
{
    if (getpid() != 1)
        errx(2, "this is the init of a test guest: it mounts filesystems and turns the machine off");
    setvbuf(stdout, NULL, _IOFBF, 0);
    mount_at("/proc", "proc");
    mount_at("/sys", "sysfs");
    mount_at("/dev", "devtmpfs");
    mount_at("/dev/shm", "tmpfs");
    mount_at("/tmp", "tmpfs");
    mount_at("/out", "tmpfs");
    run_jobs();
    send_files();
    return reboot(RB_POWER_OFF);
}
