/* burner COUNTER_FILE UNITS: runs 1 ms units that draw 100 W and 30 W, and plays their energy sensor.
 * Prints the joules that each really drew. */
#include <ergon/ergon.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define UNIT_US 1000
#define SENSOR_PERIOD_US 50

static int counter;
static long energy_uj[2];

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void burn(int hot)
{
    for (long start_us = now_us(), last_us = start_us; last_us - start_us < UNIT_US;) {
        long elapsed_us = now_us() - last_us;
        if (elapsed_us < SENSOR_PERIOD_US)
            continue;
        last_us += elapsed_us;
        energy_uj[hot] += elapsed_us * (hot ? 100 : 30);
        char text[32];
        int length = snprintf(text, sizeof text, "%ld\n", energy_uj[0] + energy_uj[1]);
        if (pwrite(counter, text, (size_t)length, 0) != length)
            exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || (counter = open(argv[1], O_WRONLY)) < 0)
        return 2;
    ergon_id units[] = {ergon_name("cool"), ergon_name("hot")};
    unsigned seed = 1;
    for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
        /* The mix drifts, so that the delays of a busy machine do not drown the signal. */
        int hot = rand_r(&seed) % 100 < (i / 170 % 2 ? 90 : 10);
        ergon_begin(units[hot]);
        burn(hot);
        ergon_end(units[hot]);
    }
    printf("%f %f\n", (double)energy_uj[1] / 1e6, (double)energy_uj[0] / 1e6);
    return 0;
}
