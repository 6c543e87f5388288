#include "cli/unhooked.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "events/launcher.h"
#include "hooks/names.h"

#define FIRST_PERIOD_NS (10 * NS_PER_MS)
#define LAST_PERIOD_NS (2 * NS_PER_S)
/* Looking takes at most one part in this many of a core. */
#define COST_RATIO 100
#define STAT_START_OF_STACK 28

static const struct runtime {
    const char *hook; /* NULL if it needs none */
    const char *title;
    const char *libraries[3]; /* parts of their paths */
    const char *static_sign;  /* text in a program that has it linked in */
    bool needs_only_variables;
} runtimes[] = {
    {"pytorch", "PyTorch", .libraries = {"/libtorch_cpu.so"}},
    {"mpi", "MPI", .libraries = {"/libmpi.so", "/libmpich.so"}},
    {"openmp", "OpenMP", {"/libgomp", "/libomp", "/libiomp5"}, .static_sign = "\nlibgomp: "},
    {"boehm", "the Boehm collector", {"/libgc.so"}, .static_sign = "GC Warning: "},
    {"cuda", "CUDA", {"/libcuda.so"}, .needs_only_variables = true},
    {"rocm", "ROCm", {"/libhsa-runtime64.so"}, .needs_only_variables = true},
    {"opencl", "OpenCL", {"/libOpenCL.so"}, .needs_only_variables = true},
    {NULL, "ergon's Python package", {"/ergon/_core."}, .needs_only_variables = true},
};

struct process {
    int pid;
    char program[PATH_MAX];
    char *maps;
};

/* Returns all of a text file in /proc for free(), or NULL. */
static char *read_whole(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    if (file && getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

static int open_in_proc(const struct process *process, const char *name)
{
    char path[PATH_MAX];
    file_path(path, "/proc/%d/%s", process->pid, name);
    return file_open(path, O_RDONLY, 0);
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
static bool has_cleared_environment(const struct process *process)
{
    char path[PATH_MAX];
    file_path(path, "/proc/%d/environ", process->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *entry = NULL;
    size_t size = 0;
    bool is_cleared = true;
    while (is_cleared && getdelim(&entry, &size, '\0', file) > 0)
        is_cleared = !text_starts_with(entry, "ERGON_HOOKS=") && !text_starts_with(entry, "ERGON=");
    free(entry);
    fclose(file);
    /* One that has just ended shows no environment either. */
    return is_cleared && auxiliary_value(process, AT_PHDR);
}

static const char *find_shared_runtime(const struct process *process)
{
    for (const struct runtime *runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes); runtime++)
        for (size_t i = 0; i < ARRAY_SIZE(runtime->libraries) && runtime->libraries[i]; i++)
            if (is_wanted(runtime) && strstr(process->maps, runtime->libraries[i]) &&
                (!runtime->needs_only_variables || has_cleared_environment(process)))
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
    return strstr(process->maps, "/libergon.so") &&
           (auxiliary_value(process, AT_SECURE) ||
            (auxiliary_value(process, AT_EUID) != geteuid() && has_cleared_environment(process)));
}

/* The kernel maps a dynamic program's loader before it gives the program a stack. */
static bool is_static(const struct process *process)
{
    return !strstr(process->maps, ".so");
}

static const char *cause_of(const struct process *process)
{
    unsigned char identity[EI_NIDENT];
    read_start(process, "exe", identity, sizeof identity);
    if (identity[EI_CLASS] == ELFCLASS32)
        return "it is a 32-bit program; build it for 64 bits";
    if (auxiliary_value(process, AT_SECURE))
        return "it is setuid or setgid, or has capabilities; run a copy without those";
    if (is_static(process))
        return "it is linked statically; link it with shared libraries";
    if (strstr(process->maps, "musl"))
        return "it is linked with musl; build it with glibc";
    return "it was started without ergon's environment; pass on LD_PRELOAD and the ERGON_ variables";
}

/* Returns whether the process needs no second look. */
static bool judge(struct unhooked *unhooked, const struct process *process, struct meta_writer *meta)
{
    if (strstr(process->maps, "/" PRELOAD_LIBRARY) || string_set_find(&unhooked->judged, process->program))
        return true;
    const char *runtime = has_lost_libergon(process) ? "libergon" : find_shared_runtime(process);
    /* A dynamic program may load a runtime later, or be about to load the stub. */
    if (!runtime && !is_static(process))
        return false;
    runtime = runtime ? runtime : find_static_runtime(process);
    string_set_add(&unhooked->judged, process->program);
    if (!runtime || unhooked->losses++ >= LAUNCHER_LOSSES_MAX)
        return true;
    char text[LAUNCHER_MESSAGE_SIZE];
    snprintf(text, sizeof text, "process %d (%.64s) has %s, which was not recorded: %s", process->pid,
             basename(process->program), runtime, cause_of(process));
    meta_write(meta, &(struct meta_entry){.kind = BLOCK_LOSS, .text = text});
    return true;
}

/* An exec moves the stack. Returns false while one is under way, or if the process may not be looked at. */
static bool name_image(int pid, char *image, size_t size)
{
    char stat[1024];
    uint64_t stack = 0;
    file_read_text(stat, sizeof stat, "/proc/%d/stat", pid);
    file_stat_field(stat, STAT_START_OF_STACK, &stack);
    snprintf(image, size, "%d %" PRIx64, pid, stack);
    return stack != 0;
}

static void look_at(struct unhooked *unhooked, int pid, struct meta_writer *meta)
{
    char image[64];
    if (!name_image(pid, image, sizeof image) || string_set_find(&unhooked->settled, image))
        return;
    struct process process = {.pid = pid};
    char path[PATH_MAX];
    file_path(path, "/proc/%d/exe", pid);
    if (readlink(path, process.program, sizeof process.program - 1) < 0)
        return;
    file_path(path, "/proc/%d/maps", pid);
    process.maps = read_whole(path);
    /* The list is cut short if the process ends, or is another program's after an exec. */
    char again[sizeof image];
    bool is_whole = process.maps && name_image(pid, again, sizeof again) && strcmp(image, again) == 0 &&
                    strstr(process.maps, "[stack]");
    if (is_whole && judge(unhooked, &process, meta))
        string_set_add(&unhooked->settled, image);
    free(process.maps);
}

static void look_at_tree(struct unhooked *unhooked, int command, struct meta_writer *meta)
{
    VECTOR(int) pids = {0};
    *VECTOR_PUSH(&pids) = command;
    for (size_t i = 0; i < pids.count; i++) {
        look_at(unhooked, pids.items[i], meta);
        char pattern[PATH_MAX];
        file_path(pattern, "/proc/%d/task/*/children", pids.items[i]);
        glob_t lists = {0};
        glob(pattern, GLOB_NOSORT, NULL, &lists);
        for (size_t j = 0; j < lists.gl_pathc; j++) {
            char *list = read_whole(lists.gl_pathv[j]);
            int child;
            for (char *next = list; next && (child = (int)strtol(next, &next, 10)) > 0;)
                *VECTOR_PUSH(&pids) = child;
            free(list);
        }
        globfree(&lists);
    }
    free(pids.items);
}

uint64_t unhooked_look(struct unhooked *unhooked, pid_t command, struct meta_writer *meta)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (now_ns >= unhooked->next_ns) {
        if (unhooked->period_ns)
            look_at_tree(unhooked, command, meta);
        uint64_t cost_ns = clock_monotonic_ns() - now_ns;
        unhooked->period_ns = min_u64(max_u64(unhooked->period_ns * 5 / 4, FIRST_PERIOD_NS), LAST_PERIOD_NS);
        unhooked->next_ns = now_ns + max_u64(unhooked->period_ns, cost_ns * COST_RATIO);
    }
    return (unhooked->next_ns - now_ns) / NS_PER_MS + 1;
}

void unhooked_free(struct unhooked *unhooked)
{
    string_set_free(&unhooked->settled);
    string_set_free(&unhooked->judged);
}
