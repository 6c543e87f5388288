/* OpenMP as GCC compiles it. libgomp has no tool interface, so the hook defines the functions that start
 * regions, wait and make tasks. libomp has them too, and is served in the same way. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

#include "hooks/openmp_region.h"
#include "hooks/openmp_runtime.h"
#include "hooks/openmp_task.h"

/* No header declares these functions. */
#define INTERPOSE(result, name, ...)                                                                         \
    __attribute__((visibility("default"))) result GOMP_##name(__VA_ARGS__);                                  \
    result GOMP_##name(__VA_ARGS__)

#define NEXT(name, code) ((__typeof__(GOMP_##name) *)runtime_function(NEXT_##name, code, running_body))
#define CALLER ((const char *)__builtin_return_address(0) - 1)

struct launch {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data */
    gomp_body *body;
    void *data;
    struct region region;
};

static _Thread_local gomp_body *running_body __attribute__((tls_model("initial-exec")));
/* Open split regions that are not recorded. */
static _Thread_local unsigned skipped __attribute__((tls_model("initial-exec")));

static void run_body(void *launched)
{
    struct launch *launch = launched;
    gomp_body *outer_body = running_body;
    running_body = launch->body;
    region_enter(&launch->region);
    launch->body(launch->data);
    region_wait();
    running_body = outer_body;
}

/* Replaces `body` and `data` with what the runtime should be given. */
static void launch_begin(struct launch *launch, enum region_source source, gomp_body **body, void **data)
{
    launch->body = *body;
    launch->data = *data;
    region_begin(&launch->region, source, *body);
    *body = run_body;
    *data = launch;
}

#define RUN_REGION(name, ...)                                                                                \
    __typeof__(GOMP_##name) *next = NEXT(name, body);                                                        \
    struct launch launch;                                                                                    \
    bool recorded = regions_recorded();                                                                      \
    if (recorded)                                                                                            \
        launch_begin(&launch, REGION_GOMP, &body, &data);                                                    \
    next(body, data, __VA_ARGS__);                                                                           \
    if (recorded)                                                                                            \
    region_end(&launch.region)

#define LOOP gomp_body *body, void *data, unsigned threads, long start, long end, long step

#define CHUNKED_LOOP(name)                                                                                   \
    INTERPOSE(void, name, LOOP, long chunk, unsigned flags)                                                  \
    {                                                                                                        \
        RUN_REGION(name, threads, start, end, step, chunk, flags);                                           \
    }

#define RUNTIME_LOOP(name)                                                                                   \
    INTERPOSE(void, name, LOOP, unsigned flags)                                                              \
    {                                                                                                        \
        RUN_REGION(name, threads, start, end, step, flags);                                                  \
    }

CHUNKED_LOOP(parallel_loop_static)
CHUNKED_LOOP(parallel_loop_dynamic)
CHUNKED_LOOP(parallel_loop_guided)
CHUNKED_LOOP(parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP(parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP(parallel_loop_runtime)
RUNTIME_LOOP(parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP(parallel_loop_maybe_nonmonotonic_runtime)

INTERPOSE(void, parallel, gomp_body *body, void *data, unsigned threads, unsigned flags)
{
    RUN_REGION(parallel, threads, flags);
}

INTERPOSE(void, parallel_sections, gomp_body *body, void *data, unsigned threads, unsigned count,
          unsigned flags)
{
    RUN_REGION(parallel_sections, threads, count, flags);
}

INTERPOSE(unsigned, parallel_reductions, gomp_body *body, void *data, unsigned threads, unsigned flags)
{
    __typeof__(GOMP_parallel_reductions) *next = NEXT(parallel_reductions, body);
    if (!regions_recorded())
        return next(body, data, threads, flags);
    struct launch launch = {.reductions = *(void **)data};
    launch_begin(&launch, REGION_GOMP, &body, &data);
    unsigned team_size = next(body, data, threads, flags);
    region_end(&launch.region);
    return team_size;
}

/* Before GCC 4.9, a program started the team, called the body itself, and then called GOMP_parallel_end. */
static struct launch *split_begin(gomp_body **body, void **data)
{
    int saved_errno = errno;
    struct launch *launch = regions_recorded() && !skipped ? malloc(sizeof *launch) : NULL;
    errno = saved_errno;
    if (launch)
        launch_begin(launch, REGION_GOMP_SPLIT, body, data);
    else
        skipped++;
    return launch;
}

#define START_REGION(name, ...)                                                                              \
    __typeof__(GOMP_##name) *next = NEXT(name, body);                                                        \
    struct launch *launch = split_begin(&body, &data);                                                       \
    next(body, data, __VA_ARGS__);                                                                           \
    if (launch)                                                                                              \
    region_enter(&launch->region)

#define CHUNKED_LOOP_START(name)                                                                             \
    INTERPOSE(void, name, LOOP, long chunk)                                                                  \
    {                                                                                                        \
        START_REGION(name, threads, start, end, step, chunk);                                                \
    }

CHUNKED_LOOP_START(parallel_loop_static_start)
CHUNKED_LOOP_START(parallel_loop_dynamic_start)
CHUNKED_LOOP_START(parallel_loop_guided_start)

INTERPOSE(void, parallel_loop_runtime_start, LOOP)
{
    START_REGION(parallel_loop_runtime_start, threads, start, end, step);
}

INTERPOSE(void, parallel_start, gomp_body *body, void *data, unsigned threads)
{
    START_REGION(parallel_start, threads);
}

INTERPOSE(void, parallel_sections_start, gomp_body *body, void *data, unsigned threads, unsigned count)
{
    START_REGION(parallel_sections_start, threads, count);
}

INTERPOSE(void, parallel_end, void)
{
    struct region *region = region_led();
    if (skipped || !region || region->source != REGION_GOMP_SPLIT) {
        skipped -= skipped > 0;
        NEXT(parallel_end, CALLER)();
        return;
    }
    struct launch *launch = (struct launch *)((char *)region - offsetof(struct launch, region));
    region_wait();
    NEXT(parallel_end, launch->body)();
    region_end(region);
    free(launch);
}

/* Outside a recorded region, waiting and working do nothing. */
#define BARRIER(name)                                                                                        \
    INTERPOSE(void, name, void)                                                                              \
    {                                                                                                        \
        region_wait();                                                                                       \
        NEXT(name, CALLER)();                                                                                \
        region_work();                                                                                       \
    }

#define BARRIER_WITH_RESULT(type, name)                                                                      \
    INTERPOSE(type, name, void)                                                                              \
    {                                                                                                        \
        region_wait();                                                                                       \
        type result = NEXT(name, CALLER)();                                                                  \
        region_work();                                                                                       \
        return result;                                                                                       \
    }

BARRIER(barrier)
BARRIER(loop_end)
BARRIER(sections_end)
BARRIER_WITH_RESULT(bool, barrier_cancel)
BARRIER_WITH_RESULT(bool, loop_end_cancel)
BARRIER_WITH_RESULT(bool, sections_end_cancel)
BARRIER_WITH_RESULT(void *, single_copy_start)

INTERPOSE(void, single_copy_end, void *data)
{
    region_wait();
    NEXT(single_copy_end, CALLER)(data);
    region_work();
}

#define TASK gomp_body *body, void *data, void (*copy)(void *, void *), long size, long alignment
#define MAKE_TASK(name, written, ...)                                                                        \
    struct gomp_task task = {body, data, copy, size, alignment};                                             \
    if (regions_recorded())                                                                                  \
        task = task_wrap(&task, written, __builtin_alloca(task_room(&task)));                                \
    NEXT(name, body)(task.body, task.data, task.copy, task.size, task.alignment, __VA_ARGS__)

/* GOMP_TASK_FLAG_DETACH */
#define HAS_DETACH (1U << 13)

/* Older compilers pass fewer arguments. The runtime reads the later ones only if `flags` says so. */
INTERPOSE(void, task, TASK, bool deferred, unsigned flags, void **depend, int priority, void *detach)
{
    MAKE_TASK(task, flags & HAS_DETACH ? sizeof(void *) : 0, deferred, flags, depend, priority, detach);
}

#define TASK_LOOP(name, type)                                                                                \
    INTERPOSE(void, name, TASK, unsigned flags, unsigned long tasks, int priority, type start, type end,     \
              type step)                                                                                     \
    {                                                                                                        \
        MAKE_TASK(name, 2 * sizeof(type), flags, tasks, priority, start, end, step);                         \
    }

TASK_LOOP(taskloop, long)
TASK_LOOP(taskloop_ull, unsigned long long)
