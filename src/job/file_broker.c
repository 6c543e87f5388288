#include "job/file_broker.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "format/record/buffer.h"
#include "format/record/layout.h"

#define PATIENCE_S 5

/* The first byte of a request, with which no text starts. */
enum request {
    REQUEST_PROCESS = 1, /* then the start of a batch's member, or 0 */
    REQUEST_CREATE,      /* then PROCESS/FILE */
    REQUEST_REOPEN,      /* likewise */
    REQUEST_LINK,        /* then PROCESS/LANE POOL */
};

static int ask(const struct plan *plan, enum request request, const char *name,
               struct launcher_answer *answer)
{
    char text[96];
    snprintf(text, sizeof text, "%c%s", request, name);
    return launcher_ask(plan, text, PATIENCE_S, answer);
}

int broker_create_process(const struct plan *plan, uint64_t member_start_ns, char directory[PATH_MAX])
{
    struct launcher_answer answer;
    char host[PATH_MAX];
    char start[24];
    snprintf(start, sizeof start, "%" PRIu64, member_start_ns);
    file_close(ask(plan, REQUEST_PROCESS, start, &answer));
    int error = answer.error ? answer.error : layout_host_path(plan->run_directory, host);
    return error ? error : file_path(directory, "%s/%s", host, answer.text);
}

int broker_open(const struct plan *plan, const char *path, bool create)
{
    const char *file = strrchr(path, '/');
    const char *process = file ? memrchr(path, '/', (size_t)(file - path)) : NULL;
    if (!process)
        return -EINVAL;
    struct launcher_answer answer;
    int fd = ask(plan, create ? REQUEST_CREATE : REQUEST_REOPEN, process + 1, &answer);
    return fd >= 0 ? fd : answer.error ? answer.error : -EMFILE;
}

int broker_link(const struct plan *plan, const char *directory, uint32_t lane, const char *pool)
{
    char name[80];
    snprintf(name, sizeof name, "%s/%" PRIu32 " %s", strrchr(directory, '/') + 1, lane, pool);
    struct launcher_answer answer;
    file_close(ask(plan, REQUEST_LINK, name, &answer));
    return answer.error;
}

/* Gives the path of the directory that `*name` starts with, if that is the asker's, and moves past it. */
static int take_directory(const struct plan *plan, pid_t asker, const char **name, char path[PATH_MAX])
{
    const char *process = *name;
    size_t length = strspn(process, "0123456789.");
    if (!asker || strtol(process, NULL, 10) != asker || process[length] != '/')
        return -EACCES;
    *name += length + 1;
    char host[PATH_MAX];
    int error = layout_host_path(plan->run_directory, host);
    return error ? error : file_path(path, "%s/%.*s", host, (int)length, process);
}

static int link_for(const struct plan *plan, pid_t asker, const char *name)
{
    char path[PATH_MAX];
    char *pool;
    int error = take_directory(plan, asker, &name, path);
    uint32_t lane = (uint32_t)strtoul(name, &pool, 10);
    if (error || *pool++ != ' ')
        return error ? error : -EACCES;
    return buffer_link_as_broker(path, lane, pool, plan->run_id);
}

static int open_for(const struct plan *plan, pid_t asker, const char *file, bool create)
{
    char path[PATH_MAX];
    int error = take_directory(plan, asker, &file, path);
    if (strcmp(file, LAYOUT_META) != 0 && fnmatch("[0-9]*-[0-9]*.seg", file, FNM_PATHNAME) != 0)
        return -EACCES;
    int directory = error ? error : file_open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0);
    if (directory < 0)
        return directory;
    int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0);
    int fd = openat(directory, file, flags, FILE_PRIVATE);
    error = -errno;
    file_close(directory);
    return fd < 0 ? error : fd;
}

bool broker_answer(const struct plan *plan, int socket, struct launcher_request *request)
{
    char kind = request->text[0];
    if (kind < REQUEST_PROCESS || kind > REQUEST_LINK)
        return false;
    struct launcher_answer answer = {0};
    int fd = -1;
    if (kind == REQUEST_PROCESS) {
        char directory[PATH_MAX];
        answer.error = layout_create_process(plan->run_directory, plan->run_id, request->pid,
                                             strtoull(request->text + 1, NULL, 10), directory);
        text_copy(answer.text, sizeof answer.text, answer.error ? "" : strrchr(directory, '/') + 1);
    } else if (kind == REQUEST_LINK) {
        answer.error = link_for(plan, request->pid, request->text + 1);
    } else {
        fd = open_for(plan, request->pid, request->text + 1, kind == REQUEST_CREATE);
        answer.error = fd < 0 ? fd : 0;
    }
    launcher_reply(plan, socket, request, &answer, fd);
    file_close(fd);
    return true;
}
