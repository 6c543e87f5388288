/* A program that takes away what ergon relies on: descriptors, directory, user, root and system calls. */
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "situation.h"

#define NOBODY 65534

static sem_t ready;
static sem_t changed;

static void *work_before_and_after(void *unused)
{
    work("before");
    sem_post(&ready);
    await(&changed);
    empty_spans("noticing", 1);
    work("old_thread");
    return unused;
}

/* Makes a change, and then needs every kind of file: for an old thread, a new one, a segment and a child. */
static void work_around(void (*change)(void))
{
    work("before");
    ergon_phase(ergon_name("early"));
    pthread_t old = start(work_before_and_after, NULL);
    await(&ready);
    change();
    empty_spans("noticing", 1);
    work("after");
    empty_spans("many", 100000);
    join(start(work_on_thread, "new_thread"));
    sem_post(&changed);
    join(old);
    ergon_phase(ergon_name("late"));
    touch();
    ergon_phase(ergon_name("last"));
    pid_t pid = fork();
    if (pid == 0) {
        work("child");
        _exit(0);
    }
    SAY("status %d\n", status_of(pid));
}

static int descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < 1400 ? (int)limit.rlim_cur : 1400;
}

static void close_all(void)
{
    for (int fd = 3; fd < descriptor_limit(); fd++)
        close(fd);
}

static int open_counter(void)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

static int is_kind(const char *kind)
{
    return strcmp(arguments[2], kind) == 0;
}

/* One file on every number that ergon had. The program keeps a few of the lowest free. */
static void reuse_all(void)
{
    close_all();
    int ends[2] = {-1, -1};
    if (is_kind("pipe"))
        CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "mine", 4) == 4);
    int fd = is_kind("pipe") ? ends[0] : is_kind("counter") ? open_counter() : open("mine", O_RDWR);
    CHECK(fd == 3);
    for (int number = 16; number < descriptor_limit(); number++)
        CHECK(dup2(fd, number) == number);
}

static void reuse_descriptors(void)
{
    work_around(reuse_all);
    for (int number = 16; number < descriptor_limit(); number++)
        CHECK(fcntl(number, F_GETFD) == 0);
    /* Nobody has read it, moved it or enabled it. */
    char bytes[9] = "";
    CHECK(read(3, bytes, 8) > 0);
    SAY("'%s'\n", bytes);
}

static void close_descriptors(void)
{
    work_around(close_all);
    SAY("next %d\n", dup(0));
}

static void go_to_root(void)
{
    CHECK(chdir("/") == 0);
}

static void change_directory(void)
{
    work_around(go_to_root);
}

static void become_nobody(void)
{
    CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void enter_jail(void)
{
    mkdir("jail", 0755);
    CHECK(chroot("jail") == 0 && chdir("/") == 0);
}

static void give_up_everything(void)
{
    enter_jail();
    become_nobody();
    close_all();
}

static void change_rights(void)
{
    work_around(is_kind("user") ? become_nobody : is_kind("root") ? enter_jail : give_up_everything);
}

static void change_user_first(void)
{
    become_nobody();
    work("after");
}

static void refuse_perf(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (is_kind("ENOSYS") ? ENOSYS : EPERM)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
}

static void filter_calls(void)
{
    work_around(refuse_perf);
}

static void change_nothing(void)
{
}

/* Prints on stderr how many descriptors the program can still open. */
static void count_headroom(void)
{
    work_around(change_nothing);
    int count = 0;
    while (dup(0) >= 0)
        count++;
    dprintf(STDERR_FILENO, "%d\n", count);
    close_all();
}

/* No descriptor is free at a thread's first span, nor when a buffer fills. */
static void run_out_of_descriptors(void)
{
    work("before");
    int first = dup(0);
    int last = first;
    for (int fd; (fd = dup(0)) >= 0;)
        last = fd;
    join(start(work_on_thread, "new_thread"));
    empty_spans("many", 100000);
    for (int fd = first; fd < first + 8; fd++)
        close(fd);
    work("after");
    CHECK(fcntl(last, F_GETFD) == 0);
}

static pthread_barrier_t all_recorded;

static void *work_and_wait(void *unused)
{
    work("thread");
    pthread_barrier_wait(&all_recorded);
    pthread_barrier_wait(&all_recorded);
    return unused;
}

/* While so many threads record, the program locks most of what its limit allows. */
static void run_threads_at_once(void)
{
    static pthread_t threads[1000];
    unsigned count = (unsigned)strtoul(arguments[2], NULL, 10);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    pthread_barrier_init(&all_recorded, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, work_and_wait, NULL) == 0);
    pthread_barrier_wait(&all_recorded);
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t size = (limit.rlim_cur < 1 << 20 ? limit.rlim_cur : 1 << 20) / 4 * 3;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    SAY("locked %d, next %d\n", memory != MAP_FAILED, dup(0));
    pthread_barrier_wait(&all_recorded);
    for (unsigned i = 0; i < count; i++)
        join(threads[i]);
}

static const struct situation situations[] = {
    {"reuse", reuse_descriptors}, {"close", close_descriptors},          {"chdir", change_directory},
    {"rights", change_rights},    {"user_first", change_user_first},     {"seccomp", filter_calls},
    {"headroom", count_headroom}, {"exhausted", run_out_of_descriptors}, {"at_once", run_threads_at_once},
};

RUN_SITUATIONS(situations)
