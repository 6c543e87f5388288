/* What the stand-ins for GPU libraries share. A test steers them with files in the directory $STAND_IN. */
#ifndef ERGON_TESTS_STAND_IN_H
#define ERGON_TESTS_STAND_IN_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* ergon's declarations against the vendor's. */
#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_SIZE(ours, theirs)                                                                              \
    _Static_assert(sizeof(struct ours) == sizeof(theirs) && _Alignof(struct ours) == _Alignof(theirs), #ours)
#define SAME_FIELD(ours, our_field, theirs, their_field)                                                     \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field) &&                      \
                       sizeof(((struct ours *)0)->our_field) == sizeof(((theirs *)0)->their_field),          \
                   #ours "." #our_field)

/* The number in a file, or 0. */
static inline long setting(const char *name)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%s/%s", getenv("STAND_IN"), name);
    FILE *file = fopen(text, "r");
    if (!file)
        return 0;
    long value = fgets(text, sizeof text, file) ? strtol(text, NULL, 0) : 0;
    fclose(file);
    return value;
}

/* Counters stand still until the test's command says that it has worked. */
static inline uint64_t counter(uint64_t start, uint64_t gain)
{
    return start + gain * (uint64_t)setting("work");
}

/* A call returns the status that the file of its name holds, and hangs for -1. */
static inline int fault(const char *call)
{
    while (setting(call) == -1)
        pause();
    return (int)setting(call);
}

#endif
