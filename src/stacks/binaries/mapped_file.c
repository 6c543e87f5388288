#include "stacks/binaries/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "stacks/binaries/elf_header.h"

struct search {
    struct target *target;
    const struct mapping_event *event;
    int fd;
};

int regular_file_open(struct stat *status, const char *path_format, ...)
{
    char path[PATH_MAX + 32];
    FORMAT_VARARGS(vsnprintf, path, sizeof path, path_format);
    int place = file_open(path, O_PATH, 0);
    if (place < 0)
        return place;
    int fd = -1;
    if (fstat(place, status) == 0 && S_ISREG(status->st_mode)) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", place);
        fd = file_open(path, O_RDONLY | O_NONBLOCK, 0);
    }
    close(place);
    return fd;
}

/* The device tells nothing, since overlayfs and btrfs give stat() another than they give a mapping. overlayfs
 * may also put a layer's number in the high bits. */
static bool has_inode(const struct stat *status, const struct mapping_event *event)
{
    return (uint32_t)status->st_ino == (uint32_t)event->inode;
}

/* A time in the future comes from a file server's clock. */
static bool has_changed_since(const struct stat *status, uint64_t time_ns)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * NS_PER_S + (uint64_t)status->st_ctim.tv_nsec;
    uint64_t now = clock_wall_ns();
    return changed <= now && now - changed < excess(clock_monotonic_ns(), time_ns);
}

/* The first page has the sizes of all the parts, and the build id. */
static bool is_in_memory(int fd, const struct search *search)
{
    struct elf_header file;
    struct elf_header memory;
    return elf_header_of_file(&file, fd) &&
           elf_header_of_memory(&memory, search->target, search->event->start, search->event->offset) &&
           memory.fingerprint == file.fingerprint &&
           elf_header_explains(&file, memory.address, search->event->start, search->event->offset);
}

/* Keeps the descriptor if it is the right file's, and otherwise closes it. */
static bool consider(struct search *search, int fd, const struct stat *status)
{
    if (fd < 0)
        return false;
    if ((has_inode(status, search->event) && !has_changed_since(status, search->event->time_ns)) ||
        is_in_memory(fd, search))
        search->fd = fd;
    else
        close(fd);
    return search->fd >= 0;
}

/* A memfd, or a deleted file, that the process still has open. */
static void consider_descriptor(void *context, const char *name)
{
    struct search *search = context;
    char path[PATH_MAX];
    struct stat status;
    file_path(path, "/proc/%d/fd/%s", target_pid(search->target), name);
    if (search->fd < 0 && stat(path, &status) == 0 && has_inode(&status, search->event))
        consider(search, regular_file_open(&status, "%s", path), &status);
}

int mapped_file_open(struct target *target, pid_t parent, const struct mapping_event *event)
{
    struct search search = {target, event, -1};
    struct stat status;
    pid_t pid = target_pid(target);
    if (consider(&search, regular_file_open(&status, "/proc/%d/root%s", pid, event->path), &status) ||
        consider(&search, regular_file_open(&status, "%s", event->path), &status) ||
        consider(&search, regular_file_open(&status, "/proc/%d/root%s", parent, event->path), &status) ||
        consider(&search, regular_file_open(&status, "/proc/%d/exe", pid), &status) ||
        consider(&search,
                 regular_file_open(&status, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, event->start,
                                   event->end),
                 &status))
        return search.fd;
    char descriptors[PATH_MAX];
    file_path(descriptors, "/proc/%d/fd", pid);
    file_each_name(descriptors, consider_descriptor, &search);
    return search.fd;
}
