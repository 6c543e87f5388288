/* While the counting service is on, a GPU runs one kernel at a time, even those given no config. Two ranks
 * that start two collectives in opposite orders then wait for each other for ever.
 *
 * Stopping the service makes later kernels wait for all that the SDK has begun to enqueue, and one that is
 * half way in would wait for itself. So it stops when a collective is loaded, with no launch under way. */
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/boolean.h"
#include "devices/rocm/rocm.h"

#define SERIALISE_VARIABLE "ERGON_ROCM_SERIALISE"
#define PATIENCE_NS (5 * NS_PER_S)
#define POLL_NS (100 * NS_PER_US)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_stopping;
static _Atomic uint32_t enqueuing;
static _Thread_local bool has_entered;

void rocm_begin_enqueue(void)
{
    if (has_entered || !(rocm_is_counting() || is_stopping))
        return;
    pthread_mutex_lock(&lock);
    enqueuing++;
    pthread_mutex_unlock(&lock);
    has_entered = true;
}

void rocm_end_enqueue(void)
{
    enqueuing -= has_entered;
    has_entered = false;
}

static bool is_collective(const char *name)
{
    static const char *const marks[] = {"nccl", "rccl", "msccl", "rocshmem"};
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

void rocm_guard_collective(const char *name)
{
    if (!(rocm_is_counting() || is_stopping) || !is_collective(name) ||
        boolean_variable_is_on(SERIALISE_VARIABLE))
        return;
    pthread_mutex_lock(&lock);
    is_stopping = true;
    uint64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    while (enqueuing && clock_monotonic_ns() < deadline_ns)
        clock_sleep(POLL_NS);
    rocm_stop_counting();
    is_stopping = false;
    pthread_mutex_unlock(&lock);
    hook_warn(WARN_ROCM_COLLECTIVES);
}
