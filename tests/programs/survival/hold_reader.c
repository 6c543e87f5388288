/* Preloaded, it holds a reader just after it has first opened a file that matches $HOLD_1, and again for
 * $HOLD_2. It creates `held-N`, and goes on once that is removed. */
#include "shim.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>

static long intercept(struct system_call call)
{
    static atomic_int next = 1;
    long result = pass_on(call);
    int saved_errno = errno;
    int number = next;
    char name[32];
    snprintf(name, sizeof name, "HOLD_%d", number);
    const char *pattern = call.number == SYS_openat ? getenv(name) : NULL;
    if (pattern && fnmatch(pattern, (const char *)call.arguments[1], 0) == 0 &&
        atomic_compare_exchange_strong(&next, &number, number + 1)) {
        snprintf(name, sizeof name, "held-%d", number);
        close(creat(name, 0600));
        while (access(name, F_OK) == 0)
            usleep(1000);
    }
    errno = saved_errno;
    return result;
}
