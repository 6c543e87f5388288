#include "plan/ancestor_plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"

#define FILE_NAME "ergon-plan"
#define ANCESTORS_TRIED 64

void ancestor_plan_offer(const char *parts, size_t size)
{
    static int fd = -1;
    file_close(fd);
    fd = (int)syscall(SYS_memfd_create, FILE_NAME, MFD_CLOEXEC);
    if (fd >= 0)
        file_write_at(fd, parts, size, 0);
}

/* root can open another user's, and must not do what that says. */
static bool read_plan(const char *path, struct plan *plan)
{
    int fd = file_open(path, O_RDONLY, 0);
    struct stat status;
    bool is_own = fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid();
    char *text = is_own ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    file_close(fd);
    if (text == MAP_FAILED)
        return false;
    bool decoded = !text[status.st_size - 1] && plan_decode(plan, text);
    for (const char *part = text; decoded && plan->events_to_come;) {
        part += strlen(part) + 1;
        decoded = part < text + status.st_size && plan_decode(plan, part);
    }
    munmap(text, (size_t)status.st_size);
    return decoded;
}

static bool take_from(uint64_t pid, struct plan *plan)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    for (int fd = 0, end = (int)proc_number(path, "FDSize"); fd < end; fd++) {
        char target[64] = "";
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)pid, fd);
        if (readlink(path, target, sizeof target - 1) > 0 && text_starts_with(target, "/memfd:" FILE_NAME))
            return read_plan(path, plan);
    }
    return false;
}

bool ancestor_plan_take(struct plan *plan)
{
    /* With ERGON_HOOKS left, the plan was taken out on purpose. */
    if (getauxval(AT_SECURE) || getenv("ERGON_HOOKS") || getenv("ERGON"))
        return false;
    uint64_t pid = (uint64_t)getppid();
    struct proc_stat stat;
    for (int i = 0; pid && i < ANCESTORS_TRIED && proc_stat_read(&stat, "%d", (int)pid) == 0; i++) {
        if (strcmp(stat.name, "ergon") == 0)
            return take_from(pid, plan);
        pid = stat.fields[STAT_PARENT];
    }
    return false;
}
