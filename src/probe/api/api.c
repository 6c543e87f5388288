/* The public calls that are not spans. */
#include <ergon/ergon.h>

#include <errno.h>

#include "base/warnings/codes.h"
#include "probe/api/copies.h"
#include "probe/api/entry.h"
#include "probe/api/lifecycle.h"
#include "probe/counters/custom.h"
#include "probe/names.h"
#include "probe/thread/lifetime.h"
#include "probe/thread/pause.h"
#include "probe/thread/phase_overhead.h"
#include "probe/thread/phases.h"

ergon_id ergon_name(const char *name)
{
    FORWARD_TO_LEADER(name, name);
    if (!name)
        return 0;
    ergon_id unit = names_find_unit(name);
    if (unit || recorder_is_reentered())
        return unit;
    struct locked_call work;
    locked_call_begin(&work, false);
    unit = names_add_unit(name);
    locked_call_end(&work);
    return unit;
}

int ergon_active(void)
{
    FORWARD_TO_LEADER(active);
    return lifecycle_configure() && atomic_load(&recorder_generation) != 0;
}

void ergon_warn(const char *message)
{
    FORWARD_TO_LEADER(warn, message);
    if (!message || !ergon_active() || recorder_is_reentered())
        return;
    struct locked_call work;
    locked_call_begin(&work, false);
    /* Those of the hooks and the devices have their codes already. */
    recorder_warn(warning_has_marks(message) ? "%s" : WARN_FROM_PROGRAM, message);
    locked_call_end(&work);
}

struct phase_change {
    ergon_id phase;
    uint64_t entered_ns;
    uint64_t end_ns;
};

static void enter_phase(void *context)
{
    struct phase_change *change = context;
    if (recorder_is_off() || recorder_in_vfork_child() || !recorder_start() ||
        change->phase == atomic_load(&recorder.phase))
        return;
    phase_overhead_begin(change->entered_ns);
    names_record_unit(change->phase);
    phases_enter(change->phase);
    change->end_ns = phase_overhead_end();
}

void ergon_phase(ergon_id phase)
{
    FORWARD_TO_LEADER(phase, phase);
    if (!phase || !ergon_active() || recorder_is_reentered())
        return;
    /* A program may name its phase at each turn of a loop. The thread then has nothing to catch up with. */
    const struct thread *thread = thread_of_caller();
    if (thread && phase == atomic_load(&recorder.phase) &&
        thread->generation == atomic_load(&recorder_generation))
        return;
    struct phase_change change = {phase, .entered_ns = clock_monotonic_ns()};
    struct locked_call work;
    locked_call_begin(&work, true);
    stack_run_aside(enter_phase, &change);
    locked_call_end(&work);
    if (change.end_ns)
        phase_overhead_leave(change.end_ns);
}

int ergon_counter(const char *name, const char *unit, uint64_t (*read)(void *context), void *context)
{
    FORWARD_TO_LEADER(counter, name, unit, read, context);
    if (!ergon_active() || recorder_is_reentered())
        return 0;
    struct locked_call work;
    locked_call_begin(&work, false);
    int error = custom_add(name, unit, read, context);
    if (error)
        recorder_warn(WARN_COUNTER_NOT_ADDED, name ? name : "",
                      error == -EEXIST ? "the name is taken"
                      : error == -ENOSPC
                          ? "there are too many"
                          : "it needs a callback, a name of 1 to 255 bytes and a unit of at most 31");
    locked_call_end(&work);
    return error;
}

static void set_paused(bool paused)
{
    int saved_errno = errno;
    bool skips_start_up = paused && lifetime_skip_start_up();
    struct thread *thread = thread_enter(true);
    if (thread) {
        pause_set(thread, paused, skips_start_up);
        thread_leave(thread);
    }
    errno = saved_errno;
}

void ergon_pause(void)
{
    FORWARD_TO_LEADER(pause);
    set_paused(true);
}

void ergon_resume(void)
{
    FORWARD_TO_LEADER(resume);
    set_paused(false);
}
