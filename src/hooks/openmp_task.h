/* libgomp runs explicit tasks on threads that wait at a barrier, and those must count as work. */
#ifndef ERGON_HOOKS_OPENMP_TASK_H
#define ERGON_HOOKS_OPENMP_TASK_H

typedef void gomp_body(void *data);

/* Returns a function that runs `body` as work of the thread's region. */
gomp_body *task_wrap(gomp_body *body);

#endif
