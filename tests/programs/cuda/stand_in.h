/* Stand-ins for libcuda and libcupti. A call that would crash, hang or miscount on a real GPU aborts here, or
 * miscounts alike.
 *
 *   STAND_IN_FAIL=FUNCTION:CODE[:N]   that function returns CODE, from its Nth call on
 *   STAND_IN_VERSION=N                what cuptiGetVersion() gives
 *   STAND_IN_DRIVER_VERSION=N         what cuDriverGetVersion() gives
 *   STAND_IN_LAST_CALL=N              the driver is older than CUPTI, and has no call with a higher id
 *   STAND_IN_INSERT=WHERE:OFFSET      8 bytes are inserted into each `record` or `callback`, as a later
 *                                     release might do
 *   STAND_IN_RECORD_SIZE=N            what cuptiActivityGetStructSize() gives */
#ifndef ERGON_TESTS_STAND_IN_H
#define ERGON_TESTS_STAND_IN_H

#include <stdbool.h>

#include "stand_in_abi.h"

/* Starts each function that can fail. */
#define MAY_FAIL()                                                                                           \
    do {                                                                                                     \
        int code = stand_in_failure(__func__);                                                               \
        if (code)                                                                                            \
            return code;                                                                                     \
    } while (0)

int stand_in_failure(const char *function);
void stand_in_require(bool condition, const char *rule);

struct CUctx_st {
    CUdevice gpu;
    uint32_t id;
    bool has_own_kind;           /* of kernel record; it then supersedes the process's */
    CUpti_ActivityKind own_kind; /* 0 for none */
};

struct work {
    CUcontext context;
    uint64_t ns;
    const char *kernel;            /* NULL for a copy or fill */
    CUpti_ActivityMemcpyKind copy; /* UNKNOWN for a fill */
    uint32_t blocks;
    uint32_t threads;
    uint32_t stream;
    uint32_t correlation;
    bool in_graph;
    bool waits; /* until the kernel `releaser` runs */
};

/* How the driver reaches CUPTI. Each is NULL until that is loaded. */
extern struct stand_in_tool {
    void (*call_back)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void (*run)(const struct work *work);
    void (*release)(void);
} stand_in_tool;

/* Whether anything waits or is being captured, so that the GPU cannot be waited for. */
bool stand_in_is_tied_up(void);

/* Within CUPTI. Returns whether the kernel is counted. */
bool stand_in_count(const struct work *work);
void stand_in_context_ends(CUcontext context);

#endif
