/* The share of all CPUs' time that was spent working. */
#include "node/sensors/sensor_file.h"

/* The kernel counts in hundredths of a second, and a share of fewer than this many is mostly rounding. */
#define TICKS_MIN 8
#define MILLION 1000000

/* The columns of /proc/stat. Guests' time, which follows, is already in the first two. */
enum column {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    COLUMN_COUNT
};

struct ticks {
    uint64_t busy;
    uint64_t all;
};

static void open_utilisation(void)
{
    struct sensor_file *file = sensor_file_find("/proc/stat");
    struct meta_channel about = {.quantity = QUANTITY_UTILISATION, .part = "cpus", .name = "utilisation"};
    if (file)
        sensor_add_channel(&(struct sensor_channel){.about = about}, file);
}

static bool parse_ticks(const char *text, struct ticks *ticks)
{
    for (enum column column = USER; column < COLUMN_COUNT; column++) {
        uint64_t value = 0;
        text = sensor_number_after(text, column == USER ? "cpu " : " ", &value);
        if (!text)
            return false;
        ticks->all += value;
        ticks->busy += column == IDLE || column == IOWAIT || column == STEAL ? 0 : value;
    }
    return true;
}

static enum sensor_result read_utilisation(void *handle, uint64_t *raw)
{
    static struct ticks last;
    struct ticks now = {0};
    char text[256];
    if (!sensor_file_text(handle, text, sizeof text) || !parse_ticks(text, &now))
        return sensor_file_failed(handle);
    /* The sums can fall when a CPU goes offline. */
    if (!last.all || now.all < last.all)
        last = now;
    uint64_t all = now.all - last.all;
    if (all < TICKS_MIN)
        return SENSOR_NOTHING_NEW;
    *raw = min_u64(excess(now.busy, last.busy), all) * MILLION / all;
    last = now;
    return SENSOR_READ;
}

const struct sensor sensor_cpu_utilisation = {
    .name = "cpu",
    .open = open_utilisation,
    .read = read_utilisation,
    .measures_no_energy = true,
};
