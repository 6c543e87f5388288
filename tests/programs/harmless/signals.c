/* Signal handlers that record, or that jump away from whatever they interrupt. */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "situation.h"

#define SMALL_STACK 8192
#define JUMPS 200

static void handle(int number, void (*handler)(int), int flags)
{
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) == 0);
}

/* It has a guard below it, so an overflow is a crash. */
static void use_small_stack(void)
{
    size_t guard = 64 * 1024;
    char *memory = mmap(NULL, guard + SMALL_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, SMALL_STACK, PROT_READ | PROT_WRITE) == 0);
    memset(memory + guard, 0x5a, SMALL_STACK);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + guard, .ss_size = SMALL_STACK}, NULL) == 0);
}

static char *handlers_frame;
static long many;

static uint64_t read_nothing(void *context)
{
    return context != NULL;
}

/* Each kind of call, the first of the thread, and enough to fill a buffer and a segment. */
static void make_every_call(int number)
{
    (void)number;
    handlers_frame = __builtin_frame_address(0);
    work("handler");
    empty_spans("many", many);
    ergon_async_end(ergon_async_begin(ergon_name("job")));
    ergon_phase(ergon_name("phase"));
    ergon_pause();
    ergon_resume();
    ergon_counter("mine", "", read_nothing, NULL);
    ergon_begin(ergon_name("outer"));
    ergon_assist_begin(ergon_current());
    ergon_assist_end();
    ergon_end(ergon_name("outer"));
    ergon_warn("a remark");
}

/* Prints how much of the stack the handler and ergon took, without the kernel's frame. */
static void *signal_on_small_stack(void *unused)
{
    stack_t stack;
    use_small_stack();
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &stack);
    const char *deepest = stack.ss_sp;
    while (*deepest == 0x5a)
        deepest++;
    dprintf(STDERR_FILENO, "%td\n", handlers_frame - deepest);
    return unused;
}

static void record_on_small_stack(void)
{
    many = strtol(arguments[2], NULL, 10);
    handle(SIGUSR1, make_every_call, SA_ONSTACK);
    signal_on_small_stack(NULL);
    join(start(signal_on_small_stack, NULL));
}

static sigjmp_buf landing;
static volatile sig_atomic_t jumps;
static volatile long finished;

static void jump_away(int number)
{
    (void)number;
    jumps++;
    siglongjmp(landing, 1);
}

/* With `faults`, most of ergon's time is in reading counters. */
static void jump_out_of_calls(void)
{
    ergon_id unit = ergon_name("many");
    ergon_id turn = ergon_name("turn");
    int faults = strcmp(arguments[2], "faults") == 0;
    if (strcmp(arguments[2], "altstack") == 0)
        use_small_stack();
    handle(SIGALRM, jump_away, SA_ONSTACK);
    work("before");
    while (jumps < JUMPS) {
        ergon_begin(turn);
        if (!sigsetjmp(landing, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50 + jumps}}, NULL);
            for (;; finished++) {
                ergon_begin(unit);
                if (faults)
                    touch();
                ergon_end(unit);
            }
        }
        ergon_end(turn);
    }
    work("after");
    dprintf(STDERR_FILENO, "%ld\n", finished);
}

static ergon_id in_handler;
static atomic_long handled;

static void record_span(int number)
{
    (void)number;
    ergon_begin(in_handler);
    ergon_end(in_handler);
    handled++;
}

static void interrupt_calls(void)
{
    in_handler = ergon_name("handler");
    handle(SIGALRM, record_span, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    empty_spans("many", 500000);
    while (!handled)
        pause();
    handle(SIGALRM, SIG_IGN, 0);
    dprintf(STDERR_FILENO, "%ld\n", handled);
}

static atomic_int stop;
static sem_t ready;

static void name_and_record(int number)
{
    (void)number;
    ergon_phase(in_handler);
    record_span(0);
}

static void *allocate_without_rest(void *unused)
{
    free(malloc(1));
    sem_post(&ready);
    while (!stop) {
        void *volatile block = malloc(100000);
        free(block);
    }
    return unused;
}

/* fork() waits for the lock of the allocator that a handler has interrupted. */
static void interrupt_malloc_during_forks(void)
{
    in_handler = ergon_name("handler");
    handle(SIGUSR1, name_and_record, SA_RESTART);
    pthread_t thread = start(allocate_without_rest, NULL);
    await(&ready);
    for (int i = 0; i < 40; i++) {
        pthread_kill(thread, SIGUSR1);
        pid_t pid = fork();
        if (pid == 0)
            _exit(0);
        CHECK(status_of(pid) == 0);
        while (handled <= i)
            usleep(100);
    }
    stop = 1;
    join(thread);
}

static void print_signal_state(void)
{
    work("work");
    join(start(work_on_thread, "work"));
    ergon_phase(ergon_name("phase"));
    sigset_t blocked;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        SAY("%d: %d %d %d\n", number, sigismember(&blocked, number), action.sa_handler == SIG_DFL,
            action.sa_handler == SIG_IGN);
    }
    CHECK(sigaltstack(NULL, &stack) == 0);
    SAY("stack %d, children %d\n", stack.ss_flags, (int)wait(NULL));
}

static const struct situation situations[] = {
    {"small_stack", record_on_small_stack}, {"jumps", jump_out_of_calls},
    {"interrupts", interrupt_calls},        {"in_malloc", interrupt_malloc_during_forks},
    {"state", print_signal_state},
};

RUN_SITUATIONS(situations)
