/* The agent for Intel's JIT profiling API, to which oneDNN reports each kernel that it generates. It puts the
 * names in a jitdump in memory, which the stack sampler learns of from its mapping. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/jitdump.h"

#define NAME_SIZE 512
#define DUMP_BYTES_MAX (16 << 20)

/* From jitprofiling.h */
#define SAMPLING_ON 1
#define METHOD_LOAD_FINISHED 13
#define METHOD_LOAD_FINISHED_V2 21
#define METHOD_LOAD_FINISHED_V3 22

/* The start of iJIT_Method_Load, in each version */
struct method {
    unsigned id;
    const char *name;
    void *address;
    unsigned size;
};

__attribute__((visibility("default"))) unsigned Initialize(void);
__attribute__((visibility("default"))) unsigned NotifyEvent(unsigned event, const struct method *method);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    pid_t pid;
    int fd;
    struct stat status;
    uint64_t size;
    bool is_full;
} dump = {.fd = -1};

/* The program may have closed the descriptor, and used its number again. */
static bool is_open(void)
{
    struct stat now;
    return fstat(dump.fd, &now) == 0 && now.st_dev == dump.status.st_dev && now.st_ino == dump.status.st_ino;
}

/* A child goes on running its parent's kernels, so its dump starts as a copy. */
static void start_dump(void)
{
    const struct jitdump_header header = {JITDUMP_MAGIC, .version = 1, .size = sizeof header};
    int parents = is_open() ? dump.fd : -1;
    dump.pid = getpid();
    dump.fd = file_park(memfd_create(JITDUMP_MEMFD, MFD_CLOEXEC));
    if (parents < 0 || !file_size_allowed(dump.size) ||
        sendfile(dump.fd, parents, &(off_t){0}, dump.size) != (ssize_t)dump.size) {
        dump.size = sizeof header;
        dump.is_full = file_write_at(dump.fd, &header, sizeof header, 0) != 0;
    }
    file_close(parents);
    fstat(dump.fd, &dump.status);
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.fd, 0);
    if (mapping != MAP_FAILED)
        madvise(mapping, 1, MADV_DONTFORK);
}

static void follow_fork(void)
{
    int saved_errno = errno;
    pthread_mutex_init(&lock, NULL);
    if (dump.pid)
        start_dump();
    errno = saved_errno;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, follow_fork);
}

static void append(const struct method *method)
{
    struct {
        struct jitdump_record header;
        struct jitdump_load load;
        char name[NAME_SIZE];
    } record = {{JITDUMP_CODE_LOAD, .timestamp = clock_monotonic_ns()}, .load.size = UINT64_MAX};
    /* The last record that fits leaves all addresses unnamed, since other code may come to them. */
    uint64_t needed = dump.size + 2 * sizeof record;
    dump.is_full = needed > DUMP_BYTES_MAX || !file_size_allowed(needed);
    if (!dump.is_full) {
        record.load.vma = record.load.address = (uintptr_t)method->address;
        record.load.size = method->size;
        memcpy(record.name, method->name, strnlen(method->name, NAME_SIZE - 1));
    }
    record.header.size = (uint32_t)(sizeof record - NAME_SIZE + strlen(record.name) + 1);
    if (file_write_at(dump.fd, &record, record.header.size, dump.size) == 0)
        dump.size += record.header.size;
}

unsigned Initialize(void)
{
    return SAMPLING_ON;
}

unsigned NotifyEvent(unsigned event, const struct method *method)
{
    if ((event != METHOD_LOAD_FINISHED && event != METHOD_LOAD_FINISHED_V2 &&
         event != METHOD_LOAD_FINISHED_V3) ||
        !method->name)
        return 1;
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (dump.pid != getpid() || !is_open())
        start_dump();
    if (!dump.is_full)
        append(method);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return 1;
}
