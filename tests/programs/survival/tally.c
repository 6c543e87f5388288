/* tally [segfault|abort|_exit]: records spans, and counts its own calls in the file `tally`, which outlasts
 * it. SIGUSR1 ends it in the given way.
 *
 * A worker does shifts, each a span "shiftN" around so many spans "leafN". The first fills several blocks.
 * The second starts a thread for each shift, and records through the Kokkos hook. The third is a child. */
#include <ergon/ergon.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KOKKOS_INTERFACE 20211015
#define SHIFTS 4

enum {
    LONG,
    HOOKED,
    CHILD,
    WORKERS
};

static volatile struct {
    uint64_t has_returned;
    struct {
        uint64_t leaves;
        uint64_t calls_entered;
        uint64_t calls_done;
    } workers[WORKERS];
} * tally;

static const char *const names[WORKERS][2] = {{"shift0", "leaf0"}, {"shift1", "leaf1"}, {"shift2", "leaf2"}};
static ergon_id units[WORKERS][2];
static void (*push_region)(const char *name);
static void (*pop_region)(void);
static const char *ending;
static volatile int *forbidden;

static void call(int worker, int level, int begins)
{
    tally->workers[worker].calls_entered++;
    if (worker != HOOKED)
        begins ? ergon_begin(units[worker][level]) : ergon_end(units[worker][level]);
    else
        begins ? push_region(names[worker][level]) : pop_region();
    tally->workers[worker].calls_done++;
}

static void do_shift(int worker)
{
    call(worker, 0, 1);
    for (uint64_t i = 0; i < tally->workers[worker].leaves; i++) {
        call(worker, 1, 1);
        call(worker, 1, 0);
    }
    usleep(3000);
    call(worker, 0, 0);
}

static void *do_hooked_shift(void *unused)
{
    do_shift(HOOKED);
    return unused;
}

static void *start_shifts(void *unused)
{
    pthread_t thread;
    for (int i = 0; i < SHIFTS; i++)
        if (pthread_create(&thread, NULL, do_hooked_shift, NULL) || pthread_join(thread, NULL))
            exit(99);
    return unused;
}

static void end_suddenly(int number)
{
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "segfault") == 0)
        *forbidden = number;
    _exit(0);
}

static void load_hook(void)
{
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        exit(99);
    void (*start)(int, uint64_t, uint32_t, void *) = dlsym(library, "kokkosp_init_library");
    push_region = dlsym(library, "kokkosp_push_profile_region");
    pop_region = dlsym(library, "kokkosp_pop_profile_region");
    start(0, KOKKOS_INTERFACE, 0, NULL);
}

int main(int argc, char **argv)
{
    ending = argv[argc - 1];
    forbidden = mmap(NULL, sizeof *forbidden, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    signal(SIGUSR1, end_suddenly);
    /* The test has put the numbers of leaves there. */
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, open("tally", O_RDWR), 0);
    if (tally == MAP_FAILED)
        return 99;
    load_hook();
    for (int worker = 0; worker < WORKERS; worker++)
        for (int level = 0; level < 2 && worker != HOOKED; level++)
            units[worker][level] = ergon_name(names[worker][level]);

    if (fork() == 0) {
        do_shift(CHILD);
        exit(0);
    }
    pthread_t starter;
    if (pthread_create(&starter, NULL, start_shifts, NULL))
        return 99;
    do_shift(LONG);
    pthread_join(starter, NULL);
    wait(NULL);
    tally->has_returned = 1;
    return 0;
}
