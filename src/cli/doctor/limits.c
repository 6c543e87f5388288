/* Checks of what a recording thread takes: each is taken as the thread would take it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/doctor/checks.h"
#include "events/counters/perf.h"
#include "format/record/buffer.h"
#include "format/record/layout.h"
#include "plan/plan.h"
#include "plan/quantity.h"

/* Enough for the default events and a segment. */
#define DESCRIPTORS_A_THREAD 8
#define LEAST_THREADS 16
#define RING_PAGES 2
#define RINGS_WANTED 256
#define KIB 1024

static void advise_of_hard_limit(struct finding *finding, int resource, uint64_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_max < wanted)
        finding_advise(finding, WARN_RAISE_HARD_LIMIT);
}

void check_descriptors(struct finding *finding)
{
    uint64_t threads = max_u64((uint64_t)machine.cpus, LEAST_THREADS);
    uint64_t wanted = threads * DESCRIPTORS_A_THREAD;
    uint64_t taken = 0;
    while (taken < wanted && file_park(file_open("/dev/null", O_RDONLY, 0)) >= 0)
        taken++;
    uint64_t limit = machine_limit(RLIMIT_NOFILE);
    finding_detail(finding, "ergon may take %" PRIu64 " of %" PRIu64 " descriptors, and a thread about %d",
                   limit / FILE_LIMIT_SHARE, limit, DESCRIPTORS_A_THREAD);
    if (taken == wanted)
        return;
    uint64_t enough = 2 * wanted * FILE_LIMIT_SHARE;
    finding_explain(finding, taken < DESCRIPTORS_A_THREAD ? STATUS_UNAVAILABLE : STATUS_LIMITED,
                    WARN_FEW_DESCRIPTORS, taken, threads, enough);
    advise_of_hard_limit(finding, RLIMIT_NOFILE, enough);
}

void check_locked_memory(struct finding *finding)
{
    struct event user_only = {.exclude_kernel = true, .exclude_hypervisor = true};
    struct event_encoding dummy = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    struct perf_event_attr attributes = perf_attributes(&user_only, &dummy);
    attributes.disabled = 1;
    uint64_t ring_bytes = RING_PAGES * (uint64_t)getpagesize();
    uint64_t share_bytes =
        machine.has_cap_ipc_lock ? UINT64_MAX : machine_limit(RLIMIT_MEMLOCK) / LOCKED_LIMIT_SHARE;
    unsigned rings = 0;
    for (int fd; rings < RINGS_WANTED && (fd = perf_open(&attributes, 0, -1)) >= 0; rings++) {
        /* The mapping keeps the event alive. */
        bool is_mapped = (rings + 1) * ring_bytes <= share_bytes &&
                         mmap(NULL, ring_bytes, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED;
        file_close(fd);
        if (is_mapped)
            continue;
        uint64_t enough = LOCKED_LIMIT_SHARE * ring_bytes * RINGS_WANTED;
        finding_detail(finding, "further threads call read() at each boundary");
        finding_explain(finding, STATUS_LIMITED, WARN_LITTLE_LOCKED_MEMORY, rings, enough / KIB);
        advise_of_hard_limit(finding, RLIMIT_MEMLOCK, enough);
        return;
    }
    if (rings)
        finding_detail(finding, "at least %u threads can map perf's pages", rings);
    else
        finding_explain(finding, STATUS_ABSENT, "without perf events, ergon locks no memory");
}

void check_file_size(struct finding *finding)
{
    /* A segment is closed at the first block that takes it over its size. */
    if (file_size_allowed(SEGMENT_BYTES_DEFAULT + BUFFER_SIZE))
        return;
    uint64_t limit_kib = machine_limit(RLIMIT_FSIZE) / KIB;
    if (file_size_allowed(2UL * BUFFER_SMALL_SIZE))
        finding_explain(finding, STATUS_LIMITED, WARN_FILE_LIMIT_BELOW_SEGMENT, limit_kib);
    else
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_FILE_LIMIT_TOO_LOW, limit_kib);
    advise_of_hard_limit(finding, RLIMIT_FSIZE, UINT64_MAX);
}

/* Makes a hidden directory in `parent`. Returns 0 or an errno. */
static int make_scratch(char path[PATH_MAX], const char *parent)
{
    if (file_path(path, "%s/.ergon-doctor-XXXXXX", parent) != 0)
        return ENAMETOOLONG;
    return mkdtemp(path) ? 0 : errno;
}

void check_buffers(struct finding *finding)
{
    char run[PATH_MAX];
    if (make_scratch(run, "/tmp") && make_scratch(run, "/dev/shm") && make_scratch(run, ".")) {
        finding_explain(finding, STATUS_UNKNOWN, WARN_NO_SCRATCH_DIRECTORY);
        return;
    }
    const char *chosen = plan_settings_from_environment().buffer_directory;
    char place[PATH_MAX] = "";
    /* A run would create it, but a check leaves nothing behind. */
    bool is_to_be_made = chosen && access(chosen, F_OK) != 0 && errno == ENOENT;
    if (chosen && !is_to_be_made)
        file_absolute_path(place, chosen);
    struct buffer_pool pool;
    struct buffer_pool_request request = {.place = place,
                                          .directory = run,
                                          .run_id = layout_random_id(),
                                          .lane_count = 1,
                                          .size = BUFFER_SMALL_SIZE};
    int error = is_to_be_made ? -ENOENT : buffer_pool_create(&pool, &request);
    if (!error) {
        buffer_pool_remove(pool.name);
        buffer_pool_unmap(&pool);
    }
    rmdir(run);

    if (is_to_be_made)
        finding_explain(finding, STATUS_UNKNOWN, WARN_BUFFER_DIR_MISSING);
    else if (!error)
        finding_detail(finding, "in %s",
                       buffer_pool_is_segment(pool.name) ? "System V shared memory"
                       : chosen                          ? place
                                                         : BUFFER_PLACE);
    else if (error == -EFBIG)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_FILE_LIMIT_BELOW_BUFFER);
    else if (chosen)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_BUFFER_DIR_UNUSABLE, chosen,
                        file_error_text(error));
    else
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_SHARED_MEMORY);
}

void check_output(struct finding *finding)
{
    char path[PATH_MAX];
    bool has_parent = access(LAYOUT_DEFAULT_PARENT, F_OK) == 0;
    int error = make_scratch(path, has_parent ? LAYOUT_DEFAULT_PARENT : ".");
    if (!error)
        rmdir(path);
    else
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_OUTPUT_UNWRITABLE,
                        has_parent ? LAYOUT_DEFAULT_PARENT : "the current one", file_error_text(error));
}
