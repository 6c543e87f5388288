/* What /proc says of a process or a thread. Like file.h, it is safe inside the measured program. */
#ifndef ERGON_BASE_PROC_H
#define ERGON_BASE_PROC_H

#include <stdbool.h>

#include "base/util.h"

/* Positions in /proc/PID/stat, from proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILDREN_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILDREN_MAJOR_FAULTS = 13,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILDREN_USER_TIME = 16,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_MEMORY_SIZE = 23,
    STAT_START_OF_CODE = 26,
    STAT_START_OF_STACK = 28,
    STAT_IGNORED_SIGNALS = 33,
    STAT_CAUGHT_SIGNALS = 34,
    STAT_ARGUMENTS_START = 48,
    STAT_ARGUMENTS_END = 49,
    STAT_ENVIRONMENT_START = 50,
    STAT_ENVIRONMENT_END = 51,
    STAT_FIELD_COUNT,
};

struct proc_stat {
    char name[16];
    char state; /* such as R for running or runnable */
    bool is_zombie;
    uint64_t fields[STAT_FIELD_COUNT]; /* by enum stat_field; 0 for one that the kernel lacks or hides */
};

/* Reads /proc/WHO/stat. WHO is a printf format, such as "%d" with a pid, or "self". Returns 0, or a negative
 * errno with `stat` zeroed. */
int proc_stat_read(struct proc_stat *stat, const char *who_format, ...) PRINTF_LIKE(2);

/* The same for such a file that is open, which may be read again and again. */
int proc_stat_reread(struct proc_stat *stat, int fd);

/* The unit of that file's times. */
uint64_t proc_tick_ns(void);

/* The time since a STAT_START_TIME, which is up to a tick too long. */
uint64_t proc_age_ns(uint64_t start_ticks);

/* Whether /proc has no such process, or only its zombie. */
bool proc_is_gone(uint32_t pid);

/* The inode of the caller's pid namespace, or 0 without /proc. */
uint64_t proc_pid_namespace(void);

/* The id that was last given to a process or a thread, or 0 without /proc. */
uint32_t proc_newest_pid(void);

/* Returns the number in the line "KEY: NUMBER" of a file such as /proc/self/status, or 0. */
uint64_t proc_number(const char *path, const char *key);

#endif
