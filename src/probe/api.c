/* The public calls that are not spans. */
#include <ergon/ergon.h>

#include <errno.h>

#include "probe/lifecycle.h"
#include "probe/names.h"
#include "probe/pause.h"
#include "probe/stream.h"

/* Work under the recorder's lock, which no open span of the calling thread is charged for. */
struct own_work {
    int saved_errno;
    struct thread *thread;
    sigset_t saved_signals;
};

static void own_work_begin(struct own_work *work)
{
    work->saved_errno = errno;
    work->thread = thread_enter(false);
    if (work->thread)
        stream_begin_work(work->thread);
    recorder_lock(&work->saved_signals);
}

static void own_work_end(struct own_work *work)
{
    recorder_unlock(&work->saved_signals);
    if (work->thread)
        thread_leave(work->thread);
    errno = work->saved_errno;
}

ergon_id ergon_name(const char *name)
{
    if (!name)
        return 0;
    ergon_id unit = names_find_unit(name);
    if (unit)
        return unit;
    struct own_work work;
    own_work_begin(&work);
    unit = names_add_unit(name);
    own_work_end(&work);
    return unit;
}

int ergon_active(void)
{
    return lifecycle_configure() && atomic_load(&recorder_gate) != 0;
}

void ergon_warn(const char *message)
{
    if (!message || !ergon_active())
        return;
    struct own_work work;
    own_work_begin(&work);
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_WARNING, .text = message});
    own_work_end(&work);
}

static void set_paused(bool paused)
{
    int saved_errno = errno;
    struct thread *thread = thread_enter(true);
    if (thread) {
        pause_set(thread, paused);
        thread_leave(thread);
    }
    errno = saved_errno;
}

void ergon_pause(void)
{
    set_paused(true);
}

void ergon_resume(void)
{
    set_paused(false);
}
