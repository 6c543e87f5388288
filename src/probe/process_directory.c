#include "probe/process_directory.h"

#include <errno.h>
#include <unistd.h>

#include "format/record/layout.h"
#include "job/file_broker.h"
#include "job/process_count.h"
#include "probe/recorder.h"

/* A batch costs more than one process's files, so the first few have their own. */
#define PROCESSES_BEFORE_BATCHES 16

/* Their entries would leave no room for names. */
#define BATCH_EVENTS_MAX 16

/* A start's low bits are the rest of the pid. */
#define PID_BITS_MASK 0xffULL

static struct {
    struct batch_member *member; /* NULL if it is in none */
    _Atomic bool lacks_directory;
    struct held_file spare; /* for the meta file */
    struct meta_writer *meta;
    struct buffer_pool pool;
} batch;

static struct batch_site site;

static int open_by_broker(const char *path, bool create)
{
    return broker_open(&recorder.plan, path, create);
}

static int link_by_broker(const char *directory, uint32_t lane, const char *pool)
{
    return broker_link(&recorder.plan, directory, lane, pool);
}

static int create_directory(char directory[PATH_MAX], uint64_t member_start_ns)
{
    const struct plan *plan = &recorder.plan;
    appender_broker = open_by_broker;
    buffer_broker = link_by_broker;
    int error =
        layout_create_process(plan->run_directory, plan->run_id, recorder.pid, member_start_ns, directory);
    bool may_help = error == -EACCES || error == -ENOENT || error == -ESTALE;
    return may_help && broker_create_process(plan, member_start_ns, directory) == 0 ? 0 : error;
}

static void move_meta(void *error)
{
    struct meta_writer *meta = batch.meta;
    if (!meta->memory)
        return;
    held_file_close(&batch.spare);
    int result = meta->file.path[0] ? 0 : create_directory(meta->directory, meta->start_ns);
    *(int *)error = result ? result : meta_move_to_file(meta);
    atomic_store(&batch.lacks_directory, meta->memory != NULL);
}

int process_directory_require(void)
{
    int error = 0;
    if (atomic_load(&batch.lacks_directory))
        recorder_run_locked(move_meta, &error);
    return error;
}

/* A rank would soon leave. In another pid namespace, the launcher would give its directory another name. */
static bool suits_batch(void)
{
    const struct plan *plan = &recorder.plan;
    return process_table && (recorder.forks || !plan->place.rank_plus_one) &&
           atomic_fetch_add(&process_table->recording, 1) >= PROCESSES_BEFORE_BATCHES &&
           plan->events.count <= BATCH_EVENTS_MAX && recorder.pid_namespace == plan->pid_namespace;
}

void process_directory_survey(void)
{
    site.run = recorder.plan.run_directory;
    site.run_id = recorder.plan.run_id;
    site.place = recorder.plan.buffer_directory;
    batch_site_prepare(&site);
}

static bool join_batch(void)
{
    int error = site.tag_offset ? -EWOULDBLOCK : -ENAMETOOLONG;
    for (size_t i = 0; i < ARRAY_SIZE(process_table->batches) && error == -EWOULDBLOCK; i++)
        error = batch_join(&site, &process_table->batches[i], &batch.pool, &batch.member);
    return !error;
}

int process_directory_prepare(struct meta_writer *meta)
{
    if (!suits_batch() || !join_batch())
        return create_directory(meta->directory, 0);
    batch.meta = meta;
    batch.lacks_directory = true;
    held_file_reserve(&batch.spare, batch.pool.name);
    meta->memory = batch.member->meta;
    meta->memory_size = sizeof batch.member->meta;
    meta->outgrows_memory = process_directory_require;
    return 0;
}

void process_directory_reserve(struct held_file *spare)
{
    if (batch.lacks_directory)
        held_file_reserve_again(spare, &batch.spare);
    else
        held_file_reserve(spare, recorder.meta->file.path);
}

static _Atomic uint64_t *own_start(void)
{
    return &process_table->starts[(size_t)recorder.pid % ARRAY_SIZE(process_table->starts)];
}

static uint64_t rest_of_pid(void)
{
    return (size_t)recorder.pid / ARRAY_SIZE(process_table->starts) & PID_BITS_MASK;
}

uint64_t process_directory_earlier_start(const struct meta_writer *meta)
{
    if (!meta->memory && strchr(strrchr(meta->directory, '/'), '.'))
        return UINT64_MAX;
    bool may_know = process_table && recorder.pid_namespace == recorder.plan.pid_namespace;
    uint64_t start_ns = may_know ? atomic_load(own_start()) : 0;
    return (start_ns & PID_BITS_MASK) == rest_of_pid() ? start_ns : 0;
}

void process_directory_note_start(void)
{
    if (process_table && recorder.pid_namespace == recorder.plan.pid_namespace)
        atomic_store(own_start(), (clock_monotonic_ns() & ~PID_BITS_MASK) | rest_of_pid());
}

const struct buffer_pool *process_batch(void)
{
    return batch.member ? &batch.pool : NULL;
}

struct buffer *process_batch_buffer(void)
{
    return batch.member ? batch_member_buffer(batch.member) : NULL;
}

void process_batch_leave(void)
{
    atomic_store(&batch.member->has_left, 1);
    batch.member = NULL;
    buffer_pool_unmap(&batch.pool);
}

void process_batch_forget_parent(void)
{
    if (batch.lacks_directory)
        held_file_close(&batch.spare);
    batch.member = NULL;
    batch.lacks_directory = false;
}
