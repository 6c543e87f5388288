/* Loads the library of its first argument beside a second thread, with a pipe open at a high number. With a
 * second argument it is a subreaper. Prints what it notices afterwards. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define HIGH_NUMBER 2000
#define PATIENCE_MS 10000

static atomic_int signals;

static void count_signal(int number)
{
    signals += number == SIGCHLD;
}

static void *wait_for_end(void *end)
{
    while (poll(end, 1, PATIENCE_MS) < 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int ends[2];
    if (argc < 2 || pipe(ends) != 0)
        return 1;
    dup2(ends[1], HIGH_NUMBER);
    signal(SIGCHLD, count_signal);
    prctl(PR_SET_CHILD_SUBREAPER, (long)(argc > 2));
    struct pollfd end = {.fd = ends[0]};
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_for_end, &end) != 0 || !dlopen(argv[1], RTLD_NOW))
        return 1;

    close(ends[1]);
    close(HIGH_NUMBER);
    pthread_join(thread, NULL);
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    printf("signals %d, child %d, pipe closed %d, subreaper %d\n", signals, waitpid(-1, NULL, WNOHANG) >= 0,
           end.revents == POLLHUP, is_subreaper);
    return 0;
}
