#include "probe/names.h"
#include "probe/thread/stream.h"

static void record_inherited(struct thread *thread, void (*record)(uint32_t id), uint32_t id)
{
    stream_begin_work(thread);
    sigset_t saved;
    recorder_lock(&saved);
    record(id);
    recorder_unlock(&saved);
}

bool paths_prepare_unit(struct thread *thread, uint32_t unit)
{
    if (names_unit_is_recorded(unit))
        return false;
    record_inherited(thread, names_record_unit, unit);
    return true;
}

bool paths_prepare_path(struct thread *thread, uint32_t path)
{
    if (names_path_is_recorded(path))
        return false;
    record_inherited(thread, names_record_path, path);
    return true;
}

uint32_t paths_child(struct thread *thread, uint32_t parent, uint32_t unit)
{
    uint32_t path = names_find_path(parent, unit);
    if (path && names_path_is_recorded(path))
        return path;
    stream_begin_work(thread);
    sigset_t saved;
    recorder_lock(&saved);
    path = names_add_path(parent, unit);
    recorder_unlock(&saved);
    return path;
}

uint32_t paths_of_innermost(struct thread *thread)
{
    struct frame *frame = thread->hot.top;
    while (frame > thread->hot.floor && !frame->path)
        frame--;
    for (; frame < thread->hot.top; frame++)
        frame[1].path = paths_child(thread, frame->path, frame[1].unit);
    return frame->path;
}
