#include "format/read/pool_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "format/record/layout.h"

#define SPOOL "/var/tmp/ergon-buffers-%u"
#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

/* musl's basename() may change its argument. */
static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool pool_read(const struct pool_reader *pool, void *data, size_t size, uint64_t offset)
{
    if (!pool->memory)
        return pread(pool->fd, data, size, (off_t)offset) == (ssize_t)size;
    if (offset > pool->size || size > pool->size - offset)
        return false;
    atomic_thread_fence(memory_order_acquire);
    memcpy(data, pool->memory + offset, size);
    return true;
}

/* Only a file can be a bare buffer. A segment's key proves nothing, so its header must. */
static void read_header(struct pool_reader *pool)
{
    struct buffer_pool_header header = {0};
    struct buffer bare;
    if (pool_read(pool, &header, sizeof header, 0) &&
        memcmp(header.magic, BUFFER_POOL_MAGIC, sizeof header.magic) == 0) {
        size_t length = min_u64(excess(header.buffer_offset, sizeof header), sizeof pool->directory - 1);
        if (header.lane_count <= BUFFER_POOL_LANES_MAX && header.buffer_size >= sizeof bare &&
            header.buffer_size <= (uint64_t)BUFFER_SIZE &&
            pool_read(pool, pool->directory, length, sizeof header) && pool->directory[0])
            pool->header = header;
    } else if (!pool->memory && pool_read(pool, &bare, sizeof bare, 0) &&
               (memcmp(bare.magic, BUFFER_MAGIC, sizeof bare.magic) == 0 || bare.checksum)) {
        pool->header = (struct buffer_pool_header){.lane_count = 1,
                                                   .buffer_size = (uint64_t)BUFFER_SIZE,
                                                   .run_id = bare.run_id,
                                                   .directory_inode = bare.directory_inode,
                                                   .writer.holds_lock = true};
    }
}

/* A main thread that has ended looks like a zombie while the others go on. */
static bool has_ended(uint32_t pid)
{
    struct proc_stat stat;
    if (kill((pid_t)(pid & INT_MAX), 0) != 0 && errno == ESRCH)
        return true;
    return proc_stat_read(&stat, "%u", pid) == 0 && stat.is_zombie && stat.fields[STAT_THREADS] <= 1;
}

static bool is_known_dead(const struct buffer_writer *writer, const struct buffer_writer *self)
{
    if (!writer->boot || !self->boot)
        return false;
    if (writer->boot != self->boot)
        return writer->host == self->host;
    return writer->pid_namespace == self->pid_namespace && has_ended(writer->pid);
}

static bool is_remote(const struct buffer_writer *writer, const struct buffer_writer *self)
{
    return writer->boot && writer->boot != self->boot && writer->host != self->host;
}

static int open_file(struct pool_reader *pool, const char *path)
{
    /* Merely opening a device can have an effect. */
    struct stat status;
    if (lstat(path, &status) != 0)
        return -errno;
    pool->fd = S_ISREG(status.st_mode) ? file_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0) : -EBADMSG;
    if (pool->fd < 0 || fstat(pool->fd, &status) != 0)
        return pool->fd < 0 ? pool->fd : -errno;
    pool->size = (uint64_t)status.st_size;
    pool->owner = status.st_uid;
    struct statfs filesystem;
    pool->is_in_memory = fstatfs(pool->fd, &filesystem) == 0 && buffer_filesystem_is_memory(&filesystem);
    pool->changed_s = status.st_mtime;
    read_header(pool);
    /* The writer locks before it writes the header, and must not find a reader's lock in its way. */
    if (!pool->header.lane_count)
        return 0;
    int error = flock(pool->fd, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
    pool->writer_lives = error == EWOULDBLOCK;
    if (pool->writer_lives)
        return 0;
    const struct buffer_writer *writer = &pool->header.writer;
    static _Thread_local struct buffer_writer self;
    if (!self.pid)
        self = buffer_writer_of_caller();
    pool->writer_lives = (error || !writer->holds_lock) && !is_known_dead(writer, &self);
    pool->is_remote = !pool->writer_lives && is_remote(writer, &self);
    return 0;
}

static int open_segment(struct pool_reader *pool, const char *name)
{
    struct shmid_ds status;
    int id = buffer_sysv_id(name);
    if (id < 0)
        return id;
    const void *memory = shmctl(id, IPC_STAT, &status) == 0 ? shmat(id, NULL, SHM_RDONLY) : MAP_FAILED;
    if (memory == MAP_FAILED)
        return errno == EINVAL || errno == EIDRM ? -ENOENT : -errno;
    pool->memory = memory;
    pool->size = status.shm_segsz;
    pool->owner = status.shm_perm.cuid;
    pool->is_in_memory = true;
    pool->changed_s = status.shm_ctime;
    read_header(pool);
    /* The writer has attached it by the time that there is a header. So may other readers have. */
    bool is_attached = shmctl(id, IPC_STAT, &status) != 0 || status.shm_nattch > 1;
    pool->writer_lives = is_attached && !(status.shm_cpid && has_ended((uint32_t)status.shm_cpid));
    return 0;
}

int pool_open(struct pool_reader *pool, const char *name)
{
    *pool = (struct pool_reader){.fd = -1};
    return buffer_pool_is_segment(name) ? open_segment(pool, name) : open_file(pool, name);
}

void pool_close(struct pool_reader *pool)
{
    file_close(pool->fd);
    if (pool->memory)
        shmdt(pool->memory);
    pool->fd = -1;
    pool->memory = NULL;
}

bool pool_find(const struct pool_reader *pool, uint32_t lane, uint64_t *offset)
{
    uint32_t index = pool->directory[0] ? lane - pool->header.first_lane : 0;
    *offset = pool->header.buffer_offset + index * pool->header.buffer_size;
    return index < pool->header.lane_count;
}

bool pool_belongs_to(const struct pool_reader *pool, const char *directory)
{
    struct stat status;
    return stat(directory, &status) == 0 && status.st_ino == pool->header.directory_inode &&
           (status.st_dev == pool->header.directory_device || !pool->directory[0]);
}

bool pool_is_linked(const char *name, const char *directory, uint32_t lane)
{
    char link[PATH_MAX];
    char target[PATH_MAX] = {0};
    if (file_path(link, LAYOUT_BUFFER, directory, lane) != 0)
        return false;
    if (readlink(link, target, sizeof target - 1) < 0)
        return errno != ENOENT && errno != EINVAL;
    /* One directory can have many paths. */
    return strcmp(last_part(target), last_part(name)) == 0;
}

bool pool_has_links(const struct pool_reader *pool, const char *name, const char *directory)
{
    /* Lanes are collected from the first on. */
    for (uint32_t i = pool->header.lane_count; i--;)
        if (pool_is_linked(name, directory, pool->header.first_lane + i))
            return true;
    return false;
}

bool pool_parse_name(const char *path, uint64_t *run_id, uint32_t *pid)
{
    const char *name = last_part(path);
    if (fnmatch(BUFFER_FILE_PREFIX FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS "-[0-9]*-[0-9]*-*", name,
                0))
        return false;
    char *rest;
    *run_id = strtoull(name + strlen(BUFFER_FILE_PREFIX), &rest, 16);
    *pid = (uint32_t)strtoul(rest + 1, NULL, 10);
    return true;
}

bool pool_spool_directory(char directory[PATH_MAX], uid_t user, bool create)
{
    struct stat status;
    file_path(directory, SPOOL, (unsigned)user);
    if (create)
        mkdir(directory, DIRECTORY_PRIVATE);
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == user &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

bool pool_spool_path(char path[PATH_MAX], const char *name, uid_t user, bool create)
{
    char directory[PATH_MAX];
    return pool_spool_directory(directory, user, create) &&
           file_path(path, "%s/%s", directory, last_part(name)) == 0;
}
