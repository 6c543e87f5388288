/* Does known work, as its arguments say, so that a test can write a whole program as one line.
 *
 *   b:NAME e:NAME        begin, end                  B:ID E:ID     the same with a raw id
 *   ab:SLOT:NAME ae:SLOT async begin, end            pause resume
 *   touch:N              N page faults               sleep:US      one context switch
 *   spin:US              CPU time                    getppid:N     N system calls
 *   store:N              N writes to `watched`       names:N       a span each of N new names
 *   peek:N               a span each of N pages that are only read, which is the quickest fault
 *   populate:N           N pages mapped on request   cpu:N         moves to that CPU
 *   current:SLOT assist:SLOT assisted                phase:NAME    counter:NAME allocate:N
 *   mb:SLOT:ID,ID me:SLOT mfinish   msprof's runs    acl:FUNCTION:N   a call of libascendcl.so
 *   repeat:N [ ... ]     thread [ ... ]  join        fork [ ... ]  wait
 *   post:K await:K       semaphores                  and the rest of `words`
 *
 * All that could fault is done before the first step. */
#include <ergon/ergon.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ERRNO_MARK 4242
#define THREADS_MAX 2048

struct step {
    void (*run)(const struct step *step);
    long number;
    ergon_id unit;
    const char *text;
    const struct step *next; /* after its block, if it has one */
};

static ergon_token tokens[64];
static sem_t semaphores[16];
static pthread_t threads[THREADS_MAX];
static int thread_count;
static size_t stack_size = 256 * 1024;
volatile long watched;

static void check(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "drive: %s failed: %s\n", what, strerror(errno));
    _exit(99);
}

/* Every call must leave errno alone. */
#define CALL(call)                                                                                           \
    do {                                                                                                     \
        errno = ERRNO_MARK;                                                                                  \
        call;                                                                                                \
        check(errno == ERRNO_MARK, "keeping errno");                                                         \
    } while (0)

#define STEP(name) static void name(const struct step *step __attribute__((unused)))

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void run_block(const struct step *step)
{
    for (; step->run; step = step->next)
        step->run(step);
}

STEP(begin)
{
    CALL(ergon_begin(step->unit));
}

STEP(end)
{
    CALL(ergon_end(step->unit));
}

STEP(async_begin)
{
    CALL(tokens[step->number] = ergon_async_begin(step->unit));
}

STEP(async_end)
{
    CALL(ergon_async_end(tokens[step->number]));
}

STEP(lend)
{
    CALL(tokens[step->number] = ergon_current());
}

STEP(assist_begin)
{
    CALL(ergon_assist_begin(tokens[step->number]));
}

STEP(assist_end)
{
    CALL(ergon_assist_end());
}

STEP(enter_phase)
{
    CALL(ergon_phase(step->unit));
}

static _Thread_local uint64_t allocated;

static uint64_t read_allocated(void *context)
{
    return context == tokens ? allocated : 0;
}

STEP(add_counter)
{
    CALL(ergon_counter(step->text, "bytes", read_allocated, tokens));
}

STEP(allocate)
{
    allocated += (uint64_t)step->number;
}

STEP(pause_all)
{
    CALL(ergon_pause());
}

STEP(resume_all)
{
    CALL(ergon_resume());
}

STEP(warn)
{
    CALL(ergon_warn(step->text));
}

STEP(msprof_begin)
{
    uint32_t devices[8];
    uint32_t count = 0;
    for (char *next = strchr(step->text, ':'); next && *next && count < 8;)
        devices[count++] = (uint32_t)strtoul(next + 1, &next, 10);
    CALL(tokens[step->number] = ergon_msprof_begin(count ? devices : NULL, count));
}

STEP(msprof_end)
{
    CALL(ergon_msprof_end(tokens[step->number]));
}

STEP(msprof_finish)
{
    CALL(ergon_msprof_finish());
}

STEP(call_acl)
{
    char name[64];
    size_t length = strcspn(step->text, ":");
    snprintf(name, sizeof name, "%.*s", (int)length, step->text);
    void *library = dlopen("libascendcl.so", RTLD_NOW);
    int (*function)(long) = library ? (int (*)(long))dlsym(library, name) : NULL;
    check(function && function(step->text[length] ? strtol(step->text + length + 1, NULL, 10) : 0) == 0,
          name);
}

STEP(new_names)
{
    for (long i = 0; i < step->number; i++) {
        char name[32];
        ergon_id unit;
        snprintf(name, sizeof name, "name%ld", i);
        CALL(unit = ergon_name(name));
        check(unit && unit == ergon_name(name), "naming");
        ergon_begin(unit);
        ergon_end(unit);
    }
}

STEP(touch)
{
    size_t page = (size_t)getpagesize();
    size_t size = (size_t)step->number * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "mmap");
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        memory[offset] = 1;
    munmap((void *)memory, size);
}

STEP(peek)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, (size_t)step->number * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "mmap");
    madvise((void *)memory, (size_t)step->number * page, MADV_NOHUGEPAGE);
    ergon_id unit = ergon_name("peek");
    for (long i = 0; i < step->number; i++) {
        ergon_begin(unit);
        (void)memory[(size_t)i * page];
        ergon_end(unit);
    }
}

STEP(populate)
{
    size_t size = (size_t)(step->number * getpagesize());
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    check(memory != MAP_FAILED && munmap(memory, size) == 0, "mmap");
}

STEP(move_to_cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)step->number, &one);
    check(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
}

STEP(sleep_us)
{
    usleep((useconds_t)step->number);
}

static long cpu_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

STEP(spin)
{
    for (long start = cpu_time_us(); cpu_time_us() - start < step->number;)
        continue;
}

/* Takes a random time of under a microsecond, so that a span's records compress badly on any clock. */
STEP(jitter)
{
    static _Thread_local uint64_t state;
    state = state * 6364136223846793005U + 1;
    for (uint64_t left = state >> 54; left; left--)
        __asm__ volatile("");
}

STEP(system_calls)
{
    for (long i = 0; i < step->number; i++)
        syscall(SYS_getppid);
}

STEP(store)
{
    for (long i = 0; i < step->number; i++)
        watched = i;
}

STEP(repeat)
{
    for (long i = 0; i < step->number; i++)
        run_block(step + 1);
}

static void touch_stack(void)
{
    volatile char room[32 * 1024];
    for (size_t i = 0; i < sizeof room; i += 1024)
        room[i] = 0;
}

static void *run_thread(void *block)
{
    if (stack_size > 64 * 1024)
        ((void (*volatile)(void))touch_stack)();
    run_block(block);
    return NULL;
}

STEP(set_stack)
{
    stack_size = step->number < PTHREAD_STACK_MIN ? (size_t)PTHREAD_STACK_MIN : (size_t)step->number;
}

STEP(start_thread)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    check(thread_count < THREADS_MAX &&
              !pthread_create(&threads[thread_count++], &attributes, run_thread, (void *)(step + 1)),
          "pthread_create");
    pthread_attr_destroy(&attributes);
}

STEP(join)
{
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
}

STEP(start_process)
{
    if (fork() != 0)
        return;
    run_block(step + 1);
    exit(0);
}

/* As _Fork() does, without running the handlers of pthread_atfork(). */
STEP(start_raw_process)
{
    if (syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L) != 0)
        return;
    run_block(step + 1);
    exit(0);
}

/* Starts this program again, with one step. */
STEP(execute)
{
    check(execl("/proc/self/exe", "drive", step->text, NULL) == 0, "exec");
}
STEP(become_user)
{
    check(setuid((uid_t)step->number) == 0, "setuid");
}

STEP(wait_for_children)
{
    for (int status; wait(&status) > 0;)
        check(status == 0, "a child");
}

STEP(reap_children)
{
    while (wait(NULL) > 0)
        continue;
}
STEP(post)
{
    sem_post(&semaphores[step->number]);
}

STEP(await)
{
    while (sem_wait(&semaphores[step->number]) != 0)
        continue;
}

STEP(send_signal)
{
    raise((int)step->number);
}

STEP(exit_with)
{
    exit((int)step->number);
}

STEP(exit_at_once)
{
    _exit(0);
}

STEP(sync_disks)
{
    sync();
}

STEP(print)
{
    dprintf(STDOUT_FILENO, "%s\n", step->text);
}

STEP(print_tid)
{
    dprintf(STDOUT_FILENO, "%d\n", (int)gettid());
}

STEP(print_clock)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    dprintf(STDOUT_FILENO, "%ld%09ld\n", now.tv_sec, now.tv_nsec);
}

STEP(print_cpu_clock)
{
    dprintf(STDOUT_FILENO, "%ld000\n", cpu_time_us());
}

STEP(print_next_descriptor)
{
    int fd = dup(0);
    dprintf(STDOUT_FILENO, "%d\n", fd);
    close(fd);
}

STEP(await_input)
{
    char byte;
    check(read(STDIN_FILENO, &byte, 1) >= 0, "read");
}

STEP(change_directory)
{
    check(chdir(step->text) == 0, "chdir");
}

STEP(shell)
{
    check(system(step->text) == 0, step->text); /* NOLINT(cert-env33-c): the test gives the command */
}

static volatile sig_atomic_t alarms_seen;
static volatile sig_atomic_t in_child;

static void fork_on_alarm(int number)
{
    (void)number;
    alarms_seen++;
    in_child = in_child || fork() == 0;
}

/* Repeats its block until so many single alarms have interrupted it. */
STEP(fork_in_handlers)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_on_alarm, .sa_flags = SA_RESTART}, NULL);
    while (alarms_seen < step->number && !in_child) {
        sig_atomic_t seen = alarms_seen;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
        while (alarms_seen == seen)
            run_block(step + 1);
    }
    if (in_child)
        exit(0);
}

static const struct {
    const char *word;
    void (*run)(const struct step *step);
} words[] = {
    {"b", begin},
    {"e", end},
    {"B", begin},
    {"E", end},
    {"ab", async_begin},
    {"ae", async_end},
    {"current", lend},
    {"assist", assist_begin},
    {"assisted", assist_end},
    {"phase", enter_phase},
    {"counter", add_counter},
    {"allocate", allocate},
    {"pause", pause_all},
    {"resume", resume_all},
    {"warn", warn},
    {"mb", msprof_begin},
    {"me", msprof_end},
    {"mfinish", msprof_finish},
    {"acl", call_acl},
    {"names", new_names},
    {"touch", touch},
    {"peek", peek},
    {"populate", populate},
    {"cpu", move_to_cpu},
    {"sleep", sleep_us},
    {"spin", spin},
    {"jitter", jitter},
    {"getppid", system_calls},
    {"store", store},
    {"repeat", repeat},
    {"stack", set_stack},
    {"thread", start_thread},
    {"join", join},
    {"fork", start_process},
    {"wait", wait_for_children},
    {"reap", reap_children},
    {"exec", execute},
    {"post", post},
    {"await", await},
    {"raise", send_signal},
    {"exit", exit_with},
    {"_exit", exit_at_once},
    {"sync", sync_disks},
    {"print", print},
    {"tid", print_tid},
    {"clock", print_clock},
    {"cpuclock", print_cpu_clock},
    {"nextfd", print_next_descriptor},
    {"input", await_input},
    {"chdir", change_directory},
    {"system", shell},
    {"rawfork", start_raw_process},
    {"setuid", become_user},
    {"alarmforks", fork_in_handlers},
};

static void parse_step(struct step *step, const char *word)
{
    size_t length = strcspn(word, ":");
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i].word) == length && strncmp(words[i].word, word, length) == 0)
            step->run = words[i].run;
    check(step->run != NULL, word);
    step->text = word + length + (word[length] == ':');
    step->number = strtol(step->text, NULL, 10);
    step->next = step + 1;
    if (word[0] == 'B' || word[0] == 'E')
        step->unit = (ergon_id)step->number;
    else if (step->run == begin || step->run == end || step->run == enter_phase)
        step->unit = ergon_name(step->text);
    else if (step->run == async_begin)
        step->unit = ergon_name(strchr(step->text, ':') + 1);
}

/* A block ends with an empty step, as does the program. */
static struct step *parse(int count, char **arguments)
{
    struct step *steps = calloc((size_t)count + 1, sizeof *steps);
    struct step *owners[64];
    int depth = 0;
    struct step *step = steps;
    check(steps != NULL, "calloc");
    for (int i = 0; i < count; i++) {
        if (strcmp(arguments[i], "[") == 0)
            owners[depth++] = step - 1;
        else if (strcmp(arguments[i], "]") == 0 && depth)
            owners[--depth]->next = ++step;
        else
            parse_step(step++, arguments[i]);
    }
    return steps;
}

static void warm_up(void)
{
    char text[32];
    const struct step one = {.number = 1};
    touch(&one);
    sleep_us(&one);
    spin(&one);
    system_calls(&one);
    store(&one);
    snprintf(text, sizeof text, "%ld", watched);
    for (size_t i = 0; i < sizeof semaphores / sizeof *semaphores; i++) {
        sem_init(&semaphores[i], 0, 0);
        sem_post(&semaphores[i]);
        sem_wait(&semaphores[i]);
    }
    memset(tokens, 0, sizeof tokens);
    ((void (*volatile)(void))touch_stack)();
}

int main(int argc, char **argv)
{
    static struct step *steps;
    steps = parse(argc - 1, argv + 1);
    warm_up();
    run_block(steps);
    return 0;
}
