/* Finds the very file behind another process's mapping. */
#ifndef ERGON_STACKS_BINARIES_MAPPED_FILE_H
#define ERGON_STACKS_BINARIES_MAPPED_FILE_H

#include <sys/stat.h>

#include "base/util.h"
#include "stacks/target/target.h"

/* As PERF_RECORD_MMAP2 or /proc/PID/maps tells of executable memory. */
struct mapping_event {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    const char *path;
    uint64_t time_ns; /* monotonic; 0 for now. A file that was written later is not the one that was mapped */
};

/* Each returns a descriptor, or a negative number. */

/* Opens a path only if it is a regular file: opening a pipe may block, and opening a device may act on it. */
int regular_file_open(struct stat *status, const char *path_format, ...) PRINTF_LIKE(2);

/* If the process has ended, its files are looked for under the root of `parent`, unless that is 0. */
int mapped_file_open(struct target *target, pid_t parent, const struct mapping_event *event);

#endif
