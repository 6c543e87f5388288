#include "cli/screen.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"

static void take_terminal(struct screen *screen)
{
    screen->reads_keys = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &screen->saved) == 0;
    struct termios by_key = screen->saved;
    by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    by_key.c_cc[VMIN] = 1;
    if (screen->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
    fputs(ENTER, stdout);
}

static void give_terminal_back(const struct screen *screen)
{
    if (screen->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved);
    fputs(LEAVE, stdout);
    fflush(stdout);
}

void screen_open(struct screen *screen)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    const char *kind = getenv("TERM");
    *screen = (struct screen){.is_terminal = isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0),
                              .signals = -1};
    if (!screen->is_terminal)
        return;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
        sigaddset(&signals, watched[i]);
    if ((screen->signals = signalfd(-1, &signals, SFD_CLOEXEC)) >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    take_terminal(screen);
}

void screen_close(struct screen *screen)
{
    if (screen->is_terminal)
        give_terminal_back(screen);
    file_close(screen->signals);
}

int screen_height(const struct screen *screen)
{
    struct winsize size = {0};
    if (!screen->is_terminal)
        return INT_MAX;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : 24;
}

bool screen_show(const struct screen *screen, const char *frame)
{
    if (!screen->is_terminal)
        printf("%s\n", frame);
    /* Each line is cleared as it is reached, so that nothing flickers. */
    for (int row = 1; screen->is_terminal && row <= screen_height(screen); row++) {
        int length = (int)strcspn(frame, "\n");
        printf("\033[%dH\033[K%.*s", row, length, frame);
        frame += length + (frame[length] != '\0');
    }
    return fflush(stdout) == 0;
}

static int take_signal(struct screen *screen)
{
    struct signalfd_siginfo received = {0};
    file_read(screen->signals, &received, sizeof received);
    if (received.ssi_signo == SIGTSTP) {
        give_terminal_back(screen);
        raise(SIGSTOP);
        take_terminal(screen);
    }
    return received.ssi_signo == SIGTSTP || received.ssi_signo == SIGWINCH ? SCREEN_REDRAW : SCREEN_QUIT;
}

int screen_wait(struct screen *screen, uint64_t until_monotonic_ns)
{
    struct pollfd sources[] = {{screen->signals, POLLIN, 0},
                               {screen->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}};
    poll(sources, ARRAY_SIZE(sources), (int)(excess(until_monotonic_ns, clock_monotonic_ns()) / NS_PER_MS));
    if (sources[0].revents)
        return take_signal(screen);
    unsigned char key = 0;
    return !sources[1].revents ? SCREEN_TIMEOUT : file_read(STDIN_FILENO, &key, 1) == 1 ? key : SCREEN_QUIT;
}
