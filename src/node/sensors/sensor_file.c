#include "node/sensors/sensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"
#include "base/warnings/codes.h"

#define SPACE " \t\r\n"
/* How many milliseconds a file that is being rewritten may stay empty. */
#define EMPTY_TRIES 200

const char *sensor_root(void)
{
    return sysfs_root(".");
}

struct path_walk {
    const char *directory;
    name_visitor *visit;
    void *context;
};

static void visit_path(void *context, const char *name)
{
    const struct path_walk *walk = context;
    char path[PATH_MAX];
    if (file_path(path, "%s/%s", walk->directory, name) == 0)
        walk->visit(walk->context, path);
}

void sensor_each_path(const char *subdirectory, name_visitor *visit, void *context)
{
    char directory[PATH_MAX];
    if (file_path(directory, "%s/%s", sensor_root(), subdirectory) == 0)
        sysfs_each_entry(directory, visit_path, &(struct path_walk){directory, visit, context});
}

struct sensor_file *sensor_file_find(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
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
    return file->fd >= 0 &&
           (file->is_the_kernels || (stat(file->path, &status) == 0 && status.st_ino == file->inode));
}

static void reopen(struct sensor_file *file)
{
    struct stat status = {0};
    struct statfs system = {0};
    file_close(file->fd);
    file->fd = file_open(file->path, O_RDONLY | O_NONBLOCK, 0);
    if (file->fd < 0)
        return;
    fstat(file->fd, &status);
    fstatfs(file->fd, &system);
    file->inode = status.st_ino;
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

static void explain_error(struct sensor_context *context, const struct sensor_file *file, int error)
{
    const char *remedy = "check its driver";
    if (error == -EACCES || error == -EPERM)
        remedy = file->remedy ? file->remedy : "ask an administrator to make it readable";
    else if (error == -ENOENT || error == -ENODEV)
        remedy = "it has vanished, so its device or driver was removed";
    sensor_explain(context, WARN_SENSOR_FILE_UNREADABLE, file->path, file_error_text(error), remedy);
}

bool sensor_file_text(struct sensor_context *context, struct sensor_file *file, char *text, size_t size)
{
    ssize_t length = read_once(file, text, size - 1);
    for (int try = 0; !length && !file->is_the_kernels && !file->was_empty && try < EMPTY_TRIES; try++) {
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
        length = read_once(file, text, size - 1);
    }
    file->was_empty = !length;
    text[length < 0 ? 0 : length] = '\0';
    if (length < 0 && context)
        explain_error(context, file, (int)length);
    return length >= 0;
}

enum sensor_result sensor_file_garbled(struct sensor_context *context, const struct sensor_file *file)
{
    if (context)
        sensor_explain(context, WARN_SENSOR_FILE_GARBLED, file->path);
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

bool sensor_file_number(struct sensor_context *context, struct sensor_file *file, uint64_t *value)
{
    char text[128];
    if (!sensor_file_text(context, file, text, sizeof text))
        return false;
    const char *rest = sensor_number_after(text, "", value);
    rest = rest ? rest + strspn(rest, SPACE) : NULL;
    if (rest && (!*rest || (file->unit && text_starts_with(rest, file->unit))))
        return true;
    sensor_file_garbled(context, file);
    return false;
}

enum sensor_result sensor_file_read(struct sensor_context *context, void *state, void *handle, uint64_t *raw)
{
    (void)state;
    return sensor_file_number(context, handle, raw) ? SENSOR_READ : SENSOR_FAILED;
}

void sensor_add_traffic(struct sensor_context *context, const char *part, const char *name,
                        double bytes_per_step, struct sensor_file *file)
{
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_TRAFFIC, .part = part, .name = name},
        .scale = bytes_per_step,
    };
    if (file)
        sensor_add_channel(context, &channel, file);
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
