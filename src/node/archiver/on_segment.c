#include "node/archiver/on_segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

#define OUTPUT_FILE "%s/output"

/* The shell marks the segment and removes the file itself. It outlives an archiver that is killed, so the
 * next one finds a mark if and only if the command has been started. */
static const char script[] = "set -C; true >\"$3\" || exit; "
                             "ERGON_SEGMENT=$1 ERGON_RUN=$2 /bin/sh -c \"$0\" sh \"$1\" && rm -f -- \"$1\"";

/* For free(). */
static char *with_argument(const char *command)
{
    static const char *const mentions[] = {"$1", "${1", "$@", "$*", "ERGON_SEGMENT"};
    for (size_t i = 0; i < ARRAY_SIZE(mentions); i++)
        if (strstr(command, mentions[i]))
            return heap_format("%s", command);
    size_t length = strlen(command);
    while (length && strchr(" \t\r\n", command[length - 1]))
        length--;
    return heap_format("%.*s \"$1\"", (int)length, command);
}

/* Returns its wait status, or a negative errno. */
static int run_shell(char *const *arguments, const char *output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_APPEND,
                                     FILE_PRIVATE);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = 0;
    int status = -posix_spawn(&pid, arguments[0], &actions, &attributes, arguments, environ);
    while (pid && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return status;
}

static int call_consumer(struct archive *archive, const char *directory, char *path, char *mark)
{
    AUTO_FREE char *command = with_argument(archive->settings.on_segment);
    AUTO_FREE char *output = heap_format(OUTPUT_FILE, directory);
    int status = run_shell((char *const[]){"/bin/sh", "-c", (char *)script, command, path,
                                           (char *)archive->settings.run_directory, mark, NULL},
                           output);
    if (access(mark, F_OK) != 0) {
        unlink(path);
        return status < 0 ? status : -EIO;
    }
    if (status)
        warnings_add(&archive->warnings, WARN_ON_SEGMENT_FAILED,
                     WIFSIGNALED(status) ? "was ended by signal" : "exited with status",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return 0;
}

int on_segment_run(struct archive *archive, const struct segment *segment, const byte_string *meta,
                   const byte_string *blocks)
{
    struct run_process *process = segment->process;
    AUTO_FREE char *mark =
        heap_format(LAYOUT_HANDED_MARK, process->directory, segment->lane->number, segment->index);
    AUTO_FREE char *directory = heap_format(LAYOUT_HANDED, archive->files.directory);
    /* A pid can come back, so the process's start is in the name too. */
    AUTO_FREE char *path =
        heap_format("%s/%s-%s-%" PRIx64 "-%" PRIu32 "-%06" PRIu32 ".seg", directory,
                    archive->files.name + strlen(LAYOUT_HOST_PREFIX), strrchr(process->directory, '/') + 1,
                    segment->start_ns, segment->lane->number, segment->index);
    if (access(mark, F_OK) == 0)
        return 0;
    /* A batch's member may have no directory for the mark. */
    if (process->batch && mkdir(process->directory, DIRECTORY_PRIVATE) == 0)
        process->has_directory = true;
    int error = file_make_directories(directory);
    error = error ? error : detail_write_handed(path, archive->settings.run_id, meta, blocks);
    return error ? error : call_consumer(archive, directory, path, mark);
}

void on_segment_tidy(const struct archive *archive)
{
    AUTO_FREE char *directory = heap_format(LAYOUT_HANDED, archive->files.directory);
    AUTO_FREE char *output = heap_format(OUTPUT_FILE, directory);
    struct stat status;
    if (stat(output, &status) == 0 && !status.st_size)
        unlink(output);
    rmdir(directory);
}
