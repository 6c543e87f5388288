/* OpenMP as GCC compiles it. libgomp has no tool interface, so the hook wraps the functions that start
 * regions, wait and make tasks. libomp has them too, and is served in the same way. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "hooks/core/attach.h"
#include "hooks/core/wrapper.h"
#include "hooks/openmp/region.h"
#include "hooks/openmp/task.h"

/* Whatever starts a region or makes a task has the first two arguments. A task has the next three, and
 * GOMP_task() its `if` clause and its flags too. */
enum {
    BODY,
    DATA,
    COPY,
    SIZE,
    ALIGNMENT,
    MAY_DEFER,
    TASK_FLAGS
};

/* GOMP_TASK_FLAG_DEPEND and GOMP_TASK_FLAG_DETACH */
#define HAS_DEPEND (1U << 3)
#define HAS_DETACH (1U << 13)

struct launch {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data */
    gomp_body *body;
    void *data;
    struct region region;
};

/* Open split regions that are not recorded. */
static _Thread_local unsigned skipped __attribute__((tls_model("initial-exec")));

static void run_body(void *launched)
{
    struct launch *launch = launched;
    region_enter(&launch->region);
    launch->body(launch->data);
    region_wait();
}

/* Replaces the body and its data with what the runtime should be given. */
static void launch_begin(struct launch *launch, enum region_source source, long *words)
{
    launch->body = (gomp_body *)words[BODY];
    launch->data = (void *)words[DATA];
    region_begin(&launch->region, source, launch->body);
    words[BODY] = (long)run_body;
    words[DATA] = (long)launch;
}

static long run_region(const struct wrapper *wrapper, long *words)
{
    bool has_reductions = wrapper->detail;
    struct launch launch;
    launch.reductions = has_reductions ? *(void **)words[DATA] : NULL;
    launch_begin(&launch, REGION_GOMP, words);
    long result = wrapper_forward(wrapper, words);
    region_end(&launch.region);
    return result;
}

/* Before GCC 4.9, a program started the team, called the body itself, and then called GOMP_parallel_end. */
static long start_region(const struct wrapper *wrapper, long *words)
{
    int saved_errno = errno;
    struct launch *launch = skipped ? NULL : malloc(sizeof *launch);
    errno = saved_errno;
    if (launch)
        launch_begin(launch, REGION_GOMP_SPLIT, words);
    else
        skipped++;
    wrapper_forward(wrapper, words);
    if (launch)
        region_enter(&launch->region);
    return 0;
}

static long end_region(const struct wrapper *wrapper, long *words)
{
    struct region *region = region_led();
    if (skipped || !region || region->source != REGION_GOMP_SPLIT) {
        skipped -= skipped > 0;
        return wrapper_forward(wrapper, words);
    }
    region_wait();
    wrapper_forward(wrapper, words);
    region_end(region);
    free((char *)region - offsetof(struct launch, region));
    return 0;
}

/* Outside a recorded region, waiting and working do nothing. */
static long wait_at_barrier(const struct wrapper *wrapper, long *words)
{
    region_wait();
    long result = wrapper_forward(wrapper, words);
    region_work();
    return result;
}

static long make_task(const struct wrapper *wrapper, long *words)
{
    bool is_loop = wrapper->detail;
    /* It runs now, inside its maker. */
    if (!is_loop && !(uint8_t)words[MAY_DEFER])
        return wrapper_tail_call(wrapper, words);
    size_t written = is_loop ? 2 * sizeof(long) : words[TASK_FLAGS] & HAS_DETACH ? sizeof(void *) : 0;
    struct gomp_task task = {(gomp_body *)words[BODY], (void *)words[DATA],
                             (void (*)(void *, void *))words[COPY], words[SIZE], words[ALIGNMENT]};
    /* Other tasks can run between a loop's tasks, or while a task waits for its dependences. */
    void *room = is_loop || words[TASK_FLAGS] & HAS_DEPEND ? NULL : task_thread_room(&task);
    task = task_wrap(&task, written, room ? room : __builtin_alloca(task_room(&task)));
    words[BODY] = (long)task.body;
    words[DATA] = (long)task.data;
    words[COPY] = (long)task.copy;
    words[SIZE] = task.size;
    words[ALIGNMENT] = task.alignment;
    return room ? wrapper_tail_call(wrapper, words) : wrapper_forward(wrapper, words);
}

static const struct {
    const char *name;
    wrapper_handler *handle;
    bool detail;
} functions[] = {
    {"GOMP_parallel", run_region, false},
    {"GOMP_parallel_reductions", run_region, true},
    {"GOMP_parallel_sections", run_region, false},
    {"GOMP_parallel_loop_static", run_region, false},
    {"GOMP_parallel_loop_dynamic", run_region, false},
    {"GOMP_parallel_loop_guided", run_region, false},
    {"GOMP_parallel_loop_nonmonotonic_dynamic", run_region, false},
    {"GOMP_parallel_loop_nonmonotonic_guided", run_region, false},
    {"GOMP_parallel_loop_runtime", run_region, false},
    {"GOMP_parallel_loop_nonmonotonic_runtime", run_region, false},
    {"GOMP_parallel_loop_maybe_nonmonotonic_runtime", run_region, false},
    {"GOMP_parallel_start", start_region, false},
    {"GOMP_parallel_sections_start", start_region, false},
    {"GOMP_parallel_loop_static_start", start_region, false},
    {"GOMP_parallel_loop_dynamic_start", start_region, false},
    {"GOMP_parallel_loop_guided_start", start_region, false},
    {"GOMP_parallel_loop_runtime_start", start_region, false},
    {"GOMP_parallel_end", end_region, false},
    {"GOMP_barrier", wait_at_barrier, false},
    {"GOMP_barrier_cancel", wait_at_barrier, false},
    {"GOMP_loop_end", wait_at_barrier, false},
    {"GOMP_loop_end_cancel", wait_at_barrier, false},
    {"GOMP_sections_end", wait_at_barrier, false},
    {"GOMP_sections_end_cancel", wait_at_barrier, false},
    {"GOMP_single_copy_start", wait_at_barrier, false},
    {"GOMP_single_copy_end", wait_at_barrier, false},
    {"GOMP_task", make_task, false},
    {"GOMP_taskloop", make_task, true},
    {"GOMP_taskloop_ull", make_task, true},
    {"ompt_start_tool", ompt_offer_tool, false},
};

static void wrap_import(const struct import *import)
{
    if (!text_starts_with(import->name, "GOMP_") && !text_starts_with(import->name, "omp"))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
        if (strcmp(import->name, functions[i].name) == 0) {
            wrapper_install(import, functions[i].handle, functions[i].detail);
            return;
        }
    }
    /* Bound later, the rest could reach a runtime that has become global since, and a region that asks the
     * wrong one for its thread number computes wrong results. The locks have two versions, and no such tie.
     */
    if (!import->is_own && !strstr(import->name, "_lock"))
        import_bind_now(import);
}

void openmp_attach(const struct symbol_object *file)
{
    if (regions_prepare())
        imports_visit(file, wrap_import);
}
