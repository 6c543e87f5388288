#include "node/sensors/sensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/warnings/codes.h"

#define SPACE " \t\r\n"
/* How many milliseconds a file that is being rewritten may stay empty. */
#define EMPTY_TRIES 200

const char *sensor_root(void)
{
    return sysfs_root(".");
}

struct sensor_entry sensor_list(const char *directory_format, ...)
{
    struct sensor_entry entry = {0};
    FORMAT_VARARGS(vsnprintf, entry.path, sizeof entry.path - NAME_MAX - 1, directory_format);
    entry.listing = sysfs_list("%s", entry.path);
    entry.path[strlen(entry.path)] = '/';
    return entry;
}

bool sensor_next(struct sensor_entry *entry)
{
    if (!sysfs_next(&entry->listing))
        return false;
    entry->name = entry->listing.name;
    text_copy(strrchr(entry->path, '/') + 1, NAME_MAX + 1, entry->name);
    return true;
}

struct sensor_file *sensor_file_find(const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_VARARGS(vsnprintf, path, sizeof path, path_format);
    if (access(path, F_OK) != 0 && errno != EACCES)
        return NULL;
    struct sensor_file *file = heap_zeroed(1, sizeof *file);
    *file = (struct sensor_file){.path = heap_copy(path, sizeof path), .fd = -1};
    return file;
}

/* The kernel fails a read of a file that it has removed. Any other file system keeps the old contents. */
static bool is_current(const struct sensor_file *file)
{
    struct stat status;
    return file->fd >= 0 && (file->is_the_kernels || (fstat(file->fd, &status) == 0 && status.st_nlink));
}

static void reopen(struct sensor_file *file)
{
    struct statfs system = {0};
    file_close(file->fd);
    file->fd = file_open(file->path, O_RDONLY | O_NONBLOCK, 0);
    if (file->fd < 0)
        return;
    fstatfs(file->fd, &system);
    file->is_the_kernels = system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC;
}

/* Returns the length or a negative errno. */
static ssize_t read_once(struct sensor_file *file, char *text, size_t size)
{
    if (!is_current(file))
        reopen(file);
    if (file->fd < 0)
        return file->fd;
    ssize_t length = pread(file->fd, text, size, 0);
    if (length >= 0)
        return length;
    /* A driver that is loaded again makes a new file. */
    int error = -errno;
    file_close(file->fd);
    file->fd = -1;
    return error;
}

bool sensor_file_text(struct sensor_file *file, char *text, size_t size)
{
    ssize_t length = read_once(file, text, size - 1);
    for (int try = 0; !length && !file->is_the_kernels && !file->was_empty && try < EMPTY_TRIES; try++) {
        clock_sleep(NS_PER_MS);
        length = read_once(file, text, size - 1);
    }
    file->was_empty = !length;
    text[length < 0 ? 0 : length] = '\0';
    file->error = length < 0 ? (int)length : 0;
    return length >= 0;
}

enum sensor_result sensor_file_failed(const struct sensor_file *file)
{
    const char *remedy = "check its driver";
    if (file->error == -EACCES || file->error == -EPERM)
        remedy = file->remedy ? file->remedy : "ask an administrator to make it readable";
    else if (file->error == -ENOENT || file->error == -ENODEV)
        remedy = "it has vanished, so its device or driver was removed";
    if (file->error)
        sensor_explain(WARN_SENSOR_FILE_UNREADABLE, file->path, file_error_text(file->error), remedy);
    else
        sensor_explain(WARN_SENSOR_FILE_GARBLED, file->path);
    return SENSOR_FAILED;
}

const char *sensor_number_after(const char *text, const char *prefix, uint64_t *value)
{
    if (!text_starts_with(text, prefix))
        return NULL;
    text += strlen(prefix);
    text += strspn(text, SPACE);
    if (*text < '0' || *text > '9')
        return NULL;
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return errno ? NULL : end;
}

bool sensor_file_number(struct sensor_file *file, uint64_t *value)
{
    char text[128];
    if (!sensor_file_text(file, text, sizeof text))
        return false;
    const char *rest = sensor_number_after(text, "", value);
    rest = rest ? rest + strspn(rest, SPACE) : NULL;
    return rest && (!*rest || (file->unit && text_starts_with(rest, file->unit)));
}

enum sensor_result sensor_file_read(void *handle, uint64_t *raw)
{
    return sensor_file_number(handle, raw) ? SENSOR_READ : sensor_file_failed(handle);
}

void sensor_add_traffic(const char *part, const char *name, double bytes_per_step, struct sensor_file *file)
{
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_TRAFFIC, .part = part, .name = name},
        .scale = bytes_per_step,
    };
    if (file)
        sensor_add_channel(&channel, file);
}

bool sensor_number_in(const char *directory, const char *name, uint64_t *value)
{
    char text[64];
    return file_read_text(text, sizeof text, "%s/%s", directory, name) > 0 && text_to_u64(text, value);
}

/* The numbers are the kernel's X86_VENDOR_ constants. */
enum cpu_vendor sensor_cpu_vendor(void)
{
    char text[64];
    uint64_t vendor = 0;
    file_read_text(text, sizeof text, "%s/devices/system/cpu/modalias", sensor_root());
    if (!sensor_number_after(text, "cpu:type:x86,ven", &vendor))
        return CPU_OTHER;
    return vendor == 0 ? CPU_INTEL : vendor == 2 || vendor == 9 ? CPU_AMD : CPU_OTHER;
}
