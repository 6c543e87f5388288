/* Stands in for a runtime that generates code. Its arguments are steps:
 *   run SLOT MILLISECONDS   runs the code in one of a few slots
 *   sweep COUNT NAME        runs so many pieces of new code, and only then names them in its perf map
 *   map SLOT NAME           appends a line to its perf map
 *   load SLOT NAME          writes a jitdump's record, after one with the line 7 of NAME.src
 *   move SLOT SLOT          writes another
 *   flush                   lets those reach the file
 *   notify SLOT NAME        tells the agent of Intel's JIT profiling API, if there is one
 *   fork COUNT              takes the next so many steps, of three words each, in a child, and waits
 *   reopen PATH             puts that file in the place of each open descriptor above 2
 *   sh COMMAND              runs it, with the map's path in $MAP and the first slot's address in $CODE */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLOT_BYTES 64

#if defined(__aarch64__)
static const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
static const uint8_t count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

static char *code;
static FILE *dump;

static uint64_t slot(const char *word)
{
    return (uintptr_t)code + SLOT_BYTES * strtoul(word, NULL, 10);
}

static void begin_record(uint32_t id, size_t size)
{
    if (!dump) {
        char path[64];
        snprintf(path, sizeof path, "jit-%d.dump", getpid());
        if (!(dump = fopen(path, "w+")) ||
            mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
            err(1, "%s", path);
        fwrite((uint32_t[10]){0x4A695444, 1, 40, 0, 0, (uint32_t)getpid()}, 40, 1, dump);
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    fwrite((uint32_t[]){id, (uint32_t)size + 16}, 8, 1, dump);
    fwrite(&(uint64_t){(uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec}, 8, 1, dump);
}

static void load(uint64_t address, const char *name)
{
    begin_record(2, 32 + strlen(name) + sizeof ".src");
    fwrite((uint64_t[]){address, 1, address, 7}, 32, 1, dump);
    fprintf(dump, "%s.src%c", name, 0);
    begin_record(0, 40 + strlen(name) + 1 + SLOT_BYTES);
    fwrite((uint64_t[]){0, address, address, SLOT_BYTES, 0}, 40, 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, SLOT_BYTES, 1, dump);
}

static void map(uint64_t address, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "a");
    if (!file)
        err(1, "%s", path);
    fprintf(file, "%llx %x %s\n", (unsigned long long)address, SLOT_BYTES, name);
    fclose(file);
}

/* As ittapi's jitprofiling.c and oneDNN do. */
static void notify(uint64_t address, const char *name)
{
    const char *path = getenv("INTEL_JIT_PROFILER64");
    void *agent = path ? dlopen(path, RTLD_LAZY) : NULL;
    if (!agent || ((unsigned (*)(void))dlsym(agent, "Initialize"))() != 1)
        return;
    uint64_t method[8] = {1, (uintptr_t)name, address, SLOT_BYTES};
    ((unsigned (*)(unsigned, void *))dlsym(agent, "NotifyEvent"))(13, method);
}

static void reopen(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT, 0600);
    for (int fd = 3; fd < 2048; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            dup2(file, fd);
}

static void run(uint64_t address, long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        ((void (*)(long))address)(400000);
}

/* So that a test can remove it. */
static void announce_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    setenv("MAP", path, 1);
    puts(path);
}

static void sweep(size_t count, const char *name)
{
    size_t size = count * SLOT_BYTES;
    char *pieces = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += SLOT_BYTES)
        memcpy(pieces + at, count_down, sizeof count_down);
    __builtin___clear_cache(pieces, pieces + size);
    for (size_t at = 0; at < size; at += SLOT_BYTES)
        ((void (*)(long))(pieces + at))(400000);
    for (size_t at = 0; at < size; at += SLOT_BYTES)
        map((uintptr_t)pieces + at, name);
}

int main(int count, char **words)
{
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < 4096; at += SLOT_BYTES)
        memcpy(code + at, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + 4096);
    char text[64];
    snprintf(text, sizeof text, "%llx", (unsigned long long)slot("0"));
    setenv("CODE", text, 1);
    announce_map();
    for (char **word = words + 1; word < words + count; word += 3) {
        if (strcmp(*word, "run") == 0) {
            run(slot(word[1]), strtol(word[2], NULL, 10));
        } else if (strcmp(*word, "sweep") == 0) {
            sweep(strtoul(word[1], NULL, 10), word[2]);
        } else if (strcmp(*word, "map") == 0) {
            map(slot(word[1]), word[2]);
        } else if (strcmp(*word, "load") == 0) {
            load(slot(word[1]), word[2]);
        } else if (strcmp(*word, "move") == 0) {
            begin_record(1, 48);
            fwrite((uint64_t[]){0, slot(word[2]), slot(word[1]), slot(word[2]), SLOT_BYTES, 0}, 48, 1, dump);
        } else if (strcmp(*word, "notify") == 0) {
            notify(slot(word[1]), word[2]);
        } else if (strcmp(*word, "reopen") == 0) {
            reopen((word--)[1]);
        } else if (strcmp(*word, "fork") == 0) {
            fflush(stdout);
            long steps = strtol((word--)[1], NULL, 10);
            if (fork() == 0) {
                announce_map();
                count = (int)(word - words + 3 + 3 * steps);
            } else if (wait(NULL) > 0) {
                word += 3 * steps;
            }
        } else if (strcmp(*word, "flush") == 0) {
            fflush(dump);
            word -= 2;
        } else if (system((word--)[1]) != 0) { /* NOLINT(cert-env33-c) */
            errx(1, "a command failed");
        }
    }
    return 0;
}
