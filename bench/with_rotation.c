/* Units of about a microsecond, with a long one now and then. Each line of input asks for that many spans. */
#include <ergon/ergon.h>

#include <stdio.h>
#include <stdlib.h>

#include "now.h"

static __attribute__((noinline)) void work(long turns)
{
    for (unsigned long value = 3; turns; turns--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

int main(int argc, char **argv)
{
    /* With no argument, it finds how many turns make a microsecond, so that two runs can do the same. */
    if (argc < 2) {
        double start = now_ns();
        work(100000000);
        printf("%.0f\n", 1e11 / (now_ns() - start));
        return 0;
    }
    long turns = strtol(argv[1], NULL, 10);
    const ergon_id units[] = {ergon_name("load"), ergon_name("conv"), ergon_name("relu"),
                              ergon_name("store")};
    ergon_id rare = ergon_name("rare");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        long spans = strtol(line, NULL, 10);
        double start = now_ns();
        for (long i = 1; i <= spans; i++) {
            ergon_id unit = i < spans ? units[i % 4] : rare;
            ergon_begin(unit);
            work(i < spans ? turns : 200 * turns);
            ergon_end(unit);
        }
        printf("%f\n", (now_ns() - start) / (double)spans);
        fflush(stdout);
    }
    return 0;
}
