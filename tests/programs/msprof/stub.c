/* Stands in for a link stub of CANN, which has every symbol and complains on stdout when it is called. */
#include <stdio.h>

#define REFUSING(name)                                                                                       \
    int name(void)                                                                                           \
    {                                                                                                        \
        puts("a stub was called");                                                                           \
        return 100039;                                                                                       \
    }

REFUSING(aclprofInit)
REFUSING(aclprofFinalize)
REFUSING(aclprofStart)
REFUSING(aclprofStop)
REFUSING(aclprofDestroyConfig)
REFUSING(aclrtGetDevice)

void *aclprofCreateConfig(void)
{
    return NULL;
}
