#include "cli/doctor/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/sampler/sensor.h"
#include "plan/plan.h"

/* A driver may take some seconds to wake each GPU. */
#define PATIENCE_S 30

static const struct check checks[] = {
    {"counters", "perf", "CPU time and page faults, from perf", .run = check_perf},
    {"counters", "kernel-mode", "what the kernel does for a thread", .run = check_kernel_mode},
    {"counters", "whole-cpu", "events of every process on a CPU", .run = check_whole_cpu},
    {"counters", "hardware", "cycles, instructions and other events of the CPU", .run = check_hardware},
    {"counters", "nmi-watchdog", "the use of every hardware counter", .run = check_watchdog},
    {"counters", "user-read", "hardware counters with no system call", .run = check_user_read},
    {"counters", "tracepoints", "the kernel's tracepoints", .run = check_tracepoints},
    {"counters", "breakpoints", "accesses to an address", .run = check_breakpoints},
    {"counters", "clock", "time from the CPU's counter", .run = check_clock},
    {"stacks", "sampling", "call stacks", .run = check_sampling},
    {"stacks", "process-memory", "Python's frames, and the stacks of blocked threads",
     .run = check_process_memory},
    {"devices", "cuda-driver", "NVIDIA's driver", .run = check_cuda_driver},
    {"devices", "cupti", "CUDA kernels and copies", .run = check_cupti},
    {"devices", "cuda-counters", "counters of CUDA kernels", .run = check_cuda_counters},
    {"devices", "rocm", "ROCm kernels", .run = check_rocm},
    {"devices", "opencl", "OpenCL kernels and transfers", .run = check_opencl},
    {"devices", "msprof", "Ascend's profiler", .run = check_msprof},
    {"libraries", "hooks", "programs that do not call ergon", .run = check_hooks},
    {"libraries", "libpfm", "this CPU's own event names", .run = check_libpfm},
    {"libraries", "pcre2", "filters of names", .run = check_pcre2},
    {"libraries", "demangler", "readable C++ names", .run = check_demangler},
    {"limits", "descriptors", "counters in many threads", .run = check_descriptors},
    {"limits", "locked-memory", "cheap reads in many threads", .run = check_locked_memory},
    {"limits", "file-size", "whole segments", .run = check_file_size},
    {"limits", "buffers", "records that survive a crash", .run = check_buffers},
    {"limits", "output", "runs in the current directory", .run = check_output},
};

bool check_at(size_t index, struct check *check)
{
    if (index < ARRAY_SIZE(checks)) {
        *check = checks[index];
        return true;
    }
    const struct sensor *sensor = sensor_table[index - ARRAY_SIZE(checks)];
    if (sensor)
        *check = (struct check){"sensors", sensor->name, sensor_subject(sensor->name), .sensor = sensor};
    return sensor != NULL;
}

struct shared {
    struct finding finding;
    bool is_done;
};

static _Noreturn void run_in_child(const struct check *check, struct shared *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* ergon's own libraries get loaded, and must not start a run. */
    unsetenv("ERGON");
    unsetenv("ERGON_MSPROF");
    unsetenv(PLAN_VARIABLE);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
        open("/dev/null", O_RDWR);
    }
    if (check->sensor)
        check_sensor(&shared->finding, check->sensor);
    else
        check->run(&shared->finding);
    shared->is_done = true;
    _exit(0);
}

/* Time is counted in sleeps, so that a suspended process is not taken for a hung one. */
static bool ends_in_time(pid_t child, int *status)
{
    for (uint64_t waited_ns = 0; waited_ns < PATIENCE_S * NS_PER_S; waited_ns += NS_PER_MS) {
        if (waitpid(child, status, WNOHANG) != 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
    /* One that hangs in the kernel may never end, so it is not waited for. */
    kill(child, SIGKILL);
    return false;
}

static void explain_ending(struct finding *finding, int status)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_SECCOMP_KILLS);
    else
        finding_explain(finding, STATUS_UNKNOWN, WARN_CHECK_CRASHED,
                        WIFSIGNALED(status) ? "signal" : "status",
                        WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

void check_run(const struct check *check, struct finding *finding)
{
    signal(SIGCHLD, SIG_DFL);
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    int status = 0;
    if (child == 0)
        run_in_child(check, shared);
    if (child < 0)
        finding_explain(finding, STATUS_UNKNOWN, WARN_CHECK_NOT_STARTED, file_error_text(errno));
    else if (!ends_in_time(child, &status))
        finding_explain(finding, STATUS_UNKNOWN, WARN_CHECK_HANGS, PATIENCE_S);
    else if (!shared->is_done)
        explain_ending(finding, status);
    else
        *finding = shared->finding;
    if (shared != MAP_FAILED)
        munmap(shared, sizeof *shared);
    if (machine.container[0] && finding_has(finding, "setting"))
        finding_advise(finding, WARN_CHANGE_ON_HOST);
}
