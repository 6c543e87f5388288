#include "launch/unrecorded_processes.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text/boolean.h"
#include "base/warnings/codes.h"
#include "hooks/core/names.h"
#include "job/launcher_socket.h"

/* A Python wheel's copy has a hash in its name. */
#define LIBRARY(name) "*/lib" name "?(-+([[:xdigit:]])).so*([!/])"
#define ANY_LIBRARY "*.so?([. ]*([!/]))"

static const struct runtime {
    const char *hook; /* NULL if it needs none */
    const char *title;
    const char *libraries[3]; /* patterns for their paths */
    const char *static_sign;  /* text in a program that has it linked in */
    bool needs_only_variables;
} runtimes[] = {
    {"pytorch", "PyTorch", .libraries = {LIBRARY("torch_cpu")}},
    {"mpi", "MPI", .libraries = {LIBRARY("mpi"), LIBRARY("mpich")}},
    {"openmp", "OpenMP", {LIBRARY("gomp"), LIBRARY("omp"), LIBRARY("iomp5")}, .static_sign = "\nlibgomp: "},
    {"boehm", "the Boehm collector", {LIBRARY("gc")}, .static_sign = "GC Warning: "},
    {"cuda", "CUDA", {LIBRARY("cuda")}, .needs_only_variables = true},
    {"rocm", "ROCm", {LIBRARY("hsa-runtime64")}, .needs_only_variables = true},
    {"opencl", "OpenCL", {LIBRARY("OpenCL")}, .needs_only_variables = true},
    {NULL, "ergon's Python package", {"*/ergon/_core.*"}, .needs_only_variables = true},
};

enum environment {
    ENVIRONMENT_KEPT, /* or unknown */
    ENVIRONMENT_LACKS_STUB,
    ENVIRONMENT_CLEARED,
    ENVIRONMENT_SAYS_OFF,
};

struct process {
    int pid;
    enum environment environment;
    char program[PATH_MAX];
    struct string_set code; /* the files that it has mapped to run, and not only to read */
};

static int open_in_proc(const struct process *process, const char *name)
{
    AUTO_FREE char *path = heap_format("/proc/%d/%s", process->pid, name);
    return file_open(path, O_RDONLY, 0);
}

/* Returns all of a text file in /proc for free(), or NULL. */
static char *read_whole(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

/* Returns false if the list is cut short, as it is when the process ends. */
static bool list_code(struct process *process)
{
    AUTO_FREE char *path = heap_format("/proc/%d/maps", process->pid);
    AUTO_FREE char *maps = read_whole(path);
    bool is_whole = maps && strstr(maps, "[stack]");
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        const char *file = strchr(line, '/');
        if (file && line[strcspn(line, " ") + strlen(" rw")] == 'x')
            string_set_add(&process->code, file);
    }
    return is_whole;
}

static bool runs(const struct process *process, const char *pattern)
{
    VECTOR_EACH(file, &process->code.strings)
        if (fnmatch(pattern, *file, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static void read_start(const struct process *process, const char *name, void *data, size_t size)
{
    int fd = open_in_proc(process, name);
    memset(data, 0, size);
    file_read(fd, data, size);
    file_close(fd);
}

static uint64_t auxiliary_value(const struct process *process, uint64_t type)
{
    Elf64_auxv_t vector[64];
    read_start(process, "auxv", vector, sizeof vector);
    for (size_t i = 0; i < ARRAY_SIZE(vector); i++)
        if (vector[i].a_type == type)
            return vector[i].a_un.a_val;
    return 0;
}

static bool is_wanted(const struct runtime *runtime)
{
    return !runtime->hook || hook_is_listed(getenv("ERGON_HOOKS"), runtime->hook);
}

/* Either variable shows that the user has said what to record. */
static enum environment environment_of(const struct process *process)
{
    AUTO_FREE char *path = heap_format("/proc/%d/environ", process->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return ENVIRONMENT_KEPT;
    AUTO_FREE char *entry = NULL;
    bool is_cleared = true;
    bool is_on = true;
    bool has_stub = false;
    for (size_t size = 0; getdelim(&entry, &size, '\0', file) > 0;) {
        bool is_switch = text_starts_with(entry, "ERGON=");
        is_cleared &= !is_switch && !text_starts_with(entry, "ERGON_HOOKS=");
        has_stub |= text_starts_with(entry, "LD_PRELOAD=") && strstr(entry, PRELOAD_LIBRARY);
        if (is_switch)
            boolean_parse(entry + strlen("ERGON="), &is_on);
    }
    fclose(file);
    if (!is_on)
        return ENVIRONMENT_SAYS_OFF;
    return is_cleared ? ENVIRONMENT_CLEARED : has_stub ? ENVIRONMENT_KEPT : ENVIRONMENT_LACKS_STUB;
}

static const char *find_shared_runtime(const struct process *process)
{
    for (const struct runtime *runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes); runtime++)
        for (size_t i = 0; i < ARRAY_SIZE(runtime->libraries) && runtime->libraries[i]; i++)
            if (is_wanted(runtime) && runs(process, runtime->libraries[i]) &&
                (!runtime->needs_only_variables || process->environment == ENVIRONMENT_CLEARED))
                return runtime->title;
    return NULL;
}

static const char *find_static_runtime(const struct process *process)
{
    int fd = open_in_proc(process, "exe");
    struct stat status;
    size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    file_close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    const char *found = NULL;
    for (const struct runtime *runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes); runtime++)
        if (!found && runtime->static_sign && is_wanted(runtime) &&
            memmem(bytes, size, runtime->static_sign, strlen(runtime->static_sign)))
            found = runtime->title;
    munmap(bytes, size);
    return found;
}

/* libergon needs no hook, but takes no plan across a change of privileges. */
static bool has_lost_libergon(const struct process *process)
{
    return runs(process, LIBRARY("ergon")) &&
           (auxiliary_value(process, AT_SECURE) ||
            (auxiliary_value(process, AT_EUID) != geteuid() && process->environment == ENVIRONMENT_CLEARED));
}

/* The kernel maps a dynamic program's loader before it says where the program's code starts. */
static bool is_static(const struct process *process)
{
    return !runs(process, ANY_LIBRARY);
}

/* Returns a row of the table of warnings. */
static const char *cause_of(const struct process *process)
{
    unsigned char identity[EI_NIDENT];
    read_start(process, "exe", identity, sizeof identity);
    if (identity[EI_CLASS] == ELFCLASS32)
        return WARN_PROGRAM_IS_32_BIT;
    if (auxiliary_value(process, AT_SECURE))
        return WARN_PROGRAM_IS_SETUID;
    if (is_static(process))
        return WARN_PROGRAM_IS_STATIC;
    if (runs(process, "*musl*"))
        return WARN_PROGRAM_USES_MUSL;
    if (process->environment == ENVIRONMENT_KEPT)
        return WARN_LIBRARIES_UNREADABLE;
    return WARN_ENVIRONMENT_CLEARED;
}

/* Returns whether the process needs no second look. */
static bool judge(struct unrecorded *unrecorded, const struct process *process, struct meta_writer *meta)
{
    if (runs(process, "*/" PRELOAD_LIBRARY "*") || process->environment == ENVIRONMENT_SAYS_OFF ||
        string_set_find(&unrecorded->judged, process->program))
        return true;
    const char *runtime = has_lost_libergon(process) ? "libergon" : find_shared_runtime(process);
    /* A dynamic program may load a runtime later, or be about to load the stub. */
    if (!runtime && !is_static(process))
        return false;
    runtime = runtime ? runtime : find_static_runtime(process);
    string_set_add(&unrecorded->judged, process->program);
    if (!runtime || unrecorded->losses++ >= LAUNCHER_LOSSES_MAX)
        return true;
    char text[LAUNCHER_MESSAGE_SIZE];
    warning_format(text, sizeof text, WARN_RUNTIME_NOT_RECORDED, process->pid, basename(process->program),
                   runtime, warning_of((char[WARNING_SIZE]){0}, cause_of(process)));
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_LOSS, .text = text});
    return true;
}

/* An exec moves the stack. Returns false while one is under way, or if the process may not be looked at. */
static bool name_image(int pid, char *image, size_t size)
{
    struct proc_stat stat;
    proc_stat_read(&stat, "%d", pid);
    snprintf(image, size, "%d %" PRIx64, pid, stat.fields[STAT_START_OF_STACK]);
    return stat.fields[STAT_START_OF_CODE] && stat.fields[STAT_START_OF_STACK];
}

void unrecorded_look(struct unrecorded *unrecorded, pid_t pid, struct meta_writer *meta)
{
    char image[64];
    if (!name_image(pid, image, sizeof image) || string_set_find(&unrecorded->settled, image))
        return;
    struct process process = {.pid = pid};
    AUTO_FREE char *path = heap_format("/proc/%d/exe", pid);
    if (readlink(path, process.program, sizeof process.program - 1) < 0)
        return;
    process.environment = environment_of(&process);
    /* What was read is cut short if the process ends, or is another program's after an exec. */
    char again[sizeof image];
    bool is_whole = list_code(&process) && name_image(pid, again, sizeof again) && strcmp(image, again) == 0;
    if (is_whole && judge(unrecorded, &process, meta))
        string_set_add(&unrecorded->settled, image);
    string_set_free(&process.code);
}

void unrecorded_free(struct unrecorded *unrecorded)
{
    string_set_free(&unrecorded->settled);
    string_set_free(&unrecorded->judged);
}
