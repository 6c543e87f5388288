/* Frees the pools of dead writers, which would otherwise hold their memory until the machine stops. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "format/read/pool_reader.h"
#include "format/read/reader.h"

/* A writer gives its pool a header at once. */
#define HEADER_PATIENCE_S 60

/* How long a pool waits for a run that cannot be found. */
#define KEEP_S (7L * 24 * 60 * 60)

struct sweep {
    const char *directory;
    uint64_t run_id;
    bool is_in_spool;
};

static bool is_older(time_t changed_s, time_t age_s)
{
    return time(NULL) - changed_s > age_s;
}

static void collect_lanes(const struct pool_reader *pool, const char *name)
{
    for (uint32_t i = 0; i < pool->header.lane_count; i++) {
        uint32_t lane = pool->header.first_lane + i;
        AUTO_FREE char *link = heap_format(LAYOUT_BUFFER, pool->directory, lane);
        struct tail tail = {0};
        if (pool_is_linked(name, pool->directory, lane))
            tail_read(&tail, pool->directory, link, pool->header.run_id);
        free(tail.copy);
    }
}

/* A container that shares this memory may have other filesystems, and another spool. */
static bool sees_filesystem(const struct pool_reader *pool)
{
    char path[PATH_MAX];
    struct stat status = {0};
    if (pool->directory[0] != '/')
        return false;
    text_copy(path, sizeof path, pool->directory);
    for (char *part = path; stat(part, &status) != 0 && errno == ENOENT && part[1];)
        part = dirname(part);
    return status.st_dev && status.st_dev == pool->header.directory_device;
}

/* The archiver removes a process's directory once it has all of its records. */
static bool is_in_place(const struct pool_reader *pool)
{
    if (pool_belongs_to(pool, pool->directory))
        return true;
    char path[PATH_MAX];
    struct run_marker marker;
    text_copy(path, sizeof path, pool->directory);
    /* What has the same name and id but another inode is a copy, and the original may lie elsewhere. */
    return (access(path, F_OK) == 0 ? !pool->header.directory_inode : errno == ENOENT) &&
           layout_read_marker(dirname(dirname(path)), &marker) == 0 && marker.id == pool->header.run_id;
}

static bool copy_to_spool(const struct pool_reader *pool, const char *name)
{
    char path[PATH_MAX];
    size_t size = min_u64(pool->size, (uint64_t)BUFFER_SIZE);
    AUTO_FREE struct buffer_pool_header *copy = heap_zeroed(1, BUFFER_SIZE);
    bool copied = pool_read(pool, copy, size, 0) && pool_spool_path(path, name, geteuid(), true);
    /* So that readers trust the missing lock, and do not look for the process. */
    copy->writer.holds_lock = true;
    return copied && file_replace(path, copy, size, false) == 0;
}

/* Saves what a run may still want. Returns whether the pool can go. */
static bool rescue(const struct sweep *sweep, const struct pool_reader *pool, const char *name)
{
    bool is_of_run =
        pool->header.run_id == sweep->run_id && text_starts_with(pool->directory, sweep->directory);
    /* A process of this run may have changed user, but what another user's pool says is not acted on. */
    if (pool->owner != geteuid())
        return is_of_run && !pool_has_links(pool, name, pool->directory);
    if (pool->directory[0] && (is_of_run || is_in_place(pool))) {
        collect_lanes(pool, name);
        return !pool_has_links(pool, name, pool->directory) ||
               (pool->is_in_memory && !sweep->is_in_spool && copy_to_spool(pool, name));
    }
    return (!sweep->is_in_spool && sees_filesystem(pool) && copy_to_spool(pool, name)) ||
           is_older(pool->changed_s, KEEP_S);
}

/* Whether a pool with no header is one whose maker was killed. */
static bool was_left_unfinished(const struct sweep *sweep, const struct pool_reader *pool, const char *name)
{
    uint64_t run_id;
    uint32_t pid;
    if (sweep->is_in_spool)
        return true;
    return pool_parse_name(name, &run_id, &pid) && pool->owner == geteuid() &&
           (run_id == sweep->run_id || is_older(pool->changed_s, HEADER_PATIENCE_S)) && proc_is_gone(pid);
}

static void sweep_pool(const struct sweep *sweep, const char *name)
{
    struct pool_reader pool;
    if (pool_open(&pool, name) == 0 && !pool.writer_lives && !pool.is_remote &&
        (pool.header.lane_count ? rescue(sweep, &pool, name) : was_left_unfinished(sweep, &pool, name)))
        buffer_pool_remove(name);
    pool_close(&pool);
}

static void sweep_files(const struct sweep *sweep, const char *place)
{
    DIRECTORY_EACH(file, place, NULL) {
        struct stat status;
        if (sweep->is_in_spool ? lstat(file.path, &status) == 0 && is_older(status.st_mtime, KEEP_S)
                               : pool_parse_name(file.name, &(uint64_t){0}, &(uint32_t){0}))
            sweep_pool(sweep, file.path);
    }
}

static void sweep_segments(const struct sweep *sweep)
{
    struct shm_info usage;
    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&usage); index >= 0; index--) {
        struct shmid_ds status;
        if (shmctl(index, SHM_STAT, &status) < 0 || status.shm_nattch)
            continue;
        AUTO_FREE char *name = heap_format(BUFFER_SYSV_NAME, (uint32_t)status.shm_perm.__key);
        sweep_pool(sweep, name);
    }
}

void orphan_pools_remove(const char *directory, uint64_t run_id, const char *place)
{
    char spool[PATH_MAX];
    struct sweep sweep = {.directory = directory, .run_id = run_id};
    if (pool_spool_directory(spool, geteuid(), false))
        sweep_files(&(struct sweep){directory, run_id, .is_in_spool = true}, spool);
    if (place[0])
        sweep_files(&sweep, place);
    sweep_files(&sweep, BUFFER_PLACE);
    sweep_segments(&sweep);
}
