#include "output/staged_files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"

static const int interrupts[] = {SIGHUP, SIGINT, SIGTERM};

/* These change only while the interrupts are blocked. */
static VECTOR(struct staged_file {
    FILE *stream;
    char *hidden;
    char *path;
}) files;
static VECTOR(char *) made_directories;

static void remove_all(void)
{
    VECTOR_EACH(file, &files)
        if (file->hidden)
            unlink(file->hidden);
    for (size_t i = made_directories.count; i--;)
        rmdir(made_directories.items[i]);
}

static void on_interrupt(int number)
{
    remove_all();
    raise(number);
}

static sigset_t hold_interrupts(void)
{
    sigset_t held;
    sigset_t saved;
    sigemptyset(&held);
    for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++) {
        struct sigaction action;
        sigaddset(&held, interrupts[i]);
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(interrupts[i],
                      &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND}, NULL);
    }
    sigprocmask(SIG_BLOCK, &held, &saved);
    return saved;
}

/* Makes each directory that is followed by a slash. Returns 0 or an errno. */
static int make_parents(const char *path)
{
    int error = 0;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *parent = heap_copy(path, (size_t)(slash - path));
        struct stat status;
        if (mkdir(parent, 0777) == 0) {
            *VECTOR_PUSH(&made_directories) = parent;
            continue;
        }
        int cause = errno == EEXIST ? ENOTDIR : errno;
        if (!error && (stat(parent, &status) != 0 || !S_ISDIR(status.st_mode)))
            error = cause;
        free(parent);
    }
    return error;
}

FILE *staged_open(const char *directory)
{
    sigset_t saved = hold_interrupts();
    char *hidden = heap_format("%s/.ergon-%d-%llx", directory, (int)getpid(),
                               (unsigned long long)clock_wall_ns() + files.count);
    int error = make_parents(hidden);
    FILE *stream = error ? NULL : fopen(hidden, "wxe");
    error = error ? error : errno;
    if (stream)
        *VECTOR_PUSH(&files) = (struct staged_file){.stream = stream, .hidden = hidden};
    else
        free(hidden);
    sigprocmask(SIG_SETMASK, &saved, NULL);
    errno = error;
    return stream;
}

void staged_name(FILE *stream, const char *path)
{
    VECTOR_EACH(file, &files)
        if (file->stream == stream)
            file->path = heap_format("%s", path);
}

static FILE *open_in_place(const char *path)
{
    FILE *stream = strcmp(path, "-") == 0 ? fdopen(dup(STDOUT_FILENO), "w") : fopen(path, "we");
    if (!stream)
        return NULL;
    sigset_t saved = hold_interrupts();
    *VECTOR_PUSH(&files) = (struct staged_file){.stream = stream, .path = heap_format("%s", path)};
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return stream;
}

FILE *staged_open_as(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return open_in_place(path);
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : heap_format("%s", path);
    if (!target)
        return NULL;
    const char *slash = strrchr(target, '/');
    char *directory = slash ? heap_copy(target, (size_t)(slash - target)) : heap_format(".");
    FILE *stream = staged_open(directory);
    int error = errno;
    if (stream)
        staged_name(stream, target);
    free(directory);
    free(target);
    errno = error;
    return stream;
}

static void forget_all(void)
{
    VECTOR_EACH(file, &files) {
        if (file->stream)
            fclose(file->stream);
        free(file->hidden);
        free(file->path);
    }
    VECTOR_EACH(directory, &made_directories)
        free(*directory);
    files.count = made_directories.count = 0;
}

/* Returns an errno for whatever would keep it from its name. */
static int close_file(struct staged_file *file)
{
    int error = fflush(file->stream) != 0 ? errno : ferror(file->stream) ? EIO : 0;
    if (fclose(file->stream) != 0 && !error)
        error = errno;
    file->stream = NULL;
    if (!file->hidden)
        return error;
    struct stat status;
    if (stat(file->path, &status) == 0 && S_ISREG(status.st_mode))
        chmod(file->hidden, status.st_mode & 0777);
    if (!error && lstat(file->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        error = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
    return error ? error : make_parents(file->path);
}

char *staged_error(const char *path, int error)
{
    return error ? heap_format("cannot write %s: %s", path, file_error_text(error)) : NULL;
}

char *staged_commit(void)
{
    sigset_t saved = hold_interrupts();
    char *message = NULL;
    for (size_t i = 0; i < files.count && !message; i++)
        message = staged_error(files.items[i].path, close_file(&files.items[i]));
    VECTOR_EACH(file, &files)
        if (!message && file->hidden && rename(file->hidden, file->path) != 0)
            message = staged_error(file->path, errno);
    if (message)
        remove_all();
    forget_all();
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return message;
}

void staged_abandon(void)
{
    sigset_t saved = hold_interrupts();
    remove_all();
    forget_all();
    sigprocmask(SIG_SETMASK, &saved, NULL);
}
