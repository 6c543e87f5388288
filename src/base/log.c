#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

void (*log_guard)(bool is_writing);

/* Standard error may be a closed pipe, or a file at the limit on sizes. */
static void write_without_signal(const char *line, size_t length)
{
    sigset_t signals;
    sigset_t previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        sigdelset(&signals, errno == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void log_message(const char *format, ...)
{
    char message[2048] = "ergon: ";
    const size_t prefix = sizeof "ergon: " - 1;
    FORMAT_VARARGS(vsnprintf, message + prefix, sizeof message - prefix, format);

    char line[sizeof message + 1];
    size_t length = text_escape(line, sizeof line - 1, message, TEXT_TERMINAL);
    line[length++] = '\n';
    if (log_guard)
        log_guard(true);
    write_without_signal(line, length);
    if (log_guard)
        log_guard(false);
}
