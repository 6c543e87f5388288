/* Starts many short processes or threads, each with one span, and prints the microseconds that each took.
 *
 *   forks N [NAMES]     in turn, after making so many names      threads N    in turn
 *   at-once N           threads that stay until the process ends
 *
 * Two more show the least that a forked child must do for its records to survive a kill. Run them alone.
 *
 *   floor-memory N      it writes to a file in memory that it locks and maps, as in a batch
 *   floor-files N       it has a directory, a file, and a link to a file in memory of its own */
#include <ergon/ergon.h>

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "now.h"

#define FLOOR_BYTES 4096

static sem_t started;
static char pool[64];

static void check(int condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    _exit(1);
}

static void record_span(void)
{
    ergon_id unit = ergon_name("work");
    ergon_begin(unit);
    ergon_end(unit);
}

static void write_to_pool(void)
{
    int fd = open(pool, O_RDWR | O_CREAT, 0600);
    check(fd >= 0 && flock(fd, LOCK_EX) == 0 && ftruncate(fd, FLOOR_BYTES) == 0, pool);
    char *memory = mmap(NULL, FLOOR_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    check(memory != MAP_FAILED && close(fd) == 0, "mmap");
    memory[0] = 1;
    record_span();
}

static void write_to_own_files(void)
{
    char directory[16];
    snprintf(directory, sizeof directory, "%d", (int)getpid());
    snprintf(pool, sizeof pool, "/dev/shm/with_starts-%s", directory);
    check(mkdir(directory, 0700) == 0 && chdir(directory) == 0 && symlink(pool, "link") == 0, directory);
    write_to_pool();
    check(write(open("records", O_WRONLY | O_CREAT, 0600), pool, sizeof pool) > 0, "records");
    check(unlink("link") == 0 && unlink(pool) == 0, "unlink");
}

static void *run_thread(void *stays)
{
    record_span();
    if (stays) {
        sem_post(&started);
        pause();
    }
    return NULL;
}

static void start_threads(long count, void *stays)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stays)
        pthread_attr_setstacksize(&attributes, (size_t)256 * 1024);
    sem_init(&started, 0, 0);
    for (pthread_t thread; count--;)
        check(pthread_create(&thread, &attributes, run_thread, stays) == 0 &&
                  (stays ? sem_wait(&started) : pthread_join(thread, NULL)) == 0,
              "pthread_create");
}

static void start_processes(long count, void (*work)(void))
{
    for (int status; count--;) {
        if (fork() == 0) {
            work();
            exit(0);
        }
        check(wait(&status) > 0 && status == 0, "a child");
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    for (long i = argc > 3 ? strtol(argv[3], NULL, 10) : 0; i > 0; i--) {
        char name[32];
        snprintf(name, sizeof name, "operator-%ld", i);
        ergon_name(name);
    }
    snprintf(pool, sizeof pool, "/dev/shm/with_starts-%d", (int)getpid());
    double start_ns = now_ns();
    if (strcmp(argv[1], "threads") == 0 || strcmp(argv[1], "at-once") == 0)
        start_threads(count, argv[1][0] == 'a' ? &started : NULL);
    else
        start_processes(count, strcmp(argv[1], "floor-memory") == 0  ? write_to_pool
                               : strcmp(argv[1], "floor-files") == 0 ? write_to_own_files
                                                                     : record_span);
    printf("%.1f\n", (now_ns() - start_ns) / 1e3 / (double)count);
    unlink(pool);
    return 0;
}
