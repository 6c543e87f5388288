/* One PAPI_read at each boundary, of the events named as arguments, at most four. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static int event_set = PAPI_NULL;
static long long counts[4];

static void check(int result)
{
    if (result == PAPI_OK)
        return;
    fprintf(stderr, "PAPI: %s\n", PAPI_strerror(result));
    exit(1);
}

#define BEGIN(unit) check(PAPI_read(event_set, counts))
#define END(unit) check(PAPI_read(event_set, counts))
#include "harness.h"

int main(int argc, char **argv)
{
    check(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT ? PAPI_OK : PAPI_EINVAL);
    check(PAPI_create_eventset(&event_set));
    for (int i = 1; i < argc && i <= 4; i++)
        check(PAPI_add_named_event(event_set, argv[i]));
    check(PAPI_start(event_set));
    return serve();
}
