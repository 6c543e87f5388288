/* A stand-in for rocprofiler-sdk 1.0 and the runtime under it, with a CPU and two GPUs. It aborts where the
 * real one would abort or hang, and on a call out of order. It prints each call's name.
 *
 *   STAND_IN_VERSION=N             what it tells the tool
 *   STAND_IN_FAIL=NAME:N:STATUS    the N-th call of rocprofiler_NAME fails; with N = 0, all do
 *   STAND_IN_EARLY=1               it starts in its library's constructor
 *   STAND_IN_NO_GPU=1 */
#ifndef ERGON_TESTS_ROCM_STAND_IN_H
#define ERGON_TESTS_ROCM_STAND_IN_H

#include <stdbool.h>

#include "devices/rocm/abi.h"

/* For the program. Agent 0 is the CPU, and 1 and 2 are the GPUs. Work runs when it is waited for. */

enum {
    LOSE_NOTHING,
    LOSE_TIME,
    LOSE_COUNTS
};

void runtime_start(void);
uint64_t runtime_load(const char *name);
void runtime_unload(uint64_t kernel);
void runtime_launch(int agent, uint64_t kernel, uint32_t items, int loss);
void runtime_copy(int from_agent, int to_agent, uint64_t bytes);
void runtime_wait(void);
bool runtime_serialises(void);
void runtime_suspend(void); /* the SDK's clock gains an hour */

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t range);
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);

/* The rest is the stand-in's own. */

enum {
    STATUS_CONTEXT_NOT_FOUND = 2,
    STATUS_AGENT_NOT_FOUND = 7,
    STATUS_COUNTER_NOT_FOUND = 8,
    STATUS_CONTEXT_ID_NOT_ZERO = 13,
    STATUS_SERVICE_ALREADY_CONFIGURED = 15,
    STATUS_CONFIGURATION_LOCKED = 16,
    STATUS_INCOMPATIBLE_ABI = 18,
    STATUS_INVALID_ARGUMENT = 19,
    STATUS_METRIC_NOT_VALID_FOR_AGENT = 20,
    STATUS_AGENT_ARCH_NOT_SUPPORTED = 39,
};

#define FIRST_AGENT 5000
#define VALUES_MAX 64

#define DECLARE(result, name, ...) result rocprofiler_##name(__VA_ARGS__);
ROCP_FUNCTIONS(DECLARE)

struct context {
    rocp_on_record *tracers[ROCP_TRACE_COPIES + 1];
    uint32_t operations[ROCP_TRACE_COPIES + 1]; /* a bit each */
    rocp_on_request *on_request;
    uint32_t requests;
    _Atomic bool is_active;
    rocp_on_dispatch *on_dispatch;
    rocp_on_values *on_values;
};

/* The context that traces, and the one that counts. Each is idle if there is none. */
extern struct context *tracing, *counting;
extern bool runtime_is_up;

void require(bool condition, const char *rule);

/* Returns the status to inject, or 0. */
int note_call(const char *function);

#define BEGIN_CALL()                                                                                         \
    do {                                                                                                     \
        int injected = note_call(__func__);                                                                  \
        if (injected)                                                                                        \
            return injected;                                                                                 \
    } while (0)

uint64_t sdk_now_ns(void);
uint64_t runtime_mark(uint32_t kind, int32_t operation, const char *message, uint64_t range);
size_t evaluate(uint64_t config, const struct rocp_dispatch *dispatch, struct rocp_value values[VALUES_MAX]);
void runtime_stop_serialising(void);
void runtime_finalize(void);

#endif
