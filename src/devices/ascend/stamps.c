#include "devices/ascend/stamps.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "devices/ascend/library.h"
#include "probe/names.h"

/* CANN has 100 stamps for the process, and the program may want some. */
#define STAMPS_MAX 64

/* CANN refuses a length of 128, and its copy fails at 127. */
#define MESSAGE_SIZE 127

struct stamped_span {
    uint64_t key;
    uint32_t unit;
    uint32_t range;
    void *stamp; /* NULL between runs */
};

/* It refuses a thread that comes back from inside CANN, by way of a hook. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_open;
static const char *failed_call;
static struct stamped_span spans[STAMPS_MAX]; /* in the order that they began */
static _Atomic uint32_t span_count;

bool msprof_stamps_are_wanted(void)
{
    return is_open || span_count;
}

static void begin_range(struct stamped_span *span)
{
    const struct intern_entry *name = names_unit_at(span->unit);
    if (!name || failed_call)
        return;
    char message[MESSAGE_SIZE];
    size_t length = text_escape(message, sizeof message, name->key, TEXT_TERMINAL);
    void *stamp = msprof_library.create_stamp();
    if (!stamp)
        failed_call = "aclprofCreateStamp";
    else if (msprof_library.set_stamp_message(stamp, message, (uint32_t)length) != 0)
        failed_call = "aclprofSetStampTraceMessage";
    else if (msprof_library.range_start(stamp, &span->range) != 0)
        failed_call = "aclprofRangeStart";
    else
        span->stamp = stamp;
    if (stamp && failed_call)
        msprof_library.destroy_stamp(stamp);
}

static void end_range(struct stamped_span *span)
{
    if (!span->stamp)
        return;
    if (msprof_library.range_stop(span->range) != 0 && !failed_call)
        failed_call = "aclprofRangeStop";
    msprof_library.destroy_stamp(span->stamp);
    span->stamp = NULL;
}

void msprof_stamps_prepare(const pthread_mutexattr_t *lock_kind)
{
    pthread_mutex_init(&lock, lock_kind);
}

void msprof_stamp_begin(uint32_t unit, uint64_t key)
{
    if (!is_open || pthread_mutex_lock(&lock) != 0)
        return;
    if (is_open && span_count < STAMPS_MAX) {
        struct stamped_span *span = &spans[span_count++];
        *span = (struct stamped_span){.key = key, .unit = unit};
        begin_range(span);
    }
    pthread_mutex_unlock(&lock);
}

void msprof_stamp_end(uint64_t key)
{
    if (!span_count || pthread_mutex_lock(&lock) != 0)
        return;
    for (uint32_t i = span_count; i--;) {
        if (spans[i].key != key)
            continue;
        end_range(&spans[i]);
        memmove(&spans[i], &spans[i + 1], (--span_count - i) * sizeof *spans);
        break;
    }
    pthread_mutex_unlock(&lock);
}

void msprof_stamps_open(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        return;
    is_open = true;
    for (uint32_t i = 0; i < span_count; i++)
        begin_range(&spans[i]);
    pthread_mutex_unlock(&lock);
}

const char *msprof_stamps_close(bool keep_spans)
{
    if (pthread_mutex_lock(&lock) != 0)
        return NULL;
    is_open = false;
    for (uint32_t i = span_count; i--;)
        end_range(&spans[i]);
    if (!keep_spans)
        span_count = 0;
    const char *failure = failed_call;
    failed_call = NULL;
    pthread_mutex_unlock(&lock);
    return failure;
}
