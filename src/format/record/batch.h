/* A batch is one buffer in which short processes record, one after another, so that each needs no file of its
 * own. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_BATCH_H
#define ERGON_FORMAT_RECORD_BATCH_H

#include <sys/utsname.h>

#include "base/util.h"
#include "format/record/buffer.h"

#define BATCH_POOL_SIZE (BUFFER_SIZE / 2)
#define BATCH_META_SIZE 1528

/* The last member may grow to this size. The next one starts where its records end. */
#define BATCH_MEMBER_SIZE_MAX (12 * 1024)

/* A process's part of a batch. The buffer of its first lane follows. */
struct batch_member {
    _Atomic uint64_t has_left;     /* its directory has all of this now */
    uint8_t meta[BATCH_META_SIZE]; /* the start of its meta file, and then zeros */
};

#define BATCH_MEMBER_CAPACITY (BATCH_MEMBER_SIZE_MAX - sizeof(struct batch_member) - sizeof(struct buffer))

static inline struct buffer *batch_member_buffer(const struct batch_member *member)
{
    return (struct buffer *)(member + 1);
}

/* Of one whose buffer has so many bytes of records. */
static inline size_t batch_member_size(uint32_t committed)
{
    return round_up(sizeof(struct batch_member) + sizeof(struct buffer) + committed, sizeof(uint64_t));
}

/* What joining takes. Forked children can use their parent's, and so need format no path. */
struct batch_site {
    const char *run;
    uint64_t run_id;
    const char *place; /* as for a pool */
    char host[sizeof((struct utsname *)0)->nodename];
    size_t tag_offset;
    char link[PATH_MAX]; /* of a batch, whichever its tag */
};

/* Fills in the rest from the first three, unless that has been done on this host. Returns 0 or a negative
 * errno.
 */
int batch_site_prepare(struct batch_site *site);

/* Makes the caller the next member of the batch whose name ends in the eight characters of `*tag`. If that is
 * 0, full or closed, it starts another and changes `*tag`. The caller is a member until it unmaps `pool`,
 * ends or calls exec. Returns 0, -EWOULDBLOCK if another process is using the batch, or another negative
 * errno. */
int batch_join(struct batch_site *site, _Atomic uint64_t *tag, struct buffer_pool *pool,
               struct batch_member **member);

#endif
