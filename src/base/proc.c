#include "base/proc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define STAT_SIZE 1280

/* `length` may be a negative errno. */
static int parse_stat(struct proc_stat *stat, const char *text, int length)
{
    *stat = (struct proc_stat){0};
    /* The second field is a name, which may hold spaces and brackets. */
    const char *name = strchr(text, '(');
    const char *field = strrchr(text, ')');
    if (length < 0 || !name || !field || field < name)
        return length < 0 ? length : -EIO;
    memcpy(stat->name, name + 1, min_u64((size_t)(field - name - 1), sizeof stat->name - 1));
    stat->state = field[field[1] ? 2 : 1];
    stat->is_zombie = stat->state == 'Z';
    for (unsigned i = 3; i < STAT_FIELD_COUNT && (field = strchr(field + 1, ' ')); i++)
        stat->fields[i] = strtoull(field, NULL, 10);
    return 0;
}

int proc_stat_read(struct proc_stat *stat, const char *who_format, ...)
{
    char who[48];
    FORMAT_VARARGS(vsnprintf, who, sizeof who, who_format);
    char text[STAT_SIZE];
    return parse_stat(stat, text, file_read_text(text, sizeof text, "/proc/%s/stat", who));
}

int proc_stat_reread(struct proc_stat *stat, int fd)
{
    char text[STAT_SIZE] = "";
    long length = syscall(SYS_pread64, fd, text, sizeof text - 1, 0L);
    return parse_stat(stat, text, length < 0 ? -errno : (int)length);
}

uint64_t proc_tick_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

uint64_t proc_age_ns(uint64_t start_ticks)
{
    struct timespec up = {0};
    clock_gettime(CLOCK_BOOTTIME, &up);
    return excess((uint64_t)up.tv_sec * NS_PER_S + (uint64_t)up.tv_nsec, start_ticks * proc_tick_ns());
}

bool proc_is_gone(uint32_t pid)
{
    struct proc_stat stat;
    return proc_stat_read(&stat, "%u", pid) == -ENOENT || stat.is_zombie;
}

uint64_t proc_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

uint32_t proc_newest_pid(void)
{
    char text[128];
    file_read_text(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

uint64_t proc_number(const char *path, const char *key)
{
    char text[4096];
    const char *found = file_read_text(text, sizeof text, "%s", path) < 0 ? NULL : strstr(text, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    return colon ? strtoull(colon + 1, NULL, 10) : 0;
}
