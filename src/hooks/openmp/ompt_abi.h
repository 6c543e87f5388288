/* The part of the OpenMP 5 tool interface that the hook uses. A test compares it with omp-tools.h. */
#ifndef ERGON_HOOKS_OPENMP_OMPT_ABI_H
#define ERGON_HOOKS_OPENMP_OMPT_ABI_H

#include <stdint.h>

enum {
    OMPT_CALLBACK_PARALLEL_BEGIN = 3,
    OMPT_CALLBACK_PARALLEL_END = 4,
    OMPT_CALLBACK_TASK_CREATE = 5,
    OMPT_CALLBACK_TASK_SCHEDULE = 6,
    OMPT_CALLBACK_IMPLICIT_TASK = 7,
    OMPT_CALLBACK_SYNC_REGION_WAIT = 16,
    OMPT_SET_ALWAYS = 5,
    OMPT_SCOPE_BEGIN = 1,
    OMPT_SYNC_REGION_TASKWAIT = 5,
    OMPT_SYNC_REGION_TASKGROUP = 6,
    OMPT_TASK_EXPLICIT = 4,
    OMPT_TASK_COMPLETE = 1,
    OMPT_TASK_YIELD = 2,
    OMPT_TASK_CANCEL = 3,
    OMPT_TASK_DETACH = 4,
    OMPT_TASK_SWITCH = 7,
};

union tool_data {
    uint64_t value;
    void *ptr;
};

typedef void tool_function(void);
typedef tool_function *tool_lookup(const char *name);
typedef int tool_set_callback(int event, tool_function *callback);

struct tool {
    int (*initialize)(tool_lookup *lookup, int initial_device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data tool_data;
};

#endif
