/* Spends time in known ways, and prints what its own clocks and the scheduler say of it, as "NAME NS" lines.
 * Usage: known_time WORKLOAD [COUNT [MICROSECONDS]] */
#include <ergon/ergon.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS_MAX 1000

/* It does its work in its own frame, and calls nothing else for long. */
#define WORKER(name)                                                                                         \
    static __attribute__((noinline)) void name(clockid_t clock, uint64_t until_ns)                           \
    {                                                                                                        \
        while (now(clock) < until_ns)                                                                        \
            for (int i = 0; i < (clock == CLOCK_MONOTONIC ? 1000 : 200000); i++)                             \
                __asm__ volatile("" : : "r"(#name));                                                         \
    }

static long count;
static uint64_t length_ns;
static _Atomic uint64_t runnable_ns;
static _Atomic uint64_t threads_cpu_ns;
static char **arguments;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void tell(const char *name, uint64_t ns)
{
    printf("%s %" PRIu64 "\n", name, ns);
    fflush(stdout);
}

WORKER(major_part)
WORKER(minor_part)

static uint64_t spin(void (*worker)(clockid_t, uint64_t), uint64_t ns)
{
    uint64_t start_ns = now(CLOCK_THREAD_CPUTIME_ID);
    worker(CLOCK_THREAD_CPUTIME_ID, start_ns + ns);
    return now(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static uint64_t wait_for_cpu_ns(void)
{
    char text[80] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        return 0;
    close(fd);
    return strtoull(strchr(text, ' '), NULL, 10);
}

static void *count_thread(void)
{
    runnable_ns += wait_for_cpu_ns();
    threads_cpu_ns += now(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void run_threads(void *(*run)(void *), long thread_count)
{
    static pthread_t threads[THREADS_MAX];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], &attributes, run, (void *)i) != 0)
            exit(1);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void compute(void)
{
    uint64_t major_ns = 0;
    uint64_t minor_ns = 0;
    for (long i = 0; i < count; i++) {
        major_ns += spin(major_part, length_ns * 3 / 4);
        minor_ns += spin(minor_part, length_ns / 4);
    }
    tell("major_part", major_ns);
    tell("minor_part", minor_ns);
}

/* It keeps step with the clock, until it has had the CPU for `count` periods. */
static void periodic(void)
{
    while (now(CLOCK_THREAD_CPUTIME_ID) < (uint64_t)count * length_ns) {
        uint64_t start_ns = now(CLOCK_MONOTONIC) / length_ns * length_ns;
        major_part(CLOCK_MONOTONIC, start_ns + length_ns * 3 / 4);
        minor_part(CLOCK_MONOTONIC, start_ns + length_ns);
    }
}

static __attribute__((noinline)) uint64_t read_zeros(int zeros, uint64_t ns)
{
    static char buffer[2 << 20];
    uint64_t start_ns = now(CLOCK_THREAD_CPUTIME_ID);
    while (now(CLOCK_THREAD_CPUTIME_ID) < start_ns + ns)
        if (read(zeros, buffer, sizeof buffer) < 0)
            exit(1);
    return now(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static _Atomic uint64_t reading_ns;

static void *compute_and_read(void *unused)
{
    (void)unused;
    int zeros = open("/dev/zero", O_RDONLY);
    for (long i = 0; i < count; i++) {
        ergon_begin(ergon_name("computes"));
        spin(major_part, length_ns * 2 / 3);
        ergon_end(ergon_name("computes"));
        ergon_begin(ergon_name("reads"));
        reading_ns += read_zeros(zeros, length_ns / 3);
        ergon_end(ergon_name("reads"));
    }
    return count_thread();
}

static void kernel(void)
{
    run_threads(compute_and_read, 3);
    tell("read_zeros", reading_ns);
}

#define SLEEPER(name)                                                                                        \
    static __attribute__((noinline)) uint64_t name(uint64_t ns)                                              \
    {                                                                                                        \
        uint64_t start_ns = now(CLOCK_MONOTONIC) - wait_for_cpu_ns();                                        \
        usleep((useconds_t)(ns / 1000));                                                                     \
        __asm__ volatile("" : : "r"(#name));                                                                 \
        return now(CLOCK_MONOTONIC) - wait_for_cpu_ns() - start_ns;                                          \
    }

SLEEPER(long_wait)
SLEEPER(short_wait)

static void sleeps(void)
{
    uint64_t long_ns = 0;
    uint64_t short_ns = 0;
    for (long i = 0; i < count; i++) {
        long_ns += long_wait(length_ns * 3 / 4);
        short_ns += short_wait(length_ns / 4);
    }
    tell("long_wait", long_ns);
    tell("short_wait", short_ns);
}

static void seldom_sleeps(void)
{
    uint64_t short_ns = 0;
    for (long i = 0; i < count; i++) {
        spin(major_part, 8 * length_ns);
        short_ns += short_wait(length_ns);
    }
    tell("short_wait", short_ns);
}

static _Atomic uint64_t asleep_ns;

/* A batch thread that wakes preempts nobody, and so waits for a CPU without having been preempted. */
static void *work_and_nap(void *unused)
{
    (void)unused;
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (long i = 0; i < count; i++) {
        spin(major_part, length_ns);
        asleep_ns += short_wait(length_ns);
    }
    return count_thread();
}

static void crowd(void)
{
    keep_to_one_cpu();
    run_threads(work_and_nap, 4);
    tell("short_wait", asleep_ns);
}

/* They take turns on one CPU, and all move to another now and then. */
static void *work_and_move(void *unused)
{
    (void)unused;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (long i = 0; i < count; i++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        for (int cpu = 0, skipped = (int)(now(CLOCK_MONOTONIC) / (20 * length_ns) % 2);
             skipped >= 0 && cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed) && skipped-- == 0)
                CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        spin(major_part, length_ns);
        sched_yield();
    }
    return count_thread();
}

static void moves(void)
{
    run_threads(work_and_move, 2);
}

static void *stay_idle(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "idler");
    asleep_ns += long_wait(length_ns);
    return count_thread();
}

static void idle(void)
{
    run_threads(stay_idle, count);
    tell("long_wait", asleep_ns);
}

static int pipes[2][2];

static void *pass_byte(void *side)
{
    int mine = side != NULL;
    char byte = 0;
    for (long i = 0; i < count; i++)
        if ((mine && write(pipes[0][1], &byte, 1) != 1) || read(pipes[mine][0], &byte, 1) != 1 ||
            (!mine && write(pipes[1][1], &byte, 1) != 1))
            exit(1);
    return count_thread();
}

/* Then it sleeps, and computes. */
static void switches(void)
{
    keep_to_one_cpu();
    if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0)
        exit(1);
    run_threads(pass_byte, 2);
    tell("long_wait", long_wait(length_ns));
    tell("major_part", spin(major_part, length_ns));
}

static void *work_briefly(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "brief");
    spin(major_part, length_ns);
    return count_thread();
}

static void threads(void)
{
    for (long i = 0; i < count; i++)
        run_threads(work_briefly, 1);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void empty_threads(void)
{
    for (long i = 0; i < count; i++)
        run_threads(do_nothing, 1);
}

static void *serve(void *unused)
{
    uint64_t start_ns = now(CLOCK_THREAD_CPUTIME_ID);
    ergon_begin(ergon_name("request"));
    major_part(CLOCK_MONOTONIC, now(CLOCK_MONOTONIC) + length_ns);
    ergon_end(ergon_name("request"));
    threads_cpu_ns += now(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return unused;
}

static void serves(void)
{
    ergon_begin(ergon_name("accept"));
    for (long i = 0; i < count; i++)
        run_threads(serve, 1);
    ergon_end(ergon_name("accept"));
    tell("accept", now(CLOCK_THREAD_CPUTIME_ID));
}

static void alternates(void)
{
    uint64_t major_ns = 0;
    for (long i = 0; i < count; i++) {
        for (int j = 0; j < 300; j++)
            run_threads(do_nothing, 1);
        major_ns += spin(major_part, length_ns);
    }
    tell("major_part", major_ns);
}

static void forks(void)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            spin(minor_part, length_ns);
            _exit(0);
        }
        wait(NULL);
    }
}

static _Atomic uint64_t parts_ns[2];

/* spin() looks at its clock too seldom for this, and that clock is a system call. */
static void *work_in_two_parts(void *unused)
{
    (void)unused;
    uint64_t start_ns = now(CLOCK_THREAD_CPUTIME_ID);
    major_part(CLOCK_MONOTONIC, now(CLOCK_MONOTONIC) + length_ns * 3 / 4);
    uint64_t middle_ns = now(CLOCK_THREAD_CPUTIME_ID);
    minor_part(CLOCK_MONOTONIC, now(CLOCK_MONOTONIC) + length_ns / 4);
    parts_ns[0] += middle_ns - start_ns;
    parts_ns[1] += now(CLOCK_THREAD_CPUTIME_ID) - middle_ns;
    return NULL;
}

static void short_threads(void)
{
    for (long i = 0; i < count; i++)
        run_threads(work_in_two_parts, 1);
    tell("major_part", parts_ns[0]);
    tell("minor_part", parts_ns[1]);
}

/* Each computes, and then spends as long in the kernel. getrusage() cannot tell: a process that no
 * scheduler's tick has met has only user time. */
static void short_processes(void)
{
    static char buffer[64 << 10];
    int zeros = open("/dev/zero", O_RDONLY);
    uint64_t *sums_ns =
        mmap(NULL, 2 * sizeof *sums_ns, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            uint64_t start_ns = now(CLOCK_THREAD_CPUTIME_ID);
            major_part(CLOCK_MONOTONIC, now(CLOCK_MONOTONIC) + length_ns / 2);
            uint64_t middle_ns = now(CLOCK_THREAD_CPUTIME_ID);
            for (uint64_t end_ns = now(CLOCK_MONOTONIC) + length_ns / 2; now(CLOCK_MONOTONIC) < end_ns;)
                if (read(zeros, buffer, sizeof buffer) < 0)
                    _exit(1);
            sums_ns[1] += now(CLOCK_THREAD_CPUTIME_ID) - middle_ns;
            sums_ns[0] += middle_ns - start_ns;
            _exit(0);
        }
        wait(NULL);
    }
    tell("major_part", sums_ns[0]);
    tell("reads", sums_ns[1]);
}

static void *become_computer(void *unused)
{
    (void)unused;
    tell("before_exec", spin(minor_part, (uint64_t)count * length_ns / 2));
    arguments[1] = "compute";
    execv(arguments[0], arguments);
    exit(1);
}

static void thread_execs(void)
{
    run_threads(become_computer, 1);
}

static __attribute__((noinline)) void live_as_orphan(void)
{
    tell("orphan", spin(minor_part, length_ns));
    _exit(0);
}

/* Starts threads in turn until there is input. Then it leaves an orphan, and computes under the name "exe".
 */
static void churns(void)
{
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        run_threads(do_nothing, 1);
    if (fork() == 0) {
        if (fork() == 0)
            live_as_orphan();
        _exit(0);
    }
    wait(NULL);
    arguments[1] = "compute";
    execv("/proc/self/exe", arguments);
    exit(1);
}

static void widens(void)
{
    cpu_set_t others;
    sched_getaffinity(0, sizeof others, &others);
    for (size_t i = 0; i < sizeof others; i++)
        ((unsigned char *)&others)[i] ^= 0xff;
    sched_setaffinity(0, sizeof others, &others);
    compute();
}

/* Maps perf rings of 32 KiB while they are charged to the allowance that the user's processes share. */
static void allowance(void)
{
    struct perf_event_attr dummy = {PERF_TYPE_SOFTWARE, sizeof dummy, PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1};
    size_t size = 32768 + (size_t)getpagesize();
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    uint64_t bytes = 0;
    for (;; bytes += size) {
        int fd = (int)syscall(SYS_perf_event_open, &dummy, 0, -1, -1, 0);
        if (mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
            break;
        close(fd);
    }
    tell("allowance", bytes);
    compute();
}

/* Says when it has computed, and goes on once it has read a line. */
static void pauses(void)
{
    tell("minor_part", spin(minor_part, length_ns));
    for (long i = 0; i < count && getchar() != EOF; i++)
        tell("major_part", spin(major_part, length_ns));
    getchar();
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } workloads[] = {{"compute", compute},
                     {"periodic", periodic},
                     {"kernel", kernel},
                     {"sleeps", sleeps},
                     {"crowd", crowd},
                     {"idle", idle},
                     {"switches", switches},
                     {"threads", threads},
                     {"forks", forks},
                     {"empty-threads", empty_threads},
                     {"serves", serves},
                     {"alternates", alternates},
                     {"churns", churns},
                     {"widens", widens},
                     {"moves", moves},
                     {"seldom-sleeps", seldom_sleeps},
                     {"allowance", allowance},
                     {"pauses", pauses},
                     {"thread-execs", thread_execs},
                     {"short-threads", short_threads},
                     {"short-processes", short_processes}};
    arguments = argv;
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    length_ns = argc > 3 ? strtoull(argv[3], NULL, 10) * 1000 : 0;
    for (size_t i = 0; argc > 1 && i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(argv[1], workloads[i].name) == 0)
            workloads[i].run();
    struct rusage own;
    struct rusage children;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    tell("user", ns_of(own.ru_utime) + ns_of(children.ru_utime));
    tell("system", ns_of(own.ru_stime) + ns_of(children.ru_stime));
    tell("threads", threads_cpu_ns);
    tell("runnable", runnable_ns + wait_for_cpu_ns());
    return 0;
}
