/* Makes an explicit task that GCC compiled carry the span that made it, to whichever thread runs it. */
#ifndef ERGON_HOOKS_OPENMP_TASK_H
#define ERGON_HOOKS_OPENMP_TASK_H

#include <stddef.h>

typedef void gomp_body(void *data);

/* The first arguments of GOMP_task() and GOMP_taskloop(). The runtime allocates `size` bytes for each task,
 * and fills them from `data`, by `copy` if there is one. */
struct gomp_task {
    gomp_body *body;
    void *data;
    void (*copy)(void *to, void *from);
    long size;
    long alignment;
};

/* How many bytes task_wrap() needs. */
size_t task_room(const struct gomp_task *task);

/* Room that lasts until the calling thread's next task is made, or NULL. That is enough if the runtime copies
 * or starts this task before it runs another. */
void *task_thread_room(const struct gomp_task *task);

/* Returns what to give the runtime instead. Any other `room` must last until the runtime's call returns. The
 * runtime writes the first `written` bytes of the data: a loop's bounds, or the handle of a `detach` clause.
 */
struct gomp_task task_wrap(const struct gomp_task *task, size_t written, void *room);

#endif
