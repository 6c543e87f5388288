/* Tasks that run one inside the other. Prints the bytes of stack that a level takes, in each way of nesting.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define DEPTH 1000

enum way {
    NO_TEAM,
    UNDEFERRED,
    FINAL,
    WAITED_FOR,
    THROTTLED
};

static uintptr_t frames[DEPTH];

static void descend(enum way way, int level) /* NOLINT(misc-no-recursion) */
{
    if (level == DEPTH)
        return;
    frames[level] = (uintptr_t)__builtin_frame_address(0);
    /* Data that is read after the next task was made must not be lost. */
    volatile int own = level;
#pragma omp task if (way != UNDEFERRED) final(way == FINAL) firstprivate(own)
    {
        descend(way, level + 1);
        if (own != level)
            abort();
    }
    if (way == WAITED_FOR) {
#pragma omp taskwait
    }
}

static void print_level(void)
{
    printf("%ld\n", (long)(frames[DEPTH - 2] - frames[DEPTH - 1]));
}

int main(void)
{
    descend(NO_TEAM, 0);
    print_level();
    for (enum way way = UNDEFERRED; way <= THROTTLED; way++) {
#pragma omp parallel num_threads(1)
        {
            /* libgomp defers no more once 64 tasks a thread are waiting. */
            for (int i = 0; way == THROTTLED && i < 1000; i++) {
#pragma omp task
                frames[0] = 0;
            }
            descend(way, 0);
        }
        print_level();
    }
    return 0;
}
