#include "stacks/jit/jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/jitdump.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/binaries/mapped_file.h"
#include "stacks/jit/code_name.h"

/* An address with no name yet gets a frame of its own, to be renamed. A frame is never given back, so these
 * limit them on a node. The second is for runtimes that would have begun their map by now. */
#define PLACEHOLDERS_MAX 40000
#define UNLIKELY_PLACEHOLDERS_MAX 2000
#define CODE_ALIGNMENT 16
#define RETRIES_MAX 3

#define LINE_FRAMES_MAX (1 << 16)
#define MISSING_RETRY_NS (100 * NS_PER_MS)
#define FILE_TIME_STEP_NS (20 * NS_PER_MS)
#define TAIL_BYTES 256

/* A JVM's last samples have no names if it has ended by the time that they are unwound. */
#define UNNAMED_TO_WARN_NS (200 * NS_PER_MS)

enum runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_ONEDNN, /* a later one outranks it */
    RUNTIME_JAVA,
    RUNTIME_NODE
};

struct placeholder {
    uint64_t address;
    uint64_t time_ns;
    uint32_t frame;
    uint32_t retries;
};

struct jit {
    struct sample_writer *writer;
    pid_t pid;
    pid_t inner_pid;
    uint64_t since_ns;
    enum runtime runtime;
    struct jit *parent; /* its own reader of the names that it inherited at a fork, or NULL */

    bool has_looked;
    bool is_reachable;
    int tmp; /* the process's /tmp if that is not ours, or -1 */
    uid_t owner;
    uint64_t start_wall_ns;
    uint64_t next_refresh_ns;

    struct code_file map;
    uint64_t map_tail; /* a hash of what was read last */
    bool has_own_map;
    struct code_file dump;
    struct code_file hook_dump;
    struct map line_frames;

    VECTOR(struct placeholder) placeholders;
    struct map placeholder_frames;
    uint64_t first_unnamed_ns;
    uint64_t last_unnamed_ns;
};

static const struct stack_frame unnamed = {.kind = FRAME_GENERATED, .function = GENERATED_CODE};
static uint64_t placeholders_made;

struct jit *jit_new(struct sample_writer *writer, struct jit_process process, struct jit *parent)
{
    struct jit *jit = heap_zeroed(1, sizeof *jit);
    *jit = (struct jit){writer,           process.pid,      process.inner_pid ?: process.pid,
                        process.since_ns, .parent = parent, .tmp = -1,
                        .map.fd = -1,     .dump.fd = -1,    .hook_dump.fd = -1};
    return jit;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static enum runtime runtime_of(const char *path)
{
    const char *name = base_name(path);
    if (text_starts_with(name, "libjvm.so"))
        return RUNTIME_JAVA;
    if (text_starts_with(name, "libdnnl.so") || text_starts_with(name, "libtorch_cpu.so"))
        return RUNTIME_ONEDNN;
    bool is_node =
        strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 || text_starts_with(name, "libnode.so");
    return is_node ? RUNTIME_NODE : RUNTIME_UNKNOWN;
}

bool jit_is_dump(const char *name)
{
    return text_starts_with(name, "jit-") && strstr(name, ".dump");
}

bool jit_wants_mapping(const char *path)
{
    return runtime_of(path) || jit_is_dump(base_name(path));
}

static uint64_t written_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

/* Takes note of what will be gone when the process has ended. */
static void look_at_process(struct jit *jit)
{
    if (jit->has_looked)
        return;
    jit->has_looked = true;
    struct proc_stat stat_fields;
    uint64_t age = excess(clock_monotonic_ns(), jit->since_ns);
    if (!jit->since_ns && proc_stat_read(&stat_fields, "%d", jit->pid) == 0)
        age = proc_age_ns(stat_fields.fields[STAT_START_TIME]);
    jit->start_wall_ns = excess(clock_wall_ns(), age + FILE_TIME_STEP_NS);

    AUTO_FREE char *status = heap_format("/proc/%d/status", jit->pid);
    AUTO_FREE char *tmp = heap_format("/proc/%d/root/tmp", jit->pid);
    struct stat theirs;
    struct stat ours;
    bool is_alive = stat(tmp, &theirs) == 0;
    jit->owner = is_alive ? (uid_t)proc_number(status, "Uid") : geteuid();
    jit->is_reachable = is_alive || jit->pid == jit->inner_pid;
    if (is_alive &&
        (stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)) {
        jit->tmp = file_open(tmp, O_PATH | O_DIRECTORY, 0);
        jit->is_reachable = jit->tmp >= 0;
    }
}

/* Anybody can put a file or a link in /tmp. */
static int open_if_trusted(const struct jit *jit, const char *path)
{
    struct stat link;
    struct stat status;
    if (lstat(path, &link) != 0 || (link.st_uid != jit->owner && link.st_uid != geteuid()))
        return -1;
    int fd = regular_file_open(&status, "%s", path);
    if (fd >= 0 && status.st_uid != link.st_uid) {
        close(fd);
        return -1;
    }
    return fd;
}

void jit_add_mapping(struct jit *jit, const char *path)
{
    look_at_process(jit);
    if (runtime_of(path)) {
        jit->runtime = max_u64(jit->runtime, runtime_of(path));
        return;
    }
    struct code_file *dump = &jit->dump;
    for (struct jit *each = jit->parent; each; each = each->parent)
        if (each->inner_pid == strtol(base_name(path) + strlen("jit-"), NULL, 10))
            dump = &each->dump;
    AUTO_FREE char *under_root = heap_format("/proc/%d/root%s", jit->pid, path);
    if (dump->fd < 0)
        dump->fd = open_if_trusted(jit, under_root);
    if (dump->fd < 0 && jit->is_reachable && jit->tmp < 0)
        dump->fd = open_if_trusted(jit, path);
    jit->next_refresh_ns = 0;
}

static void close_file(struct code_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    code_map_clear(&file->map);
}

bool jit_is_hook_dump(const char *path)
{
    return text_starts_with(path, "/memfd:" JITDUMP_MEMFD);
}

void jit_set_hook_dump(struct jit *jit, int fd)
{
    close_file(&jit->hook_dump);
    jit->hook_dump = (struct code_file){.fd = fd};
    jit->next_refresh_ns = 0;
}

static uint64_t tail_of(const struct code_file *file)
{
    char tail[TAIL_BYTES] = {0};
    size_t size = min_u64(file->read, sizeof tail);
    return size && pread(file->fd, tail, size, (off_t)(file->read - size)) > 0 ? hash_bytes(tail, size) : 0;
}

/* Returns whether it has anything new. A map from before the process is passed over, since a runtime may
 * append to it. */
static bool refresh_map(struct jit *jit)
{
    struct code_file *map = &jit->map;
    struct stat status;
    if (map->fd >= 0 && fstat(map->fd, &status) == 0 && status.st_nlink == 0 && !jit->has_own_map) {
        close(map->fd);
        map->fd = -1;
    }
    if (map->fd < 0 && jit->is_reachable) {
        AUTO_FREE char *path = jit->tmp < 0
                                   ? heap_format("/tmp/perf-%d.map", jit->inner_pid)
                                   : heap_format("/proc/self/fd/%d/perf-%d.map", jit->tmp, jit->inner_pid);
        map->fd = open_if_trusted(jit, path);
    }
    if (map->fd < 0 || fstat(map->fd, &status) != 0)
        return false;
    if (tail_of(map) != jit->map_tail) {
        code_map_clear(&map->map);
        map->read = 0;
    }
    uint64_t before = map->read;
    map->size = (uint64_t)status.st_size;
    jit->has_own_map = written_ns(&status) >= jit->start_wall_ns;
    if (jit->has_own_map)
        perf_map_read(map);
    else
        map->read = map->size;
    jit->map_tail = tail_of(map);
    return jit->has_own_map && map->read != before;
}

static bool refresh_dump(struct code_file *dump)
{
    struct stat status;
    if (dump->fd < 0 || fstat(dump->fd, &status) != 0 || (uint64_t)status.st_size == dump->size)
        return false;
    dump->size = (uint64_t)status.st_size;
    return true;
}

static struct code_range *find_range(struct jit *jit, uint64_t address, uint64_t time_ns,
                                     const struct code_file **file)
{
    struct code_range *range = NULL;
    for (; jit && !range; time_ns = jit->since_ns ?: time_ns, jit = jit->parent) {
        jitdump_read(&jit->dump, time_ns);
        jitdump_read(&jit->hook_dump, time_ns);
        struct code_file *files[] = {&jit->dump, &jit->map, &jit->hook_dump};
        for (size_t i = 0; i < ARRAY_SIZE(files) && !range; i++) {
            *file = files[i];
            range = code_map_find(&files[i]->map, address, time_ns);
        }
    }
    return range;
}

static void describe(const struct jit *jit, const struct code_file *file, const struct code_range *range,
                     uint64_t address, struct code_name *name, char source[CODE_NAME_SIZE])
{
    ssize_t got = pread(file->fd, name->text, sizeof name->text - 1, (off_t)range->name_at);
    name->text[got < 0 ? 0 : got] = '\0';
    name->text[strcspn(name->text, "\r\n")] = '\0';
    code_name_parse(name, jit->runtime == RUNTIME_JAVA);
    if (!name->frame.function[0])
        name->frame = unnamed;
    if (range->lines_at && jitdump_line(file, range, address, name->frame.file, source, &name->frame.line))
        name->frame.file = source;
}

static void rename_placeholders(struct jit *jit)
{
    size_t kept = 0;
    map_free(&jit->placeholder_frames);
    VECTOR_EACH(placeholder, &jit->placeholders) {
        const struct code_file *file = NULL;
        const struct code_range *range = find_range(jit, placeholder->address, placeholder->time_ns, &file);
        struct code_name name;
        char source[CODE_NAME_SIZE];
        if (range) {
            describe(jit, file, range, placeholder->address, &name, source);
            sample_writer_rename(jit->writer, placeholder->frame, &name.frame);
        } else if (jit->dump.fd >= 0 || ++placeholder->retries < RETRIES_MAX) {
            map_put(&jit->placeholder_frames, placeholder->address / CODE_ALIGNMENT, placeholder->frame);
            jit->placeholders.items[kept++] = *placeholder;
        }
    }
    jit->placeholders.count = kept;
}

/* A runtime that is still writing has told of the code in any earlier sample, unless it holds that back. */
static void refresh(struct jit *jit)
{
    jit->next_refresh_ns = clock_monotonic_ns();
    /* The hook tells of code before it runs, so only a dump that is new can name an earlier sample. */
    bool has_grown = refresh_dump(&jit->hook_dump) && !jit->hook_dump.read;
    for (struct jit *each = jit; each; each = each->parent) {
        look_at_process(each);
        has_grown |= refresh_map(each);
        has_grown |= refresh_dump(&each->dump);
    }
    if (has_grown)
        rename_placeholders(jit);
    if (jit->map.fd < 0 && jit->dump.fd < 0 && jit->hook_dump.fd < 0)
        jit->next_refresh_ns += MISSING_RETRY_NS;
}

static uint32_t placeholder_frame(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    jit->first_unnamed_ns = jit->first_unnamed_ns ?: time_ns;
    jit->last_unnamed_ns = time_ns;
    uint32_t id = map_get(&jit->placeholder_frames, address / CODE_ALIGNMENT);
    bool is_likely = !jit->runtime || jit->runtime == RUNTIME_JAVA || jit->has_own_map || jit->dump.fd >= 0;
    if (id || placeholders_made >= (is_likely ? PLACEHOLDERS_MAX : UNLIKELY_PLACEHOLDERS_MAX))
        return id ? id : sample_writer_frame(jit->writer, &unnamed);
    struct stack_frame unique = unnamed;
    unique.offset = ++placeholders_made;
    id = sample_writer_frame(jit->writer, &unique);
    map_put(&jit->placeholder_frames, address / CODE_ALIGNMENT, id);
    *VECTOR_PUSH(&jit->placeholders) = (struct placeholder){address, time_ns, id, 0};
    return id;
}

uint32_t jit_frame(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    if (time_ns >= jit->next_refresh_ns)
        refresh(jit);
    const struct code_file *file = NULL;
    struct code_range *range = find_range(jit, address, time_ns, &file);
    if (!range)
        return placeholder_frame(jit, address, time_ns);
    uint64_t key = address ^ hash_u64(range->name_at);
    uint32_t id = range->lines_at ? map_get(&jit->line_frames, key) : range->frame;
    if (id)
        return id;
    struct code_name name;
    char source[CODE_NAME_SIZE];
    describe(jit, file, range, address, &name, source);
    range->frame = id = sample_writer_frame(jit->writer, &name.frame);
    if (jit->line_frames.count == LINE_FRAMES_MAX)
        map_free(&jit->line_frames);
    if (range->lines_at)
        map_put(&jit->line_frames, key, id);
    return id;
}

static bool has_names(const struct jit *jit)
{
    while (jit && !jit->has_own_map && jit->dump.fd < 0 && jit->hook_dump.fd < 0)
        jit = jit->parent;
    return jit;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    if (jit->placeholders.count)
        refresh(jit);
    /* Some runtimes tell of code only after it has run. */
    if (jit->placeholders.count && jit->dump.fd >= 0) {
        jitdump_read(&jit->dump, UINT64_MAX);
        rename_placeholders(jit);
    }
    if (jit->runtime && jit->last_unnamed_ns > jit->first_unnamed_ns + UNNAMED_TO_WARN_NS && !has_names(jit))
        sample_writer_warn(jit->writer, jit->runtime == RUNTIME_JAVA   ? warning_new(WARN_JAVA_UNNAMED)
                                        : jit->runtime == RUNTIME_NODE ? warning_new(WARN_NODE_UNNAMED)
                                                                       : warning_new(WARN_ONEDNN_UNNAMED));
    map_free(&jit->line_frames);
    map_free(&jit->placeholder_frames);
    free(jit->placeholders.items);
    for (struct jit *parent; jit; jit = parent) {
        parent = jit->parent;
        close_file(&jit->map);
        close_file(&jit->dump);
        close_file(&jit->hook_dump);
        if (jit->tmp >= 0)
            close(jit->tmp);
        free(jit);
    }
}
