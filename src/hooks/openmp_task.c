/* The runtime copies a task's data and writes into it, so nothing can travel there. Each body gets a
 * numbered stand-in instead. */
#include "hooks/openmp_task.h"

#include <stdatomic.h>
#include <stdint.h>

#include "base/util.h"
#include "hooks/openmp_region.h"
#include "hooks/warn.h"

#define STAND_IN_COUNT 256

static _Atomic(gomp_body *) bodies[STAND_IN_COUNT];

static NOINLINE void run_task(void *data, unsigned number)
{
    bool was_waiting = region_work();
    gomp_body *body = atomic_load(&bodies[number]);
    body(data);
    if (was_waiting)
        region_wait();
}

/* clang-format off */
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_NUMBER(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
#define DEFINE_STAND_IN(number) static void stand_in_##number(void *data) { run_task(data, number); }
#define LIST_STAND_IN(number) stand_in_##number,

EACH_NUMBER(DEFINE_STAND_IN)
static gomp_body *const stand_ins[STAND_IN_COUNT] = {EACH_NUMBER(LIST_STAND_IN)};
/* clang-format on */

gomp_body *task_wrap(gomp_body *body)
{
    for (unsigned probe = 0; probe < STAND_IN_COUNT; probe++) {
        unsigned number = ((uintptr_t)body / 16 + probe) % STAND_IN_COUNT;
        gomp_body *holder = atomic_load(&bodies[number]);
        if ((!holder && atomic_compare_exchange_strong(&bodies[number], &holder, body)) || holder == body)
            return stand_ins[number];
    }
    HOOK_WARN_ONCE("the program has more than 256 OpenMP task constructs; where a thread ran the others at a "
                   "barrier, they count as waiting");
    return body;
}
