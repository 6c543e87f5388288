#include "timed.h"

static INLINED void inlined(void)
{
    SPIN(3 * STEPS); /* line: inlined */
}

static REAL void caller(void)
{
    TIME("inlined", inlined());
    TIME("caller", SPIN(STEPS)); /* line: caller */
}

/* GCC makes it cloned.constprop.0. */
static REAL void cloned(unsigned long steps, int unused)
{
    (void)unused;
    SPIN(steps); /* line: cloned */
}

int main(void)
{
    ROUNDS
    {
        caller();
        TIME("cloned", cloned(2 * STEPS, 1));
    }
    return 0;
}
