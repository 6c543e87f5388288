#include "format/record/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/proc.h"
#include "base/text.h"
#include "format/record/crc32c.h"
#include "format/record/layout.h"

/* Programs need /dev/shm too, and a container's is small. All of ergon's pools together take one part in so
 * many. That keeps them below a tenth, even with those that ending processes have removed but still map. */
#define SHARE_OF_FILESYSTEM 16
#define AMPLE_FREE_BYTES (1ULL << 30)

/* No segment is added once one in so many of those that the kernel allows is in use. */
#define SHARE_OF_SEGMENTS 4
#define KEY_TRIES 8

/* Two threads' buffers never share a pair of cache lines. */
#define ALIGNMENT 128U

/* This keeps a pool's name under 60 bytes, which ext4 stores in a link's inode and not in a block. */
#define NAME_TIME_MASK 0xffffffU

int (*buffer_broker)(const char *directory, uint32_t lane, const char *name);

static uint64_t share_of(uint64_t total, uint64_t parts, const struct buffer_pool_request *request)
{
    return total / parts / (request->is_optional ? 2 : 1);
}

bool buffer_filesystem_is_memory(const struct statfs *filesystem)
{
    return filesystem->f_type == TMPFS_MAGIC || filesystem->f_type == RAMFS_MAGIC;
}

/* On a disk, writeback would make the pages fault again, in the middle of the user's spans. */
static bool is_memory_with_room(const char *place)
{
    struct statfs filesystem;
    return statfs(place, &filesystem) == 0 && buffer_filesystem_is_memory(&filesystem) &&
           (filesystem.f_bavail >= filesystem.f_blocks / 2 ||
            filesystem.f_bavail * (uint64_t)filesystem.f_bsize >= AMPLE_FREE_BYTES);
}

struct claims {
    uint64_t page_size;
    uint64_t bytes;
};

/* A file's name ends in its size, so it counts before it has any. */
static void add_claim(void *context, const char *name)
{
    struct claims *claims = context;
    const char *dot = text_starts_with(name, BUFFER_FILE_PREFIX) ? strrchr(name, '.') : NULL;
    if (dot)
        claims->bytes += max_u64(min_u64(strtoul(dot + 1, NULL, 10), BUFFER_SIZE), claims->page_size);
}

static uint64_t bytes_claimed(const char *place, uint64_t page_size)
{
    struct claims claims = {.page_size = page_size};
    return file_each_name(place, add_claim, &claims) == 0 ? claims.bytes : UINT64_MAX;
}

/* The new file exists already, so of two processes that race for the last room, at least one sees both. */
static bool is_within_share(const char *place, const struct buffer_pool_request *request)
{
    struct statfs filesystem;
    if (statfs(place, &filesystem) != 0)
        return false;
    uint64_t page_size = (uint64_t)filesystem.f_bsize;
    uint64_t share = share_of(filesystem.f_blocks * page_size, SHARE_OF_FILESYSTEM, request);
    return !filesystem.f_blocks ||
           (filesystem.f_files && filesystem.f_files - filesystem.f_ffree <= share / BUFFER_SIZE) ||
           bytes_claimed(place, page_size) <= share;
}

static int map_file(struct buffer_pool *pool, int fd)
{
    int error = file_allocate(fd, pool->size);
    if (error)
        return error;
    pool->memory = mmap(NULL, pool->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    return pool->memory == MAP_FAILED ? -errno : 0;
}

static int create_file(struct buffer_pool *pool, const struct buffer_pool_request *request)
{
    bool is_chosen = request->place[0];
    const char *place = is_chosen ? request->place : BUFFER_PLACE;
    if (!is_chosen && !is_memory_with_room(place))
        return -ENOSPC;
    int error = file_path(pool->name, "%s/" BUFFER_FILE_OF_RUN "%d-%" PRIu32 "-%" PRIx64 ".%zu", place,
                          request->run_id, (int)getpid(), request->first_lane,
                          clock_monotonic_ns() & NAME_TIME_MASK, pool->size);
    int fd = error ? error : file_open(pool->name, O_RDWR | O_CREAT | O_EXCL, FILE_PRIVATE);
    if (fd < 0)
        return fd;
    /* The mapping keeps the lock, so readers can tell whether the writer lives. */
    pool->header.writer.holds_lock = flock(fd, LOCK_EX | LOCK_NB) == 0;
    error = request->needs_lock && !pool->header.writer.holds_lock ? -ENOLCK
            : is_chosen || is_within_share(place, request)         ? map_file(pool, fd)
                                                                   : -ENOSPC;
    if (error)
        unlink(pool->name);
    file_close(fd);
    return error;
}

static bool has_spare_segments(const struct buffer_pool_request *request)
{
    struct shminfo limits = {0};
    struct shm_info usage = {0};
    return shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
           shmctl(0, SHM_INFO, (struct shmid_ds *)&usage) >= 0 &&
           (uint64_t)usage.used_ids < share_of(limits.shmmni, SHARE_OF_SEGMENTS, request) &&
           usage.shm_tot + request->size / (uint64_t)getpagesize() <=
               share_of(limits.shmall, SHARE_OF_SEGMENTS, request);
}

/* It outlives its process as a file does, but takes no room in any filesystem. */
static int create_segment(struct buffer_pool *pool, const struct buffer_pool_request *request)
{
    if (!has_spare_segments(request))
        return -ENOSPC;
    pool->header.writer.holds_lock = false;
    for (int i = 0; i < KEY_TRIES; i++) {
        uint32_t key = BUFFER_SYSV_KEY |
                       ((uint32_t)hash_u64(request->run_id ^ clock_monotonic_ns()) & ~BUFFER_SYSV_KEY_MASK);
        int id = shmget((key_t)key, pool->size, IPC_CREAT | IPC_EXCL | FILE_PRIVATE);
        if (id < 0)
            continue;
        snprintf(pool->name, sizeof pool->name, BUFFER_SYSV_NAME, key);
        pool->memory = shmat(id, NULL, 0);
        if (pool->memory != MAP_FAILED)
            return 0;
        shmctl(id, IPC_RMID, NULL);
        return -ENOMEM;
    }
    return -errno;
}

/* A child must not keep the pool alive. After mlockall(), the limit is for the program's own memory. */
static void set_apart(const struct buffer_pool *pool)
{
    madvise(pool->memory, pool->size, MADV_DONTFORK);
    syscall(SYS_munlock, pool->memory, pool->size);
}

static void format_pool(struct buffer_pool *pool, const char *directory)
{
    set_apart(pool);
    struct buffer_pool_header *header = pool->memory;
    *header = pool->header;
    memcpy(header + 1, directory, strlen(directory) + 1);
    atomic_thread_fence(memory_order_release);
    memcpy(header->magic, BUFFER_POOL_MAGIC, sizeof header->magic);
    pages_touch(pool->memory, pool->size);
    for (uint32_t i = 0; i < pool->header.lane_count; i++)
        *buffer_pool_find(pool, pool->header.first_lane + i) = (struct buffer){
            .magic = BUFFER_MAGIC, .run_id = header->run_id, .directory_inode = header->directory_inode};
}

int buffer_pool_create(struct buffer_pool *pool, const struct buffer_pool_request *request)
{
    struct stat status = {0};
    bool sees_run = stat(request->directory, &status) == 0;
    uint32_t offset = (sizeof pool->header + strlen(request->directory) + ALIGNMENT) & -ALIGNMENT;
    pool->size = request->size;
    pool->header = (struct buffer_pool_header){
        .first_lane = request->first_lane,
        .lane_count = request->lane_count,
        .buffer_offset = offset,
        .buffer_size = (request->size - offset) / request->lane_count & -ALIGNMENT,
        .run_id = request->run_id,
        .directory_device = status.st_dev,
        .directory_inode = status.st_ino,
        .writer = buffer_writer_of_caller(),
    };
    /* After a change of root, a path would mean another file to readers. */
    int error = sees_run ? create_file(pool, request) : -errno;
    if (error && !request->needs_lock && (!request->place[0] || !sees_run))
        error = create_segment(pool, request);
    if (!error)
        format_pool(pool, request->directory);
    return error;
}

/* Once a pool has gone, anybody can take its name. */
static int map_if_own(struct buffer_pool *pool, int fd)
{
    struct stat status;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0)
        return -errno;
    if (status.st_uid != geteuid() || (uint64_t)status.st_size != pool->size)
        return -EACCES;
    pool->memory = mmap(NULL, pool->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return pool->memory == MAP_FAILED ? -errno : 0;
}

int buffer_pool_take_over(struct buffer_pool *pool, uint64_t run_id)
{
    int fd = file_open(pool->name, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    int error = fd < 0 ? fd : map_if_own(pool, fd);
    file_close(fd);
    if (error)
        return error;
    set_apart(pool);
    /* A read would map all the pages around it too. */
    pages_touch(pool->memory, sizeof pool->header);
    pool->header = *(const struct buffer_pool_header *)pool->memory;
    const struct buffer_pool_header *header = &pool->header;
    if (header->run_id == run_id && !header->first_lane && header->lane_count == 1 &&
        header->buffer_offset < pool->size && header->buffer_size > sizeof(struct buffer) &&
        header->buffer_size <= pool->size - header->buffer_offset)
        return 0;
    buffer_pool_unmap(pool);
    return -ENOENT;
}

struct buffer *buffer_pool_find(const struct buffer_pool *pool, uint32_t lane)
{
    const struct buffer_pool_header *header = &pool->header;
    uint32_t index = lane - header->first_lane;
    return index < header->lane_count
               ? (struct buffer *)((char *)pool->memory + header->buffer_offset + index * header->buffer_size)
               : NULL;
}

/* It detaches a segment too. */
void buffer_pool_unmap(struct buffer_pool *pool)
{
    munmap(pool->memory, pool->size);
}

bool buffer_pool_is_segment(const char *name)
{
    return text_starts_with(name, BUFFER_SYSV_PREFIX) && !strchr(name, '/');
}

int buffer_sysv_id(const char *name)
{
    uint32_t key = (uint32_t)strtoul(name + strlen(BUFFER_SYSV_PREFIX), NULL, 16);
    if ((key & BUFFER_SYSV_KEY_MASK) != BUFFER_SYSV_KEY)
        return -EBADMSG;
    int id = shmget((key_t)key, 0, 0);
    return id < 0 ? -errno : id;
}

void buffer_pool_remove(const char *name)
{
    if (buffer_pool_is_segment(name))
        shmctl(buffer_sysv_id(name), IPC_RMID, NULL);
    else
        unlink(name);
}

/* `owner` is -1 for the caller. */
static int replace_link(const char *link, const char *name, uid_t owner)
{
    char temporary[PATH_MAX];
    int error = file_path(temporary, "%s.new", link);
    if (error || symlink(name, temporary) != 0)
        return error ? error : -errno;
    if (owner != (uid_t)-1)
        (void)!lchown(temporary, owner, (gid_t)-1);
    error = rename(temporary, link) == 0 ? 0 : -errno;
    if (error)
        unlink(temporary);
    return error;
}

int buffer_link(const char *directory, uint32_t lane, const char *name)
{
    char link[PATH_MAX];
    int error = file_path(link, LAYOUT_BUFFER, directory, lane);
    if (!error && symlink(name, link) != 0)
        error = errno == EEXIST ? replace_link(link, name, (uid_t)-1) : -errno;
    return (error == -EACCES || error == -ENOENT) && buffer_broker && buffer_pool_is_segment(name) &&
                   buffer_broker(directory, lane, name) == 0
               ? 0
               : error;
}

/* Leaves the field 0. */
static uint32_t take_checksum(struct buffer *buffer)
{
    buffer->checksum = 0;
    return crc32c(buffer, sizeof *buffer + buffer->committed);
}

bool buffer_check(struct buffer *copy)
{
    uint32_t checksum = copy->checksum;
    return !checksum || checksum == take_checksum(copy);
}

int buffer_replace_link(struct buffer *buffer, const char *directory, const char *link)
{
    char temporary[PATH_MAX];
    int error = file_path(temporary, "%s.%d", link, (int)getpid());
    int fd = error ? error : file_open(temporary, O_WRONLY | O_CREAT | O_EXCL, FILE_PRIVATE);
    if (fd < 0)
        return fd;
    /* What root collects stays readable for the run's owner. */
    struct stat status;
    if (geteuid() == 0 && stat(directory, &status) == 0)
        (void)!fchown(fd, status.st_uid, status.st_gid);
    buffer->checksum = take_checksum(buffer);
    size_t size = sizeof *buffer + buffer->committed;
    /* Or ext4 would start writing it to the disk at the rename. */
    error = file_allocate(fd, size);
    error = error ? error : file_write_at(fd, buffer, size, 0);
    return file_finish_replacing(fd, temporary, link, error);
}

static bool is_pool_of_run(int id, uint64_t run_id)
{
    const struct buffer_pool_header *header = shmat(id, NULL, SHM_RDONLY);
    if (header == MAP_FAILED)
        return false;
    bool is_pool =
        memcmp(header->magic, BUFFER_POOL_MAGIC, sizeof header->magic) == 0 && header->run_id == run_id;
    shmdt(header);
    return is_pool;
}

int buffer_link_as_broker(const char *directory, uint32_t lane, const char *name, uint64_t run_id)
{
    char link[PATH_MAX];
    struct stat place;
    struct shmid_ds segment;
    int id = buffer_pool_is_segment(name) ? buffer_sysv_id(name) : -EACCES;
    int error = id < 0 ? id : file_path(link, LAYOUT_BUFFER, directory, lane);
    if (error || stat(directory, &place) != 0 || shmctl(id, IPC_STAT, &segment) != 0)
        return error ? error : -errno;
    struct buffer_pool_header *header = is_pool_of_run(id, run_id) ? shmat(id, NULL, 0) : MAP_FAILED;
    if (header == MAP_FAILED)
        return -EACCES;
    /* Readers free a pool only for the directory that it names, and follow only its owner's link. */
    header->directory_device = place.st_dev;
    header->directory_inode = place.st_ino;
    shmdt(header);
    return replace_link(link, name, segment.shm_perm.cuid == geteuid() ? (uid_t)-1 : segment.shm_perm.cuid);
}

struct buffer_writer buffer_writer_of_caller(void)
{
    struct utsname system = {0};
    char boot[64];
    uname(&system);
    file_read_text(boot, sizeof boot, "/proc/sys/kernel/random/boot_id");
    return (struct buffer_writer){.host = crc32c(system.nodename, strlen(system.nodename)),
                                  .boot = crc32c(boot, strlen(boot)),
                                  .pid_namespace = proc_pid_namespace(),
                                  .pid = (uint32_t)getpid()};
}
