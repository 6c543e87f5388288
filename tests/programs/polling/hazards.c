/* hazards MILLISECONDS NAME...: for that much CPU time each, does things that a stop by ptrace can spoil, and
 * prints "NAME ROUNDS ANOMALIES". Run alone, it has no anomalies. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BLOCK (1 << 20)
#define BRIEF_NS 20000
#define GROWN_UP_US 6000 /* ergon leaves a process alone for its first 5 ms */

static atomic_long anomalies;
static uint64_t budget_us;
static uint64_t end_us;
static long rounds;
static uint32_t pattern[BLOCK / sizeof(uint32_t)];
static char *self;

#define EXPECT(condition)                                                                                    \
    do {                                                                                                     \
        if (!(condition) && anomalies++ < 3)                                                                 \
            fprintf(stderr, "line %d: not %s (errno %d)\n", __LINE__, #condition, errno);                    \
    } while (0)

static uint64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool goes_on(void)
{
    return !rounds++ || clock_us(CLOCK_PROCESS_CPUTIME_ID) < end_us;
}

/* For rounds whose work is a child's. */
static bool goes_on_after(uint64_t us)
{
    return (uint64_t)rounds++ * us < budget_us;
}

static void spin(uint64_t us)
{
    for (uint64_t end = clock_us(CLOCK_THREAD_CPUTIME_ID) + us; clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 300; i++)
            continue;
}

static void expect_exit(pid_t child, int code)
{
    int status = 0;
    EXPECT(waitpid(child, &status, WUNTRACED | WCONTINUED) == child && status == code << 8);
}

static void ignore(int number)
{
    (void)number;
}

static void timed_waits(void)
{
    struct timespec brief = {0, BRIEF_NS};
    int epoll = epoll_create1(0);
    int semaphore = semget(IPC_PRIVATE, 1, 0600);
    sigset_t none;
    sigemptyset(&none);
    struct epoll_event event;
    while (goes_on()) {
        spin(30);
        long count = syscall(SYS_epoll_pwait2, epoll, &event, 1, &brief, &none, sizeof(uint64_t));
        EXPECT(count == 0 || errno == ENOSYS);
        spin(30);
        EXPECT(sigtimedwait(&none, NULL, &brief) < 0 && errno == EAGAIN);
        spin(30);
        EXPECT(semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &brief) < 0 && errno == EAGAIN);
        spin(30);
        EXPECT(nanosleep(&brief, NULL) == 0);
    }
    semctl(semaphore, 0, IPC_RMID);
}

static void *echo(void *argument)
{
    int fd = *(int *)argument;
    for (char byte; recv(fd, &byte, 1, 0) == 1 && byte; send(fd, &byte, 1, 0))
        spin(20);
    return NULL;
}

static void socket_timeouts(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
    pthread_t peer;
    pthread_create(&peer, NULL, echo, &ends[1]);
    for (char byte; goes_on(); spin(20))
        EXPECT(write(ends[0], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
    EXPECT(write(ends[0], "", 1) == 1);
    pthread_join(peer, NULL);
}

struct stream {
    int fd;
    bool is_socket;
};

/* Every byte must come once, in order. */
static void *check_stream(void *argument)
{
    const struct stream *stream = argument;
    static char block[BLOCK];
    for (unsigned turn = 0;; turn++) {
        struct iovec halves[] = {{block, 1000}, {block + 1000, BLOCK - 1000}};
        ssize_t size = 0;
        if (stream->is_socket)
            size = turn % 2 ? recv(stream->fd, block, BLOCK, MSG_WAITALL)
                            : recvmsg(stream->fd, &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2},
                                      MSG_WAITALL);
        for (ssize_t more = 1; !stream->is_socket && size < BLOCK && more > 0; size += more)
            more = read(stream->fd, block + size, (size_t)(BLOCK - size));
        if (!size)
            return NULL;
        EXPECT(size == BLOCK && memcmp(block, pattern, BLOCK) == 0);
    }
}

static void send_blocks(int from, int to, bool is_socket)
{
    int file = memfd_create("pattern", 0);
    EXPECT(write(file, pattern, BLOCK) == BLOCK);
    struct iovec parts[] = {{pattern, 100000}, {NULL, 0}, {(char *)pattern + 100000, BLOCK - 100000}};
    pthread_t reader;
    struct stream stream = {to, is_socket};
    pthread_create(&reader, NULL, check_stream, &stream);
    while (goes_on()) {
        EXPECT(write(from, pattern, BLOCK) == BLOCK);
        EXPECT(writev(from, parts, 3) == BLOCK);
        if (!is_socket)
            continue;
        EXPECT(send(from, pattern, BLOCK, 0) == BLOCK);
        EXPECT(sendmsg(from, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0) == BLOCK);
        EXPECT(sendfile(from, file, &(off_t){0}, BLOCK) == BLOCK);
    }
    close(from);
    pthread_join(reader, NULL);
}

static void pipes(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    send_blocks(ends[1], ends[0], false);
}

static void sockets(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    send_blocks(ends[1], ends[0], true);
}

#define BATCH 64

static void *send_batches(void *argument)
{
    struct mmsghdr batch[BATCH];
    struct iovec parts[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){&pattern[i], 16384};
        batch[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    while (goes_on())
        EXPECT(sendmmsg(*(int *)argument, batch, BATCH, 0) == BATCH);
    close(*(int *)argument);
    return NULL;
}

static void batches(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
    pthread_t sender;
    pthread_create(&sender, NULL, send_batches, &ends[1]);
    struct mmsghdr batch[BATCH];
    struct iovec parts[BATCH];
    uint32_t firsts[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){&firsts[i], sizeof *firsts};
        batch[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    for (int count; (count = recvmmsg(ends[0], batch, BATCH, 0, NULL)) < 1 || batch[0].msg_len;)
        EXPECT(count == BATCH && memcmp(firsts, pattern, sizeof firsts) == 0);
    pthread_join(sender, NULL);
}

static void devices(void)
{
    static char block[BLOCK];
    int zero = open("/dev/zero", O_RDONLY);
    int random = open("/dev/urandom", O_RDONLY);
    while (goes_on()) {
        EXPECT(getrandom(block, BLOCK / 16, 0) == BLOCK / 16);
        EXPECT(read(random, block, BLOCK / 16) == BLOCK / 16);
        EXPECT(read(zero, block, BLOCK) == BLOCK && !block[0] && !memcmp(block, block + 1, BLOCK - 1));
    }
}

/* A read that is rightly short must not be made to wait for more. */
static void short_reads(void)
{
    int ends[2] = {-1, -1};
    int datagrams[2] = {-1, -1};
    EXPECT(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams) == 0);
    for (char text[64]; goes_on();) {
        EXPECT(write(ends[1], "abc", 3) == 3 && read(ends[0], text, sizeof text) == 3);
        EXPECT(write(datagrams[1], "abc", 3) == 3 && recv(datagrams[0], text, sizeof text, MSG_WAITALL) == 3);
    }
}

static atomic_long handled;
static atomic_long handled_sum;

static void count_signal(int number, siginfo_t *about, void *context)
{
    (void)number, (void)context;
    handled_sum += about->si_value.sival_int;
    handled++;
}

/* Each must come once, with its value, and must end the wait that it comes in. */
static void signals(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO}, NULL);
    sigset_t only;
    sigset_t none;
    sigemptyset(&none);
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    timer_t timer;
    timer_create(
        CLOCK_MONOTONIC,
        &(struct sigevent){.sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_SIGNAL, .sigev_value = {7}},
        &timer);
    int epoll = epoll_create1(0);
    struct epoll_event event;
    long sent = 0;
    for (; goes_on(); sent += 2) {
        sigprocmask(SIG_BLOCK, &only, NULL);
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000 + rounds % 40 * 1000}}, NULL);
        spin(10);
        EXPECT(epoll_pwait(epoll, &event, 1, 2000, &none) < 0 && errno == EINTR && handled == sent + 1);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 30000}}, NULL);
        for (uint64_t start = clock_us(CLOCK_THREAD_CPUTIME_ID);
             handled < sent + 2 && clock_us(CLOCK_THREAD_CPUTIME_ID) - start < 2000000;)
            continue;
    }
    EXPECT(handled == sent && handled_sum == 7 * sent);
}

/* A traced thread is woken by these. */
static void ignored_signals(void)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){
                     .sigev_signo = SIGWINCH, .sigev_notify = SIGEV_THREAD_ID, ._sigev_un._tid = gettid()},
                 &timer);
    static char block[4 * BLOCK];
    int zero = open("/dev/zero", O_RDONLY);
    while (goes_on()) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000 + rounds % 100 * 1000}}, NULL);
        EXPECT(read(zero, block, sizeof block) == sizeof block);
    }
    timer_delete(timer);
}

static atomic_bool is_over;

static void *wait_for_events(void *unused)
{
    int epoll = epoll_create1(0);
    for (struct epoll_event event; !is_over;)
        EXPECT(epoll_wait(epoll, &event, 1, 200) == 0);
    return unused;
}

/* A SIGCHLD with no handler must not wake another thread. */
static void unheeded_children(void)
{
    pthread_t waiter;
    is_over = false;
    pthread_create(&waiter, NULL, wait_for_events, NULL);
    /* ergon must have seen the waiter, and that there are children. */
    pid_t first = fork();
    if (!first)
        _exit(usleep(200000));
    expect_exit(first, 0);
    while (goes_on()) {
        pid_t child = fork();
        if (!child)
            _exit(usleep(300));
        spin(1000);
        expect_exit(child, 0);
    }
    is_over = true;
    pthread_join(waiter, NULL);
}

/* The same of children that sleep long, and then end. Their parent is stopped meanwhile. */
static void resting_children(void)
{
    pthread_t waiter;
    is_over = false;
    pthread_create(&waiter, NULL, wait_for_events, NULL);
    pid_t children[24];
    size_t count = sizeof children / sizeof *children;
    for (size_t i = 0; i < count; i++)
        if (!(children[i] = fork()))
            _exit(usleep((useconds_t)(200000 + i * budget_us / count)));
    usleep(200000);
    while (goes_on())
        spin(1000);
    for (size_t i = 0; i < count; i++)
        expect_exit(children[i], 0);
    is_over = true;
    pthread_join(waiter, NULL);
}

static void large_forks(void)
{
    size_t size = 64 * (size_t)BLOCK;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    end_us = clock_us(CLOCK_PROCESS_CPUTIME_ID) + budget_us;
    while (goes_on()) {
        pid_t child = fork();
        if (!child)
            _exit(5);
        expect_exit(child, 5);
    }
    munmap(memory, size);
}

static void job_control(void)
{
    atomic_long *progress = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child)
        for (;;)
            ++*progress;
    for (int status; goes_on_after(500);) {
        usleep(400);
        kill(child, SIGSTOP);
        EXPECT(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) &&
               WSTOPSIG(status) == SIGSTOP);
        long before = *progress;
        usleep(200);
        EXPECT(*progress == before);
        kill(child, SIGCONT);
        EXPECT(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    }
    int status;
    kill(child, SIGTERM);
    EXPECT(waitpid(child, &status, WUNTRACED) == child && status == SIGTERM);
}

static void *spin_and_exec(void *unused)
{
    spin(GROWN_UP_US);
    execl(self, self, "exit", NULL);
    return unused;
}

static void *spin_and_exit(void *unused)
{
    spin(GROWN_UP_US);
    _exit(3);
    return unused;
}

/* From the main thread or another, and with the main thread gone or not. */
static void exits_and_execs(void)
{
    while (goes_on_after(2 * GROWN_UP_US)) {
        pid_t child = fork();
        if (!child) {
            pthread_t other;
            pthread_create(&other, NULL, rounds % 2 ? spin_and_exec : spin_and_exit, NULL);
            spin(rounds % 3 ? 100 * GROWN_UP_US : GROWN_UP_US * 9 / 10);
            syscall(SYS_exit, 0);
        }
        expect_exit(child, 3);
    }
}

/* PRIVILEGED names a set-user-ID copy of this program. Many arguments keep it long in execve(). */
static void privileged_execs(void)
{
    static char *arguments[20000];
    for (size_t i = 0; i + 1 < sizeof arguments / sizeof *arguments; i++)
        arguments[i] = "privileged";
    while (goes_on_after(2 * GROWN_UP_US)) {
        pid_t child = fork();
        if (!child) {
            spin(GROWN_UP_US);
            _exit(execv(getenv("PRIVILEGED") ?: "", arguments));
        }
        expect_exit(child, 0);
    }
}

static void own_tracing(void)
{
    while (goes_on_after(GROWN_UP_US)) {
        pid_t child = fork();
        if (!child) {
            signal(SIGUSR1, ignore);
            spin(GROWN_UP_US + (uint64_t)rounds % 10 * 50);
            _exit(ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0 && raise(SIGUSR1) == 0 ? 0 : 1);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
               ptrace(PTRACE_CONT, child, 0L, 0L) == 0);
        expect_exit(child, 0);
    }
}

#define HAZARD(name)                                                                                         \
    {                                                                                                        \
#name, name                                                                                          \
    }

static const struct {
    const char *name;
    void (*run)(void);
} hazards[] = {
    HAZARD(timed_waits),     HAZARD(socket_timeouts),   HAZARD(pipes),       HAZARD(sockets),
    HAZARD(batches),         HAZARD(devices),           HAZARD(short_reads), HAZARD(ignored_signals),
    HAZARD(signals),         HAZARD(unheeded_children), HAZARD(large_forks), HAZARD(job_control),
    HAZARD(exits_and_execs), HAZARD(privileged_execs),  HAZARD(own_tracing), HAZARD(resting_children),
};

int main(int argc, char **argv)
{
    self = argv[0];
    if (argc < 3)
        return 3;
    if (strcmp(argv[1], "privileged") == 0)
        return geteuid() == getuid() || argc != 19999 || !getenv("PRIVILEGED");
    for (size_t i = 0; i < BLOCK / sizeof *pattern; i++)
        pattern[i] = (uint32_t)i * 2654435761U + 1;
    budget_us = strtoull(argv[1], NULL, 10) * 1000;
    spin(GROWN_UP_US);
    for (int word = 2; word < argc; word++) {
        for (size_t i = 0; i < sizeof hazards / sizeof *hazards; i++) {
            if (strcmp(argv[word], hazards[i].name) != 0)
                continue;
            anomalies = rounds = 0;
            end_us = clock_us(CLOCK_PROCESS_CPUTIME_ID) + budget_us;
            hazards[i].run();
            printf("%s %ld %ld\n", hazards[i].name, rounds - 1, (long)anomalies);
            fflush(stdout);
        }
    }
    return 0;
}
