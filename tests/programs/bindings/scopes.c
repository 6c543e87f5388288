/* Leaves a block in each way that C has. Work after a block must not be in its span. */
#include <ergon/ergon.h>

#include "touch.h"

static int returns(int early)
{
    ERGON_SPAN_FUNCTION();
    if (early)
        return 1;
    touch_pages(100);
    return 0;
}

int main(void)
{
    static const char *const names[] = {"first", "second"};
    int next = 0;
    int turn = 0;
    ERGON_SPAN("main");
    returns(0);
    returns(1);
    for (turn = 0; turn < 10; turn++) {
        ERGON_SPAN("loop");
        if (turn == 0)
            continue;
        if (turn == 3)
            break;
        touch_pages(200);
    }
    while (next < 2) {
        ERGON_SPAN_ID(ergon_name(names[next++]));
        ERGON_SPAN("beside");
        touch_pages(300);
    }
    {
        ERGON_SPAN("jumps");
        if (next == 2)
            goto out;
        touch_pages(1000);
    }
out:
    touch_pages(500);
    return 0;
}
