/* Keeps changing a secret on its stack; or with an argument, reads the clock through the vDSO. */
#define RUN_NS 200000000
#include "timed.h"

static REAL void keep_secret(void)
{
    static unsigned long noise = 1;
    volatile unsigned long secret[512];
    for (int i = 0; i < STEPS; i++) {
        noise = noise * 6364136223846793005UL + 1442695040888963407UL;
        secret[i % 512] = i % 8 ? noise : 0x544552434553UL; /* "SECRET" */
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    ROUNDS
    {
        if (argc == 1)
            keep_secret();
        for (int i = 0; argc > 1 && i < 100000; i++)
            clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    }
    return 0;
}
