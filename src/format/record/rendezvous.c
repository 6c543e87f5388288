#include "format/record/rendezvous.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/record/layout.h"

#define SEAT "%s/" LAYOUT_JOB "/rank-%" PRIu32
#define HALF_ENDED "%s/" LAYOUT_JOB "/ended-%u-%" PRIu32 /* run, level, index */

/* A marker is empty from its creation until its creator's next few calls. */
#define MARKER_PATIENCE_NS (10 * NS_PER_S)

static int await_marker(const char *directory, struct run_marker *marker)
{
    uint64_t deadline_ns = clock_monotonic_ns() + MARKER_PATIENCE_NS;
    for (uint64_t delay_ns = 100 * NS_PER_US;; delay_ns = min_u64(2 * delay_ns, 200 * NS_PER_MS)) {
        char first[2];
        int length = file_read_text(first, sizeof first, "%s/" LAYOUT_MARKER, directory);
        if ((length != 0 && length != -ENOENT) || clock_monotonic_ns() > deadline_ns)
            return layout_read_marker(directory, marker);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)delay_ns}, NULL);
    }
}

int rendezvous_meet(const char *requested, uint64_t job_key, char directory[PATH_MAX], uint64_t *id)
{
    int error = layout_create_run(requested, job_key, directory, id);
    if (error != -EEXIST)
        return error;
    struct run_marker marker;
    if (await_marker(directory, &marker) != 0 || marker.version != FORMAT_VERSION ||
        marker.job_key != job_key || !layout_run_is_own(directory))
        return -EEXIST;
    *id = marker.id;
    return 0;
}

static int create_exclusively(const char *path)
{
    return file_open(path, O_WRONLY | O_CREAT | O_EXCL, FILE_PRIVATE);
}

int rendezvous_take_seat(const char *run, uint32_t rank, struct seat_holder *holder)
{
    char path[PATH_MAX];
    char text[48];
    int error = file_path(path, SEAT, run, rank);
    int fd = error ? error : create_exclusively(path);
    if (fd == -EEXIST && file_read_text(text, sizeof text, "%s", path) > 0) {
        char *end;
        holder->pid = strtoull(text, &end, 10);
        holder->wall_ns = strtoull(end, NULL, 10);
    }
    if (fd < 0)
        return fd == -ENOENT ? -EEXIST : fd;
    int length = snprintf(text, sizeof text, "%d %" PRIu64 "\n", (int)getpid(), clock_wall_ns());
    error = file_write_at(fd, text, (size_t)length, 0);
    file_close(fd);
    return error;
}

void rendezvous_mark_unused(const char *run, uint32_t rank)
{
    char path[PATH_MAX];
    if (file_path(path, SEAT, run, rank) == 0)
        file_close(file_open(path, O_WRONLY | O_TRUNC, 0));
}

/* Of the two halves of a group of ranks, the first to end leaves a file and the second takes it away. */
static bool other_half_has_ended(const char *run, unsigned level, uint32_t group)
{
    char path[PATH_MAX];
    if (file_path(path, HALF_ENDED, run, level, group) != 0)
        return false;
    int fd = create_exclusively(path);
    file_close(fd);
    if (fd == -EEXIST)
        unlink(path);
    return fd == -EEXIST;
}

/* The ranks are the leaves of a binary tree, so a job takes fewer than three operations a rank in all. Halves
 * that end together take none. */
bool rendezvous_count_ended(const char *run, uint32_t *ranks, size_t count, uint32_t size)
{
    uint32_t *groups = ranks;
    for (unsigned level = 1; count && size > 1; level++, size = (size + 1) / 2) {
        size_t ended = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t half = groups[i];
            bool has_both = i + 1 < count && groups[i + 1] == (half ^ 1);
            i += has_both;
            if (has_both || (half ^ 1) >= size || other_half_has_ended(run, level, half / 2))
                groups[ended++] = half / 2;
        }
        count = ended;
    }
    return count != 0;
}

bool rendezvous_close(const char *run)
{
    char open_path[PATH_MAX];
    char path[PATH_MAX];
    if (file_path(open_path, "%s/" LAYOUT_JOB, run) != 0 || file_path(path, "%s.ended", open_path) != 0 ||
        rename(open_path, path) != 0)
        return true;
    DIR *seats = opendir(path);
    if (!seats)
        return true;
    bool started = false;
    for (struct dirent *entry; (entry = readdir(seats));) {
        struct stat status;
        if (entry->d_name[0] == '.')
            continue;
        started = started || fstatat(dirfd(seats), entry->d_name, &status, 0) != 0 || status.st_size;
        unlinkat(dirfd(seats), entry->d_name, 0);
    }
    closedir(seats);
    rmdir(path);
    return started;
}
