/* The files in /sys and /proc that sensors read again and again. */
#ifndef ERGON_NODE_SENSORS_SENSOR_FILE_H
#define ERGON_NODE_SENSORS_SENSOR_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "base/containers/map.h"
#include "events/sysfs.h"
#include "node/sampler/sensor.h"

struct sensor_file {
    char *path;
    const char *remedy; /* for a lack of permission, or NULL */
    const char *unit;   /* what may follow a number, or NULL */
    int fd;
    int error;           /* of the last read: a negative errno, or 0 */
    bool is_the_kernels; /* otherwise it may be replaced or rewritten under the reader */
    bool was_empty;
};

/* $ERGON_SYSFS_ROOT or "/sys". What the former lacks is absent, so that two machines never mix. */
const char *sensor_root(void);

enum cpu_vendor {
    CPU_OTHER,
    CPU_INTEL,
    CPU_AMD, /* Hygon too */
};

enum cpu_vendor sensor_cpu_vendor(void);

/* One entry after another of a directory, in byte order. */
struct sensor_entry {
    char path[PATH_MAX];
    const char *name; /* lasts until the next step */
    struct sysfs_listing listing;
};

/* Call sensor_next() before each entry, and go on until it returns false. */
struct sensor_entry sensor_list(const char *directory_format, ...) PRINTF_LIKE(1);
bool sensor_next(struct sensor_entry *entry);

/* Returns NULL if there is no such file. Whatever else is wrong with it shows when it is read. */
struct sensor_file *sensor_file_find(const char *path_format, ...) PRINTF_LIKE(1);

/* The first reads as much as fits. */
bool sensor_file_text(struct sensor_file *file, char *text, size_t size);
bool sensor_file_number(struct sensor_file *file, uint64_t *value);

/* Explains why the last read failed, or else that the file holds something unexpected. */
enum sensor_result sensor_file_failed(const struct sensor_file *file);

/* A sensor's `read`, for channels whose handles are files that hold a number. */
enum sensor_result sensor_file_read(void *handle, uint64_t *raw);

/* Adds a counter of traffic, whose handle is `file`, unless that is NULL. */
void sensor_add_traffic(const char *part, const char *name, double bytes_per_step, struct sensor_file *file);

/* Reads a number that is needed only once. */
bool sensor_number_in(const char *directory, const char *name, uint64_t *value);

/* Parses the decimal number after `prefix`. Returns what follows it, or NULL. */
const char *sensor_number_after(const char *text, const char *prefix, uint64_t *value);

#endif
