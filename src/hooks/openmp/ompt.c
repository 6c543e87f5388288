/* OpenMP in LLVM's libomp, through the tool interface. */
#include <errno.h>
#include <stdlib.h>

#include "base/util.h"
#include "hooks/core/warn.h"
#include "hooks/openmp/ompt_abi.h"
#include "hooks/openmp/region.h"

/* In the data of an explicit task. */
struct task {
    ergon_token maker;
    const union tool_data *interrupted; /* NULL unless it has begun on some thread, and not left it */
    struct task_run run;
};

extern void __tsan_init(void) __attribute__((weak, visibility("default")));

/* Open regions that there was no memory for, and those inside them. */
static _Thread_local unsigned skipped __attribute__((tls_model("initial-exec")));

static void parallel_begin(union tool_data *task, const void *frame, union tool_data *parallel,
                           unsigned threads, int flags, const char *return_address)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    parallel->ptr = NULL;
    const struct region *led = region_led();
    if (led && led->source != REGION_OMPT && !led->entered)
        return; /* the same region, which came through GOMP_parallel */

    int saved_errno = errno;
    struct region *region = skipped ? NULL : malloc(sizeof *region);
    errno = saved_errno;
    if (region)
        region_begin(region, REGION_OMPT, return_address ? return_address - 1 : NULL);
    else
        skipped++;
    parallel->ptr = region;
}

static void parallel_end(union tool_data *parallel, union tool_data *task, int flags, const void *code)
{
    (void)parallel, (void)task, (void)flags, (void)code;
    struct region *region = region_led();
    if (skipped) {
        skipped--;
    } else if (region && region->source == REGION_OMPT) {
        region_end(region);
        free(region);
    }
}

/* A worker's end is of no use: it arrives when the next region wakes the thread. */
static void implicit_task(int endpoint, union tool_data *parallel, union tool_data *task, unsigned threads,
                          unsigned index, int flags)
{
    (void)task, (void)threads, (void)index, (void)flags;
    if (endpoint == OMPT_SCOPE_BEGIN && parallel && parallel->ptr)
        region_enter(parallel->ptr);
}

static void sync_region_wait(int kind, int endpoint, union tool_data *parallel, union tool_data *task,
                             const void *code)
{
    (void)task, (void)code;
    if (kind == OMPT_SYNC_REGION_TASKWAIT || kind == OMPT_SYNC_REGION_TASKGROUP)
        return;
    if (endpoint == OMPT_SCOPE_BEGIN)
        region_wait();
    else if (parallel) /* NULL after a region's last barrier */
        region_work();
}

static void task_create(union tool_data *parent, const void *frame, union tool_data *data, int flags,
                        int has_dependences, const void *code)
{
    (void)parent, (void)frame, (void)has_dependences, (void)code;
    if (!(flags & OMPT_TASK_EXPLICIT))
        return;
    int saved_errno = errno;
    struct task *task = malloc(sizeof *task);
    errno = saved_errno;
    if (task)
        *task = (struct task){.maker = ergon_current_path()};
    data->ptr = task;
}

/* A switch either begins `next` on top of `prior`, or leaves an untied `prior` for the task below it. */
static void task_schedule(union tool_data *prior, int status, union tool_data *next)
{
    bool has_ended = status == OMPT_TASK_COMPLETE || status == OMPT_TASK_CANCEL || status == OMPT_TASK_DETACH;
    if (!has_ended && status != OMPT_TASK_SWITCH && status != OMPT_TASK_YIELD)
        return;
    struct task *outgoing = prior ? prior->ptr : NULL;
    struct task *coming = next && !has_ended ? next->ptr : NULL;
    if (outgoing && outgoing->interrupted && (has_ended || outgoing->interrupted == next)) {
        outgoing->interrupted = NULL;
        region_task_end(outgoing->run);
    } else if (coming && !coming->interrupted) {
        coming->interrupted = prior;
        coming->run = region_task_begin(coming->maker);
    }
    if (outgoing && has_ended) {
        prior->ptr = NULL;
        free(outgoing);
    }
}

static int initialize(tool_lookup *lookup, int initial_device, union tool_data *data)
{
    (void)initial_device, (void)data;
    const struct {
        int event;
        tool_function *callback;
    } callbacks[] = {
        {OMPT_CALLBACK_PARALLEL_BEGIN, (tool_function *)parallel_begin},
        {OMPT_CALLBACK_PARALLEL_END, (tool_function *)parallel_end},
        {OMPT_CALLBACK_IMPLICIT_TASK, (tool_function *)implicit_task},
        {OMPT_CALLBACK_SYNC_REGION_WAIT, (tool_function *)sync_region_wait},
        {OMPT_CALLBACK_TASK_CREATE, (tool_function *)task_create},
        {OMPT_CALLBACK_TASK_SCHEDULE, (tool_function *)task_schedule},
    };
    tool_set_callback *set = (tool_set_callback *)lookup("ompt_set_callback");
    for (size_t i = 0; i < ARRAY_SIZE(callbacks); i++) {
        if (!set || set(callbacks[i].event, callbacks[i].callback) != OMPT_SET_ALWAYS) {
            hook_warn(WARN_OMPT_INCOMPLETE);
            return 0;
        }
    }
    return 1;
}

static void finalize(union tool_data *data)
{
    (void)data;
}

/* The runtime takes one tool. It looks at OMP_TOOL_LIBRARIES, and then for ThreadSanitizer's Archer, only
 * if this returns NULL. */
long ompt_offer_tool(const struct wrapper *wrapper, long *words)
{
    static struct tool tool = {.initialize = initialize, .finalize = finalize};
    long other = wrapper_forward(wrapper, words);
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");
    if (!other && !(libraries && *libraries) && !__tsan_init)
        return (long)&tool;
    HOOK_WARN_ONCE(WARN_OMPT_OTHER_TOOL);
    return other;
}
