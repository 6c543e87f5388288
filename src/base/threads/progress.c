#include "base/threads/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/threads/background_thread.h"

#define QUIET_NS NS_PER_S
#define REDRAW_NS (200 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;

static struct {
    bool is_on;
    bool is_drawn;
    pthread_t thread;
    uint64_t start_ns; /* of the first begin, or the first after a rest: short stages add up */
    uint64_t end_ns;
    char title[200];
    _Atomic uint64_t expected[2];
    _Atomic uint64_t done[2];
} progress;

static void put(const char *text)
{
    progress.is_drawn = write(STDERR_FILENO, text, strlen(text)) > (ssize_t)strlen(CLEAR_LINE);
}

static double share_done(enum progress_level level, double of_step)
{
    double expected = (double)progress.expected[level];
    return expected > 0 ? ((double)progress.done[level] + of_step) / expected : of_step;
}

static void draw(void)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - progress.start_ns;
    /* A job in the background leaves the terminal to the one in front. */
    pid_t in_front = tcgetpgrp(STDERR_FILENO);
    if (elapsed_ns < QUIET_NS || (in_front > 0 && in_front != getpgrp()))
        return;
    char percent[16] = "";
    double share = share_done(PROGRESS_OUTER, share_done(PROGRESS_INNER, 0));
    if (share > 0)
        snprintf(percent, sizeof percent, ", %.0f%%", share < 0.99 ? 100 * share : 99);
    char text[256];
    snprintf(text, sizeof text, "ergon: %s%s (%u s)", progress.title, percent,
             (unsigned)(elapsed_ns / NS_PER_S));
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char line[sizeof CLEAR_LINE + sizeof text] = CLEAR_LINE;
    text_escape(line + strlen(line), min_u64(size.ws_col ? size.ws_col : 80, sizeof text), text,
                TEXT_TERMINAL);
    put(line);
}

static void *keep_drawing(void *unused)
{
    pthread_mutex_lock(&lock);
    while (progress.is_on) {
        struct timespec until = clock_timespec(clock_wall_ns() + REDRAW_NS);
        if (pthread_cond_timedwait(&ended, &lock, &until))
            draw();
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void make_way(bool is_writing)
{
    if (!is_writing) {
        pthread_mutex_unlock(&lock);
        return;
    }
    pthread_mutex_lock(&lock);
    if (progress.is_drawn)
        put(CLEAR_LINE);
}

/* The thread is not in the child. */
static void forget_in_child(void)
{
    progress.is_on = false;
    log_guard = NULL;
}

static void start_thread(void)
{
    if (!progress.start_ns)
        pthread_atfork(NULL, NULL, forget_in_child);
    if (!progress.start_ns || clock_monotonic_ns() - progress.end_ns > REDRAW_NS)
        progress.start_ns = clock_monotonic_ns();
    progress.is_on = background_thread_start(&progress.thread, keep_drawing, NULL) == 0;
    log_guard = make_way;
}

void progress_begin(const char *title)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    pthread_mutex_lock(&lock);
    text_copy(progress.title, sizeof progress.title, title);
    progress_expect(PROGRESS_OUTER, 0);
    if (!progress.is_on)
        start_thread();
    pthread_mutex_unlock(&lock);
}

void progress_expect(enum progress_level level, uint64_t steps)
{
    progress.expected[PROGRESS_INNER] = progress.done[PROGRESS_INNER] = progress.done[level] = 0;
    progress.expected[level] = steps;
}

void progress_step(enum progress_level level)
{
    if (level == PROGRESS_OUTER)
        progress_expect(PROGRESS_INNER, 0);
    progress.done[level]++;
}

void progress_end(void)
{
    if (!progress.is_on)
        return;
    make_way(true);
    progress.is_on = false;
    pthread_cond_signal(&ended);
    make_way(false);
    pthread_join(progress.thread, NULL);
    progress.end_ns = clock_monotonic_ns();
}
