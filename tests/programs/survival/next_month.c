/* Preloaded, it makes what cannot be backdated look old. */
#include <time.h>

#define MONTH_S (30L * 24 * 60 * 60)

__attribute__((visibility("default"))) time_t time(time_t *result)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (result)
        *result = now.tv_sec + MONTH_S;
    return now.tv_sec + MONTH_S;
}
