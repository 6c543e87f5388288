#include <ergon/ergon.h>

/* Not a macro, since each of these needs a line of its own. */
static inline __attribute__((always_inline)) void turn(void)
{
    ERGON_SPAN("step");
    {
        ERGON_SPAN("load");
    }
    ERGON_SPAN("conv");
    ERGON_SPAN("im2col");
}

#define NESTED_TURN() turn()
#define BEGIN(unit) ERGON_SPAN("step")
#define END(unit)
#include "harness.h"

int main(void)
{
    return serve();
}
