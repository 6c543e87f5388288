#include "stacks/target/thread_times.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

int thread_file_open(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return file_open(path, O_RDONLY, 0);
}

int thread_times_read(int schedstat, struct thread_times *times)
{
    char text[80] = "";
    int error = pread(schedstat, text, sizeof text - 1, 0) < 0 ? -errno : 0;
    char *next = text;
    times->cpu_ns = strtoull(next, &next, 10);
    times->wait_ns = strtoull(next, &next, 10);
    times->turns = strtoull(next, &next, 10);
    return error;
}

int thread_times_of(pid_t pid, pid_t tid, struct thread_times *times)
{
    int schedstat = thread_file_open(pid, tid, "schedstat");
    int error = thread_times_read(schedstat, times);
    file_close(schedstat);
    return error;
}
