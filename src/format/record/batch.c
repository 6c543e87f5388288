#include "format/record/batch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/text.h"
#include "format/record/layout.h"

#define TAG_SIZE sizeof(uint64_t)
#define LINK_IN_HOST "/" LAYOUT_BATCH_PREFIX "TAG-HERE/0.buf"

int batch_site_prepare(struct batch_site *site)
{
    struct utsname system = {0};
    uname(&system);
    if (site->tag_offset && strcmp(site->host, system.nodename) == 0)
        return 0;
    memcpy(site->host, system.nodename, sizeof site->host);
    site->tag_offset = 0;
    int error = layout_host_path(site->run, site->link);
    size_t length = strlen(site->link);
    if (error || length + sizeof LINK_IN_HOST > PATH_MAX)
        return -ENAMETOOLONG;
    memcpy(site->link + length, LINK_IN_HOST, sizeof LINK_IN_HOST);
    site->tag_offset = length + strlen("/" LAYOUT_BATCH_PREFIX);
    return 0;
}

/* Returns NULL if the batch is full. */
static struct batch_member *add_member(const struct buffer_pool *pool)
{
    struct buffer *batch = buffer_pool_find(pool, 0);
    size_t capacity = pool->header.buffer_size - sizeof *batch;
    size_t offset = 0;
    if (batch->committed) {
        offset = excess(min_u64(batch->committed, capacity), BATCH_MEMBER_SIZE_MAX);
        offset += batch_member_size(batch_member_buffer((void *)(batch->payload + offset))->committed);
    }
    if (offset + BATCH_MEMBER_SIZE_MAX > capacity || batch->checksum)
        return NULL;
    struct batch_member *member = (void *)(batch->payload + offset);
    pages_touch(member, BATCH_MEMBER_SIZE_MAX);
    memset(member, 0, sizeof *member);
    *batch_member_buffer(member) = (struct buffer){.magic = BUFFER_MAGIC};
    atomic_store_explicit(&batch->committed, (uint32_t)offset + BATCH_MEMBER_SIZE_MAX, memory_order_release);
    return member;
}

static bool read_link(const char *link, char *target, size_t size)
{
    ssize_t length = readlink(link, target, size - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* Returns -ENOENT if it takes no more members. */
static int join(const struct batch_site *site, struct buffer_pool *pool, struct batch_member **member)
{
    pool->size = BATCH_POOL_SIZE;
    int error = read_link(site->link, pool->name, sizeof pool->name)
                    ? buffer_pool_take_over(pool, site->run_id)
                    : -ENOENT;
    if (error)
        return error;
    /* A reader may have collected it before it was locked. */
    char start[2];
    if (read_link(site->link, start, sizeof start)) {
        if ((*member = add_member(pool)))
            return 0;
        if (buffer_replace_link(buffer_pool_find(pool, 0), buffer_pool_directory(pool), site->link) == 0)
            buffer_pool_remove(pool->name);
    }
    buffer_pool_unmap(pool);
    return -ENOENT;
}

static NOINLINE int create(struct batch_site *site, struct buffer_pool *pool)
{
    char directory[PATH_MAX];
    int error = layout_create_host(site->run, site->run_id, directory);
    if (error)
        return error;
    char tag[TAG_SIZE + 1];
    snprintf(tag, sizeof tag, "%06x%02x", (unsigned)getpid() & 0xffffffU,
             (uint8_t)hash_u64(clock_monotonic_ns()));
    memcpy(site->link + site->tag_offset, tag, TAG_SIZE);
    text_copy(directory, site->tag_offset + TAG_SIZE + 1, site->link);
    if (mkdir(directory, DIRECTORY_PRIVATE) != 0)
        return -errno;
    error = buffer_pool_create(pool, &(struct buffer_pool_request){.place = site->place,
                                                                   .directory = directory,
                                                                   .run_id = site->run_id,
                                                                   .lane_count = 1,
                                                                   .size = BATCH_POOL_SIZE,
                                                                   .is_optional = true,
                                                                   .needs_lock = true});
    if (!error && (error = buffer_link(directory, 0, pool->name)) != 0) {
        buffer_pool_remove(pool->name);
        buffer_pool_unmap(pool);
    }
    if (error)
        rmdir(directory);
    return error;
}

int batch_join(struct batch_site *site, _Atomic uint64_t *tag, struct buffer_pool *pool,
               struct batch_member **member)
{
    uint64_t characters = atomic_load(tag);
    memcpy(site->link + site->tag_offset, &characters, TAG_SIZE);
    int error = characters ? join(site, pool, member) : -ENOENT;
    if (error != -ENOENT)
        return error;
    error = create(site, pool);
    if (error)
        return error;
    *member = add_member(pool);
    memcpy(&characters, site->link + site->tag_offset, TAG_SIZE);
    atomic_store(tag, characters);
    return 0;
}
